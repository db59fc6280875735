// Package storetest is the contract of [run.Store], as tests.
package storetest

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// Run checks the contract. open returns an empty store that lasts for the test.
func Run(t *testing.T, open func(*testing.T) run.Store) {
	for name, check := range map[string]func(suite){
		"conversations are listed, paged and deleted": suite.conversations,
		"a run is stored whole":                       suite.lifeOfARun,
		"runs are claimed in order":                   suite.queueOrder,
		"the queue is bounded":                        suite.bounds,
		"a busy conversation rejects or interrupts":   suite.onBusy,
		"a cancel is stored":                          suite.cancel,
		"checkpoints add up and can be retried":       suite.checkpoints,
		"a lapsed lease ends its runs once":           suite.leases,
		"changes are found by time":                   suite.changes,
		"the first decision counts":                   suite.approvals,
		"blobs keep their bytes":                      suite.blobs,
		"users are kept apart":                        suite.isolation,
		"races have one winner":                       suite.races,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(suite{t, open(t)})
		})
	}
}

var (
	alice = protocol.User{Tenant: "acme", OpenID: "alice"}
	nodeA = run.Claimant{Node: "node_a", Model: "m1"}
	nodeB = run.Claimant{Node: "node_b", Model: "m2"}
	lost  = protocol.Outcome{Reason: protocol.FinishError, Error: protocol.Errorf(protocol.CodeUnavailable, "lost")}
)

// awkward is text that a database might alter or refuse.
const awkward = "你好\x00👩‍💻 '\"\\ ? $1 {now} %_\r\n"

type suite struct {
	*testing.T
	store run.Store
}

// must returns a value, or panics: a failed step leaves nothing to check.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s suite) equal(what string, got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func (s suite) refused(code protocol.Code) func(any, error) {
	return func(_ any, err error) {
		s.Helper()
		if !protocol.HasCode(err, code) {
			s.Errorf("got %v, want code %d", err, code)
		}
	}
}

func submission(conversation string) run.Submission {
	return run.Submission{User: alice, Conversation: conversation, Title: "from the prompt", Prompt: protocol.Prompt{Text: awkward, Channel: "web"}}
}

func (s suite) enqueue(conversation string, by *run.Claimant) *protocol.Run {
	return must(s.store.Enqueue(s.Context(), submission(conversation), by)).Run
}

func (s suite) run(id string) *protocol.Run { return must(s.store.Run(s.Context(), alice, id)) }

func (s suite) finish(node string, r *protocol.Run) (bool, error) {
	stored, err := s.store.Finish(s.Context(), node, r.Ended(protocol.Outcome{Reason: protocol.FinishStop}, r.Seq+1))
	return stored.Queued, err
}

// checkpoint stores one text event for each piece, numbered from first.
func (s suite) checkpoint(node string, r *protocol.Run, first uint64, pieces ...string) {
	c := run.Checkpoint{Run: r.ID}
	for i, piece := range pieces {
		c.Events = append(c.Events, &protocol.Event{Kind: protocol.KindText, Run: r.ID, Seq: first + uint64(i), Text: piece})
	}
	must(0, s.store.Checkpoint(s.Context(), node, []run.Checkpoint{c}))
}

func (s suite) conversations() {
	ctx := s.Context()
	var ids []string
	for i := range 5 {
		c, created, err := s.store.CreateConversation(ctx, alice, []string{"", "标题"}[i%2], "", fmt.Sprint("key", i))
		s.equal("created", must(created, err), true)
		ids = append(ids, c.ID)
	}
	again, created, err := s.store.CreateConversation(ctx, alice, "other", "", "key1")
	s.equal("a repeated key", []any{must(again, err).ID, again.Title, created}, []any{ids[1], "标题", false})

	s.enqueue(ids[1], nil)
	running := s.enqueue(ids[0], &nodeA)
	var listed []string
	for cursor, more := "", true; more; more = cursor != "" {
		page, next, err := s.store.Conversations(ctx, alice, cursor, 2)
		for _, c := range must(page, err) {
			listed = append(listed, c.ID)
		}
		cursor = next
	}
	s.equal("the list", listed, []string{ids[0], ids[1], ids[4], ids[3], ids[2]})
	first := must(s.store.Conversation(ctx, alice, ids[0]))
	s.equal("an untitled one", []string{first.Title, first.ActiveRun}, []string{"from the prompt", running.ID})
	s.equal("a titled one", must(s.store.Conversation(ctx, alice, ids[1])).Title, "标题")

	s.checkpoint(nodeA.Node, running, 2, "x")
	s.equal("deleting", must(s.store.DeleteConversation(ctx, alice, ids[0])), []run.Stopped{{Run: running.ID, Node: nodeA.Node}})
	s.refused(protocol.CodeNotFound)(s.store.Run(ctx, alice, running.ID))
	now := must(s.store.Now(ctx))
	s.equal("deleted", [][]string{must(s.store.Deleted(ctx, time.Time{}, now)), must(s.store.Deleted(ctx, now, now.Add(time.Hour)))}, [][]string{{ids[0]}, nil})
	s.checkpoint(nodeA.Node, running, 3, "y")
	_, err = s.finish(nodeA.Node, running)
	s.equal("its owner is fenced", errors.Is(err, run.ErrFenced), true)
}

