package larkpal_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/hub/run"
)

func TestResume(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	n := start(t, model.play)
	alice := n.User("alice")
	session := alice.NewSession()
	narrowed := "conversation_id=" + session
	socket := alice.Dial(narrowed)
	socket.Send("chat.send", "", object{"message": "go"})
	model.say(t, "one ")
	cursor := socket.Until("chat.delta").Cursor
	model.say(t, "two")
	socket.Until("chat.delta")

	two := wanted{"chat.delta", `{"delta": "two"}`}
	wantEvents(t, alice.Dial(narrowed+"&cursor="+cursor), two)
	wantEvents(t, alice.Dial("cursor="+cursor), two)
	wantEvents(t, alice.Events("session_id="+session, "Last-Event-ID", cursor), wanted{"text-delta", `{"text": "two"}`})
	_, rest, _ := strings.Cut(cursor, ".")
	wantEvents(t, alice.Dial(narrowed+"&cursor=other."+rest), two) // as if from another node

	whole := wanted{"chat.snapshot", `{"content": "one two", "status": "running"}`}
	wantEvents(t, alice.Dial(""), whole)
	wantEvents(t, alice.Dial(narrowed+"&cursor=nonsense"), whole)
	wantEvents(t, alice.Dial("cursor=nonsense"), wanted{"resync", `{}`}, whole)

	model.say(t, "")
	socket.Send("chat.send", "", object{"message": "again"})
	model.say(t, "three")
	model.say(t, "")
	answers := alice.Answers(session)
	n.Stop()

	restarted := alice.At(serve(t, n.Config).URL).Dial(narrowed + "&cursor=" + cursor)
	wantEvents(t, restarted,
		wanted{"chat.snapshot", `{"content": "one two", "status": "completed"}`}, wanted{"chat.end", `{}`},
		wanted{"chat.snapshot", `{"content": "three"}`}, wanted{"chat.end", `{}`})
	must(t, restarted.View.Differs(answers...))
}

func TestSubscribeAndUnsubscribe(t *testing.T) {
	t.Parallel()
	alice := start(t, echo).User("alice")
	a, b := alice.NewSession(), alice.NewSession()
	all, narrowed := alice.Dial(""), alice.Dial("conversation_id="+a)
	// sync returns once the socket's earlier frames have been handled.
	sync := func(socket *chattest.Feed) string {
		socket.Send("nonsense", "", nil)
		return types(socket.Through("chat.error"))
	}

	alice.Ask(b, "hang").Until("text-delta")
	equal(t, "on a narrowed socket", sync(narrowed), "chat.error")
	started := all.Until("chat.start")
	narrowed.Send("chat.subscribe", "", object{"conversation_id": b, "cursor": started.Cursor})
	wantEvents(t, narrowed, wanted{"chat.delta", `{"delta": "re: hang"}`})

	// This socket has had the delta, so replaying it would double the text.
	all.Until("chat.delta")
	all.Send("chat.subscribe", "", object{"conversation_id": b, "cursor": started.Cursor})
	wantEvents(t, all, wanted{"chat.snapshot", `{"content": "re: hang"}`})

	for _, socket := range []*chattest.Feed{all, narrowed} {
		socket.Send("chat.unsubscribe", "", object{"conversation_id": b})
		sync(socket)
	}
	alice.Cancel(b, "")
	alice.Answers(b)
	for _, socket := range []*chattest.Feed{all, narrowed} {
		equal(t, "after unsubscribing", sync(socket), "chat.error")
	}
	narrowed.Send("chat.send", "req_1", object{"conversation_id": b, "message": "back"})
	equal(t, "sending subscribes", narrowed.Until("chat.message").RequestID, "req_1")
}

// flood writes pieces of 1 KiB, far more than a connection's buffers hold.
func flood(pieces int) script {
	return func(_ context.Context, _ run.Request, out run.Output) (run.Result, error) {
		for i := range pieces {
			out.Text(fmt.Sprintf("%04d", i) + strings.Repeat("字", 340))
		}
		return run.Result{}, nil
	}
}

func TestSlowReaderCostsOnlyItself(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		pieces   int
		snapshot bool
	}{"within the log": {1900, false}, "past the log": {5000, true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := start(t, flood(tc.pieces), "LARKPAL_FLUSH_INTERVAL", "0")
			alice := n.User("alice")
			stalled, stalledStream := alice.Dial(""), alice.Events("")
			stream := alice.Ask("", "go")
			stream.Until("done") // while the others read nothing

			answers := alice.Answers(stream.Session())
			stalled.Until("chat.end")
			stalledStream.Until("done")
			for _, feed := range []*chattest.Feed{stream, stalled, stalledStream} {
				must(t, feed.View.Differs(answers...))
			}
			equal(t, "caught up by snapshot", stalled.View.Count("chat.snapshot") > 0, tc.snapshot)
			equal(t, "counted as an overrun", n.Metric("larkpal_slow_reader_overruns_total") > 0, tc.snapshot)
			equal(t, "deltas were merged", stalled.View.Count("chat.delta") < tc.pieces, true)
		})
	}
}

