package larkpal_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/hub/run"
)

func statuses(answers []chattest.Message) string {
	var all []string
	for _, a := range answers {
		all = append(all, a.Status)
	}
	return strings.Join(all, " ")
}

func refusal(t *testing.T, feed *chattest.Feed, err error) *chattest.Response {
	t.Helper()
	refused, ok := errors.AsType[chattest.Refusal](err)
	if !ok {
		if feed != nil {
			feed.Close()
		}
		t.Fatalf("got %v, want a refusal", err)
	}
	return refused.Response
}

func TestPromptsRunOneAtATimeInOrder(t *testing.T) {
	t.Parallel()
	var running atomic.Int32
	alice := start(t, func(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
		if running.Add(1) > 1 {
			t.Error("two runs of one conversation at once")
		}
		defer running.Add(-1)
		earlier := 0
		for _, err := range req.History {
			if earlier++; err != nil {
				return run.Result{}, err
			}
		}
		out.Text(fmt.Sprint(earlier, " "))
		return echo(ctx, req, out)
	}).User("alice")
	first := alice.Ask("", "hang")
	first.Until("text-delta")
	socket := alice.Dial("conversation_id=" + first.Session())
	for i := range run.MaxQueued {
		socket.Send("chat.send", fmt.Sprint("req_", i), object{"message": fmt.Sprint(i)})
		equal(t, "the acknowledgement", socket.Until("chat.message").RequestID, fmt.Sprint("req_", i))
	}
	socket.Send("chat.send", "req_over", object{"message": "one too many"})
	refused := socket.Until("chat.error")
	equal(t, "the refusal", fmt.Sprint(refused.RequestID, " ", refused.Data["code"]), "req_over 10006")
	alice.Do("POST", "/api/chat/stream", object{"session_id": first.Session(), "prompt": "x"}).WantError(http.StatusTooManyRequests, 10006)
	equal(t, "a waiting prompt's status", alice.History(first.Session())[2].Status, "queued")

	socket.Send("chat.cancel", "", object{"conversation_id": first.Session()})
	socket.Until("chat.end")
	for range run.MaxQueued {
		equal(t, "the order of frames", socket.Until("chat.start", "chat.end").Type+" "+socket.Until("chat.start", "chat.end").Type, "chat.start chat.end")
	}
	answers := alice.Answers(first.Session())
	equal(t, "the cancelled answer", answers[0].Status+" "+answers[0].Content, "cancelled 0 re: hang")
	for i, a := range answers[1:] {
		equal(t, "an answer", a.Content, fmt.Sprintf("%d re: %d", i+1, i))
	}
	must(t, socket.View.Differs(answers...))
}

func TestOnBusy(t *testing.T) {
	t.Parallel()
	alice := start(t, echo).User("alice")
	session := alice.Ask("", "hang").Session()
	queued := alice.Ask(session, "queued")
	alice.Do("POST", "/api/chat/stream", object{"session_id": session, "prompt": "no", "onBusy": "reject"}).WantError(http.StatusConflict, 10005)

	alice.Dial("").Send("chat.send", "", object{"conversation_id": session, "message": "now", "on_busy": "interrupt"})
	equal(t, "the queued run's end", queued.Until("done").Text("status"), "cancelled")
	equal(t, "statuses", statuses(alice.Answers(session)), "cancelled cancelled completed")
}

func TestCancelNamesARun(t *testing.T) {
	t.Parallel()
	alice := start(t, echo).User("alice")
	first := alice.Ask("", "hang 1")
	session := first.Session()
	second, third := alice.Ask(session, "hang 2"), alice.Ask(session, "hang 3")
	first.Close() // which cancels nothing

	contains(t, "cancelling a queued run", alice.Cancel(session, second.Run()).JSON, fmt.Sprintf(`{"cancelled": true, "runId": %q}`, second.Run()))
	equal(t, "its end", second.Until("done").Text("finishReason"), "cancelled")
	equal(t, "the oldest", alice.Cancel(session, "", "Idempotency-Key", "once").Text("runId"), first.Run())
	third.Until("text-delta")

	contains(t, "a repeated cancel", alice.Cancel(session, "", "Idempotency-Key", "once").JSON, `{"cancelled": false}`)
	contains(t, "a late cancel", alice.Cancel(session, first.Run()).JSON, `{"cancelled": false, "runId": null}`)
	alice.Cancel(alice.NewSession(), third.Run()).WantError(http.StatusNotFound, 10003)
	equal(t, "the third run", alice.History(session)[5].Status, "running")
}

func TestCancelEndsARunWhoseRuntimeIgnoresIt(t *testing.T) {
	t.Parallel()
	release, returned := make(chan struct{}), make(chan struct{})
	alice := start(t, func(_ context.Context, _ run.Request, out run.Output) (run.Result, error) {
		defer close(returned)
		out.Text("before")
		<-release
		out.Text(" after")
		return run.Result{}, nil
	}).User("alice")
	stream := alice.Ask("", "go")
	stream.Until("text-delta")
	alice.Cancel(stream.Session(), "")
	equal(t, "the status", stream.Until("done").Text("status"), "cancelled")
	close(release)
	<-returned
	equal(t, "the text", alice.Answers(stream.Session())[0].Content, "before")
}

func TestRepeatedKeyAttachesToTheFirstRun(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	n := start(t, model.play)
	alice := n.User("alice")

	streams := make([]*chattest.Feed, 8)
	var asking sync.WaitGroup
	for i := range streams {
		asking.Go(func() { streams[i] = alice.Ask("", "go", "Idempotency-Key", "k1") })
	}
	asking.Wait()
	model.say(t, "one ")
	cursor := streams[0].Until("text-delta").Cursor
	model.say(t, "two")
	model.say(t, "")
	answers := alice.Answers(streams[0].Session())
	equal(t, "runs", len(answers), 1)
	for _, stream := range append(streams, alice.Ask("", "go", "Idempotency-Key", "k1")) {
		end := stream.Until("done")
		must(t, stream.View.Differs(answers...))
		// Resuming after the end must not wait for another.
		alice.Ask("", "go", "Idempotency-Key", "k1", "Last-Event-ID", end.Cursor).Until("done")
	}
	wantEvents(t, alice.Ask("", "go", "Idempotency-Key", "k1", "Last-Event-ID", cursor), wanted{"text-delta", `{"text": "two"}`}, wanted{"done", `{}`})

	socket := alice.Dial("")
	socket.Send("chat.send", "req_again", object{"message": "go", "idempotency_key": "k1"})
	again := wantEvents(t, socket, wanted{"chat.message", `{"content": "go"}`}, wanted{"chat.snapshot", `{"content": "one two"}`}, wanted{"chat.end", `{}`})
	equal(t, "the acknowledgement", again[0].RequestID+again[0].Run, "req_again"+streams[0].Run())

	if n.User("bob").Ask("", "go", "Idempotency-Key", "k1").Run() == streams[0].Run() {
		t.Error("one user's key reached another's run")
	}
}