func (s suite) lifeOfARun() {
	ctx := s.Context()
	sub := submission("")
	sub.Prompt = protocol.Prompt{Text: awkward, Channel: "mobile", RequestID: "req_1", UserID: "u1", Options: protocol.Options{MaxTurns: 3}}
	receipt := must(s.store.Enqueue(ctx, sub, nil))
	s.equal("the receipt", []any{receipt.Created, receipt.Run.Status, receipt.Run.Turn, receipt.Run.Prompt}, []any{true, protocol.StatusQueued, int64(1), sub.Prompt})
	s.equal("the queued run", s.run(receipt.Run.ID), receipt.Run)
	s.equal("the conversation", must(s.store.Conversation(ctx, alice, receipt.Run.Conversation)), receipt.Conversation)

	claimed := must(s.store.Claim(ctx, receipt.Run.Conversation, nodeA))
	s.equal("the claim", []any{claimed.User, claimed.Run.Status, claimed.Run.Seq, claimed.Run.Answer.Model}, []any{alice, protocol.StatusRunning, uint64(1), "m1"})
	s.equal("the open runs", must(s.store.OpenRuns(ctx, alice)), []*protocol.Run{claimed.Run})

	final := *claimed.Run
	final.Answer = protocol.Answer{
		Model: "m1", Content: awkward, Thinking: awkward, Steps: 2,
		ToolCalls: []protocol.ToolCall{{ID: "tc", Name: "t", Status: protocol.ToolEnded, Arguments: "{", Output: awkward, Elapsed: time.Second, Step: 1, ContentAt: 3}},
	}
	ended := final.Ended(protocol.Outcome{Reason: protocol.FinishLength, Usage: protocol.Usage{PromptTokens: 1, CompletionTokens: 2}, Duration: time.Minute}, 9)
	s.equal("what was stored", must(s.store.Finish(ctx, nodeA.Node, ended)), run.Finished{Run: ended})
	stored := s.run(ended.ID)
	s.equal("it ended after it started", stored.EndedAt.After(stored.StartedAt), true)
	ended.EndedAt = stored.EndedAt
	s.equal("the ended run", stored, ended)
	s.equal("open runs", len(must(s.store.OpenRuns(ctx, alice))), 0)
	_, err := s.store.Finish(ctx, nodeA.Node, ended)
	s.equal("a second end is fenced", errors.Is(err, run.ErrFenced), true)
}

func (s suite) queueOrder() {
	ctx := s.Context()
	first := s.enqueue("", &nodeA)
	conversation := first.Conversation
	second := s.enqueue(conversation, &nodeB)
	s.equal("statuses", []protocol.Status{first.Status, second.Status}, []protocol.Status{protocol.StatusRunning, protocol.StatusQueued})
	s.equal("a claim while one runs", must(s.store.Claim(ctx, conversation, nodeB)) == nil, true)
	s.equal("unclaimed while one runs", len(must(s.store.Unclaimed(ctx, 10))), 0)
	_, err := s.finish(nodeB.Node, first)
	s.equal("another node's end is fenced", errors.Is(err, run.ErrFenced), true)

	s.equal("others are queued", must(s.finish(nodeA.Node, first)), true)
	third := s.enqueue(conversation, &nodeA)
	s.equal("a newcomer does not jump the queue", third.Status, protocol.StatusQueued)
	s.equal("unclaimed", must(s.store.Unclaimed(ctx, 10)), []string{conversation})
	s.equal("the next claim", must(s.store.Claim(ctx, conversation, nodeB)).Run.ID, second.ID)

	page := must(s.store.Runs(ctx, alice, conversation, third.Turn, 5))
	s.equal("runs before the third", []any{len(page), page[0].ID, page[1].ID}, []any{2, second.ID, first.ID})

	long := run.Submission{User: alice, Conversation: conversation, Prompt: protocol.Prompt{Text: strings.Repeat("x", run.PageBytes/2)}}
	for range 3 {
		must(s.store.Enqueue(ctx, long, nil))
	}
	s.equal("a page of long runs", len(must(s.store.Runs(ctx, alice, conversation, math.MaxInt64, 5))), 2)
}