func TestStalledReaderIsToldToResume(t *testing.T) {
	t.Parallel()
	n := start(t, flood(12000), "LARKPAL_PING_INTERVAL", "1s")
	alice := n.User("alice")
	session := alice.NewSession()
	stalled := alice.Dial("")
	alice.Events("")
	stalled.Send("chat.send", "", object{"conversation_id": session, "message": "go"})
	chattest.Eventually(t, "the socket is found stalled", func() bool {
		_ = stalled.TrySend("pong", "", nil) // so that it is not closed for silence first
		return n.Metric(`larkpal_slow_readers_closed_total{transport="websocket"}`) == 1
	})
	equal(t, "the close code", websocket.CloseStatus(stalled.Drain()), 4000)
	chattest.Eventually(t, "the event stream is closed too", func() bool { return n.Metric(`larkpal_slow_readers_closed_total{transport="sse"}`) == 1 })

	answers := alice.Answers(session)
	resumed := alice.Events("", "Last-Event-ID", stalled.View.Cursor())
	resumed.View = stalled.View
	resumed.Until("done")
	must(t, resumed.View.Differs(answers...))
}

func TestEachSubscriptionResumesFromItsOwnCursor(t *testing.T) {
	t.Parallel()
	model := map[string]puppet{"a": make(puppet), "b": make(puppet)}
	alice := start(t, func(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
		return model[req.Prompt.Text].play(ctx, req, out)
	}).User("alice")
	witness, a, b := alice.Dial(""), alice.Ask("", "a").Session(), alice.Ask("", "b").Session()
	view, cursors := new(chattest.View), map[string]string{}
	// visit connects to both, and leaves after so many frames of the types.
	visit := func(frames int, types ...string) {
		socket := alice.Dial("conversation_id=" + a + "&cursor=" + cursors[a])
		defer socket.Close()
		socket.View = view
		socket.Send("chat.subscribe", "", object{"conversation_id": b, "cursor": cursors[b]})
		for range frames {
			for _, e := range socket.Through(types...) {
				cursors[e.Conversation] = e.Cursor
			}
		}
	}
	visit(2, "chat.snapshot")
	for frames := 1; frames <= 2; frames++ {
		for _, who := range []string{"b", "a"} {
			model[who].say(t, fmt.Sprint(who, frames))
			witness.Until("chat.delta")
		}
		visit(frames, "chat.delta")
	}
	model["a"].say(t, "")
	model["b"].say(t, "")
	visit(2, "chat.end")
	must(t, view.Differs(append(alice.Answers(a), alice.Answers(b)...)...))
}

func TestReaderThatAsksForRepeatsAndNeverReadsIsRefused(t *testing.T) {
	t.Parallel()
	alice := start(t, flood(0)).User("alice")
	alice.Ask("", strings.Repeat("x", 1<<20), "Idempotency-Key", "k").Until("done")
	witness, socket := alice.Dial(""), alice.Dial("")
	for range 30 {
		socket.Send("chat.send", "", object{"message": "x", "idempotency_key": "k"})
	}
	socket.Send("chat.send", "", object{"message": "last"})
	witness.Until("chat.end")
	contains(t, "the refusal", socket.Until("chat.error").Data, `{"code": 10006}`)
}

// It runs alone, since a client that other tests hold up is a stalled one.
func TestSteadyReaderOutlastsThePingTimeout(t *testing.T) {
	alice := start(t, func(ctx context.Context, _ run.Request, out run.Output) (run.Result, error) {
		out.Text(strings.Repeat("x", 12<<20))
		<-ctx.Done()
		return run.Result{}, nil
	}, "LARKPAL_PING_INTERVAL", "3s").User("alice")
	alice.Ask("", "go").Until("text-delta")
	socket := alice.Dial("")
	_, snapshot, err := socket.Socket.Reader(t.Context())
	for began := time.Now(); time.Since(began) < 7*time.Second && err == nil; {
		_, err = io.CopyN(io.Discard, snapshot, 64<<10)
		time.Sleep(80 * time.Millisecond)
	}
	must(t, err)
	_, err = io.Copy(io.Discard, snapshot)
	must(t, err)
	socket.Send("nonsense", "", nil)
	socket.Until("chat.error") // so it is still open
}
