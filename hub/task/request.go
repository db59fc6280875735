package task

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// Limits on a batch.
const (
	MaxBatch           = 100
	DefaultConcurrency = 3
)

// Request asks for a task.
type Request struct {
	// ID makes the request safe to repeat. If it is empty, one is made.
	ID string
	// User, unless it is zero, is whose run it is. Conversation is then one of theirs, or empty for a new one.
	User         protocol.User
	Conversation string
	// Chat is set if the caller named a chat, whose Conversation may be another by the time of a repeat.
	Chat        string
	Input       Input
	Timeout     time.Duration // 0 for the longest
	CallbackURL string
}

// Submit stores a task, which runs when there is room. A repeated request returns the first one's task.
func (m *Manager) Submit(ctx context.Context, r Request) (*Task, error) {
	draft, err := m.draft(ctx, r)
	if err != nil {
		return nil, err
	}
	tasks, err := m.add(ctx, []Draft{draft})
	if err != nil {
		return nil, err
	}
	return tasks[0], nil
}

// SubmitBatch stores all of the requests or none. They start in order, and at
// most concurrency of them run at once. An empty id and a concurrency of 0 are filled in.
func (m *Manager) SubmitBatch(ctx context.Context, id string, concurrency int, requests []Request) ([]*Task, error) {
	switch {
	case len(requests) == 0 || len(requests) > MaxBatch:
		return nil, invalid("a batch has from 1 to %d items", MaxBatch)
	case concurrency < 0:
		return nil, invalid("the concurrency is negative")
	}
	if err := checkID("batchId", id); err != nil {
		return nil, err
	}
	id = cmp.Or(id, protocol.NewID(batchPrefix))
	var drafts []Draft
	for i, r := range requests {
		r.ID = cmp.Or(r.ID, fmt.Sprintf("%s-%d", id, i))
		draft, err := m.draft(ctx, r)
		if err == nil && slices.ContainsFunc(drafts, func(d Draft) bool { return d.ID == r.ID }) {
			err = invalid("an earlier item has the taskId %q", r.ID)
		}
		if err != nil {
			return nil, ItemError(i, err)
		}
		draft.Batch, draft.Group = id, Group{"batch " + id, min(cmp.Or(concurrency, DefaultConcurrency), MaxBatch)}
		drafts = append(drafts, draft)
	}
	return m.add(ctx, drafts)
}

// ItemError says which item of a batch an error is about.
func ItemError(index int, err error) error {
	public := *protocol.Public(err)
	public.Phrase = protocol.Phrasef("items[%d]: %v", index, protocol.Public(err))
	public.Message = public.Phrase.String()
	return errors.Join(&public, err) // the cause is for the log
}

func (m *Manager) draft(ctx context.Context, r Request) (Draft, error) {
	if r.Timeout < 0 || r.Timeout > m.limits.Timeout {
		return Draft{}, invalid("the timeout must be above 0 and at most %g seconds", m.limits.Timeout.Seconds())
	}
	if err := cmp.Or(checkID("taskId", r.ID), checkCallbackURL(r.CallbackURL)); err != nil {
		return Draft{}, err
	}
	if err := m.checkRun(ctx, r.User, r.Conversation, r.Input); err != nil {
		return Draft{}, err
	}
	d := m.newDraft(r)
	d.Lane, d.Digest = Requested, r.digest()
	return d, nil
}

// checkRun refuses now what would be refused when the task's turn comes.
func (m *Manager) checkRun(ctx context.Context, user protocol.User, conversation string, in Input) error {
	err := m.runs.Check(ctx, run.Submission{User: user, Prompt: in.Prompt, Files: in.Files})
	if err == nil && conversation != "" {
		_, err = m.store.Conversation(ctx, user, conversation)
	}
	return err
}

func (m *Manager) newDraft(r Request) Draft {
	d := Draft{Input: r.Input, Task: Task{
		ID: cmp.Or(r.ID, protocol.NewID(taskPrefix)), Key: protocol.NewID(taskPrefix), User: r.User, Conversation: r.Conversation,
		Timeout: cmp.Or(r.Timeout, m.limits.Timeout), Outcome: Outcome{Status: Queued}, Callback: Callback{URL: r.CallbackURL},
	}}
	d.Input.Prompt.Unattended = true
	if d.Ownerless() {
		d.User.OpenID, d.Input.Prompt.Options.Scratch = d.Key, true
	}
	return d
}

// digest covers the work that is asked for, and not how its result is to be fetched.
func (r Request) digest() string {
	r.Input.Prompt.RequestID = ""
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode([]any{r.User, cmp.Or(r.Chat, r.Conversation), r.Input}) // these always have a JSON form
	return hex.EncodeToString(hash.Sum(nil))
}

func (m *Manager) add(ctx context.Context, drafts []Draft) ([]*Task, error) {
	tasks, err := m.store.AddTasks(ctx, drafts, m.limits.Open)
	if err != nil {
		return nil, err
	}
	same := func(t *Task, d Draft) bool {
		return t.ID == d.ID && t.Digest == d.Digest && (d.Callback.URL == "" || d.Callback.URL == t.Callback.URL)
	}
	if !slices.EqualFunc(tasks, drafts, same) {
		return nil, protocol.Errorf(protocol.CodeConflict, "the id %q was used for a different request", cmp.Or(drafts[0].Batch, drafts[0].ID))
	}
	m.mayStart.Wake()
	return tasks, nil
}

// Task returns a task as it stands.
func (m *Manager) Task(ctx context.Context, id string) (*Task, error) {
	if err := checkID("taskId", id); err != nil {
		return nil, err
	}
	return m.store.Task(ctx, id)
}

// Batch returns a batch's tasks as they stand.
func (m *Manager) Batch(ctx context.Context, id string) ([]*Task, error) {
	if err := checkID("batchId", id); err != nil {
		return nil, err
	}
	return m.store.Batch(ctx, id)
}

// Cancel stops tasks wherever they are. One that is running ends a moment later.
func (m *Manager) Cancel(ctx context.Context, tasks ...*Task) error {
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t *Task) bool { return t.Status.Ended() })
	var keys []string
	for _, t := range tasks {
		keys = append(keys, t.Key)
	}
	if err := m.store.CancelTasks(ctx, keys); err != nil {
		return err
	}
	for _, t := range tasks {
		m.ended(t.ID)
		if t.Run != "" {
			m.warn(m.cancelRun(ctx, t), "run not cancelled yet")
		}
	}
	return nil
}

func checkID(what, id string) error {
	if strings.HasPrefix(id, "batch/") {
		return invalid("%s must not begin with batch/", what) // its path would be a batch's
	}
	return run.CheckName(what, id)
}

func invalid(format string, args ...any) *protocol.Error {
	return protocol.Errorf(protocol.CodeInvalid, format, args...)
}