func (s suite) bounds() {
	conversation := s.enqueue("", &nodeA).Conversation
	for range run.MaxQueued {
		s.enqueue(conversation, nil)
	}
	s.refused(protocol.CodeTooMany)(s.store.Enqueue(s.Context(), submission(conversation), nil))
	for range run.MaxOpenRuns - run.MaxQueued - 1 {
		s.enqueue("", nil)
	}
	s.refused(protocol.CodeTooMany)(s.store.Enqueue(s.Context(), submission(""), nil))
	page, _, err := s.store.Conversations(s.Context(), alice, "", 1000)
	s.equal("conversations", len(must(page, err)), run.MaxOpenRuns-run.MaxQueued)
}

func (s suite) onBusy() {
	running := s.enqueue("", &nodeA)
	queued := s.enqueue(running.Conversation, nil)
	sub := submission(running.Conversation)
	sub.OnBusy = run.BusyReject
	s.refused(protocol.CodeConflict)(s.store.Enqueue(s.Context(), sub, nil))

	sub.OnBusy = run.BusyInterrupt
	receipt := must(s.store.Enqueue(s.Context(), sub, &nodeB))
	s.equal("the new run", []any{receipt.Run.Turn, receipt.Run.Status}, []any{int64(3), protocol.StatusQueued})
	s.equal("the running one", receipt.Interrupted[0], run.Stopped{Run: running.ID, Node: nodeA.Node})
	s.equal("the queued one", []any{receipt.Interrupted[1].Ended.Status, s.run(queued.ID).Status}, []any{protocol.StatusCancelled, protocol.StatusCancelled})
}

func (s suite) cancel() {
	ctx := s.Context()
	running := s.enqueue("", &nodeA)
	s.enqueue(running.Conversation, nil)
	oldest := run.Cancellation{User: alice, Conversation: running.Conversation, Key: "k"}
	s.equal("held before", must(s.store.Renew(ctx, nodeA.Node, time.Minute)), []run.Held{{Run: running.ID}})
	s.equal("the cancel", must(s.store.Cancel(ctx, oldest)), &run.Stopped{Run: running.ID, Node: nodeA.Node})
	s.equal("held after", must(s.store.Renew(ctx, nodeA.Node, time.Minute)), []run.Held{{Run: running.ID, Cancelled: true}})

	must(0, s.store.Disown(ctx, nodeA.Node, running.ID))
	s.equal("how it expires", must(s.store.Expire(ctx, 0, lost))[0].Run.Status, protocol.StatusCancelled)
	s.equal("the same key spares the next run", must(s.store.Cancel(ctx, oldest)) == nil, true)
	oldest.Key = ""
	s.equal("a queued run ends at once", must(s.store.Cancel(ctx, oldest)).Ended.Seq, protocol.SeqFenced)
	oldest.Key = "found nothing"
	s.equal("nothing is left", must(s.store.Cancel(ctx, oldest)) == nil, true)

	later := s.enqueue(running.Conversation, &nodeA)
	s.equal("that key spares a later run too", must(s.store.Cancel(ctx, oldest)) == nil, true)
	must(s.store.Cancel(ctx, run.Cancellation{User: alice, Conversation: later.Conversation, Run: later.ID}))
	must(s.finish(nodeA.Node, later))
	s.equal("an end that comes after a cancel", s.run(later.ID).Status, protocol.StatusCancelled)
}

func (s suite) checkpoints() {
	r := s.enqueue("", &nodeA)
	s.checkpoint(nodeA.Node, r, 2, "a", awkward)
	s.checkpoint(nodeA.Node, r, 4, "b")
	s.checkpoint(nodeA.Node, r, 4, "b", "c")
	s.checkpoint(nodeB.Node, r, 6, "not the owner's")
	stored := s.run(r.ID)
	s.equal("the answer", []any{stored.Answer.Content, stored.Seq, stored.Status}, []any{"a" + awkward + "bc", uint64(5), protocol.StatusRunning})
	s.equal("in the history", must(s.store.Runs(s.Context(), alice, r.Conversation, math.MaxInt64, 1))[0], stored)

	var many []run.Checkpoint
	for i := range 120 {
		many = append(many, run.Checkpoint{Run: s.enqueue("", &nodeB).ID, Events: []*protocol.Event{{Kind: protocol.KindThinking, Seq: 2, Text: fmt.Sprint(i)}}})
	}
	must(0, s.store.Checkpoint(s.Context(), nodeB.Node, many))
	for i, c := range many {
		s.equal("one of many", s.run(c.Run).Answer.Thinking, fmt.Sprint(i))
	}
}

func (s suite) leases() {
	ctx := s.Context()
	dead, alive := s.enqueue("", &nodeA), s.enqueue("", &nodeB)
	queued := s.enqueue(dead.Conversation, nil)
	s.checkpoint(nodeA.Node, dead, 2, "half")
	must(0, s.store.Checkpoint(ctx, nodeA.Node, []run.Checkpoint{{Run: dead.ID, Events: []*protocol.Event{{Kind: protocol.KindToolStart, Seq: 3, Tool: &protocol.ToolCall{ID: "tc"}}}}}))
	s.equal("expired before a first renewal was due", len(must(s.store.Expire(ctx, time.Minute, lost))), 0)

	must(s.store.Renew(ctx, nodeA.Node, 0))
	must(s.store.Renew(ctx, nodeB.Node, time.Minute))
	expired := slices.Concat(race(4, func() []run.Expired { return must(s.store.Expire(ctx, 0, lost)) })...)
	if len(expired) != 1 {
		s.Fatalf("%d runs expired, want 1", len(expired))
	}
	for _, r := range []*protocol.Run{expired[0].Run, s.run(dead.ID)} {
		s.equal("the expired run", []any{r.ID, r.Status, r.Seq, r.Answer.Content, r.Answer.Outcome.Error.Message, r.Answer.ToolCalls[0].Failed},
			[]any{dead.ID, protocol.StatusError, protocol.SeqFenced, "half", lost.Error.Message, true})
	}
	s.equal("the living one", s.run(alive.ID).Status, protocol.StatusRunning)

	s.equal("what the old owner holds", len(must(s.store.Renew(ctx, nodeA.Node, time.Minute))), 0)
	s.equal("the queue moves on", must(s.store.Claim(ctx, dead.Conversation, nodeA)).Run.ID, queued.ID)
	s.checkpoint(nodeA.Node, dead, 4, " more")
	_, err := s.finish(nodeA.Node, dead)
	s.equal("the old owner is fenced", []any{errors.Is(err, run.ErrFenced), s.run(dead.ID).Answer.Content}, []any{true, "half"})
}

func (s suite) changes() {
	ctx := s.Context()
	old, a, b := s.enqueue("", &nodeA), s.enqueue("", &nodeA), s.enqueue("", &nodeA)
	must(s.finish(nodeA.Node, old))
	since := must(s.store.Now(ctx))
	must(s.finish(nodeA.Node, b))
	must(s.finish(nodeA.Node, a))
	queued := s.enqueue("", nil)

	var changes []any
	for _, c := range must(s.store.Changes(ctx, since)) {
		changes = append(changes, c.User, c.Run, c.Status)
	}
	s.equal("changes", changes, []any{alice, b.ID, protocol.StatusCompleted, alice, a.ID, protocol.StatusCompleted, alice, queued.ID, protocol.StatusQueued})
	ended := func(conversation string, limit int) (ids []string) {
		for _, c := range must(s.store.EndedRuns(ctx, alice, conversation, since, limit)) {
			ids = append(ids, c.Run)
		}
		return ids
	}
	s.equal("ended", ended("", 9), []string{b.ID, a.ID})
	s.equal("the last to end", ended("", 1), []string{a.ID})
	s.equal("ended in one conversation", ended(b.Conversation, 9), []string{b.ID})
}

func (s suite) isolation() {
	ctx := s.Context()
	done := s.enqueue("", &nodeA)
	must(s.finish(nodeA.Node, done))
	hers := s.enqueue(done.Conversation, &nodeA)
	for user, id := range map[protocol.User]string{
		{Tenant: "acme", OpenID: "bob"}:     hers.Conversation,
		{Tenant: "globex", OpenID: "alice"}: hers.Conversation,
		{Tenant: "acme", OpenID: "ALICE"}:   hers.Conversation,
		{Tenant: "acme", OpenID: "carol"}:   "conv_\x00\xff",
	} {
		notFound := s.refused(protocol.CodeNotFound)
		notFound(s.store.Conversation(ctx, user, id))
		notFound(s.store.DeleteConversation(ctx, user, id))
		notFound(s.store.Run(ctx, user, hers.ID))
		notFound(s.store.Run(ctx, user, id))
		notFound(s.store.Cancel(ctx, run.Cancellation{User: user, Conversation: id}))
		notFound(s.store.Enqueue(ctx, run.Submission{User: user, Conversation: id}, nil))
		page, _, err := s.store.Conversations(ctx, user, "", 9)
		s.equal("what another user sees", len(must(page, err))+len(must(s.store.OpenRuns(ctx, user)))+
			len(must(s.store.Runs(ctx, user, id, 9, 9)))+len(must(s.store.EndedRuns(ctx, user, "", done.CreatedAt, 9))), 0)
	}
}

func (s suite) approvals() {
	ctx := s.Context()
	r := s.enqueue("", &nodeA)
	first, late := protocol.NewID(protocol.ApprovalPrefix), protocol.NewID(protocol.ApprovalPrefix)
	must(0, errors.Join(s.store.AddApproval(ctx, r.ID, first), s.store.AddApproval(ctx, r.ID, late)))
	decision := protocol.Decision{Status: protocol.ApprovalAllowed, Answers: map[string]string{"q": awkward}, Channel: "web"}
	s.refused(protocol.CodeNotFound)(s.store.Decide(ctx, protocol.User{Tenant: "acme", OpenID: "bob"}, first, decision))
	s.refused(protocol.CodeNotFound)(s.store.Decide(ctx, alice, "apr_\x00", decision))
	s.equal("undecided", must(s.store.Decision(ctx, first)) == nil, true)

	told := race(8, func() string {
		node, err := s.store.Decide(ctx, alice, first, decision)
		if err != nil {
			s.refused(protocol.CodeConflict)(nil, err)
		}
		return node
	})
	s.equal("nodes to tell", strings.Join(told, ""), nodeA.Node)
	s.equal("the decision", must(s.store.Decision(ctx, first)), &decision)
	must(s.finish(nodeA.Node, r))
	s.refused(protocol.CodeConflict)(s.store.Decide(ctx, alice, late, decision))
}

func (s suite) blobs() {
	ctx := s.Context()
	sub := submission("")
	sub.Files = []run.File{{Name: "empty", Data: []byte{}}, {Name: "digits", Data: []byte("0012")}}
	r := must(s.store.Enqueue(ctx, sub, &nodeA)).Run
	read := func(name string) string { return string(must(s.store.ReadBlob(ctx, r.Conversation, name))) }
	s.equal("the attachments", read(run.AttachmentBlob(r.ID, 0))+"|"+read(run.AttachmentBlob(r.ID, 1)), "|0012")

	write := func(offset int64, data string) error { return s.store.WriteBlob(ctx, r, "log", offset, []byte(data)) }
	must(0, errors.Join(write(0, "old"), write(3, "er"), write(0, "\x00\xff"), write(2, awkward)))
	s.equal("a write that leaves a hole is refused", write(1000, "x") != nil, true)
	s.equal("the size", must(s.store.BlobSize(ctx, r.Conversation, "log")), int64(2+len(awkward)))
	must(s.finish(nodeA.Node, r))
	s.equal("a write after the end is fenced", errors.Is(write(0, "late"), run.ErrFenced), true)
	s.equal("the blob", read("log"), "\x00\xff"+awkward)
	must(s.store.DeleteConversation(ctx, alice, r.Conversation))
	s.equal("after deleting", read("log"), "")
}

// race returns the results of n calls made at once.
func race[T any](n int, call func() T) []T {
	results := make([]T, n)
	var calls sync.WaitGroup
	for i := range results {
		calls.Go(func() { results[i] = call() })
	}
	calls.Wait()
	return results
}

func (s suite) races() {
	ctx := s.Context()
	winners := func(call func() bool) int {
		return len(slices.DeleteFunc(race(8, call), func(won bool) bool { return !won }))
	}
	sub := submission("")
	sub.Key = "k"
	s.equal("runs from one key", winners(func() bool { return !must(s.store.Enqueue(ctx, sub, nil)).Repeated }), 1)
	s.equal("conversations from one key", winners(func() bool {
		_, created, err := s.store.CreateConversation(ctx, alice, "", "", "k")
		return must(created, err)
	}), 1)

	queued := must(s.store.Enqueue(ctx, sub, nil)).Run
	s.equal("claims", winners(func() bool { return must(s.store.Claim(ctx, queued.Conversation, nodeA)) != nil }), 1)
	must(s.finish(nodeA.Node, queued))
	s.equal("claims on entry", winners(func() bool { return s.enqueue(queued.Conversation, &nodeA).Status == protocol.StatusRunning }), 1)
	s.equal("the last turn", must(s.store.Runs(ctx, alice, queued.Conversation, math.MaxInt64, 1))[0].Turn, int64(9))
}
