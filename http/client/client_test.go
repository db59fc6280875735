package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/larkpal/larkpal/http/client"
	"github.com/larkpal/larkpal/http/servertest"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) { return t(r) }

func connect(n *servertest.Node, through transport) *client.Client {
	c := &client.Client{URL: n.URL + "/", Token: n.User("ann").Token}
	if through != nil {
		c.HTTP = &http.Client{Transport: through}
	}
	return c
}

func ask(t *testing.T, c *client.Client, text string) *client.Run {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	r, err := c.Ask(ctx, client.Prompt{Text: text})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

// read returns what a run's events spell, with a mark for each that is not text.
func read(r *client.Run, react func(client.Event)) (string, error) {
	var told strings.Builder
	for event, err := range r.Events() {
		if err != nil {
			return told.String(), err
		}
		switch event := event.(type) {
		case client.Text:
			told.WriteString(string(event))
		case client.Restart:
			told.Reset()
		case client.Tool:
			if event.Status == protocol.ToolEnded {
				fmt.Fprintf(&told, "<%s %s %s>", event.Name, event.Input, event.Output)
			}
		case client.End:
			fmt.Fprintf(&told, "<%s>", event.Status)
		}
		if react != nil {
			react(event)
		}
	}
	return told.String(), nil
}

func callTool(out run.Output) {
	out.ToolStart("tc_1", "add")
	out.ToolArguments("tc_1", `{"a":1}`)
	out.ToolRun("tc_1")
	out.ToolEnd("tc_1", "2", false)
}

func TestBrokenConnectionsLoseAndDoubleNothing(t *testing.T) {
	const words = 150
	var runs atomic.Int32
	script := func(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
		runs.Add(1)
		for i := range words {
			if out.Text(fmt.Sprint(i, "价🎉 ")); i == words/2 {
				callTool(out)
			}
			time.Sleep(5 * time.Millisecond)
		}
		_, err := req.Ask(ctx, protocol.Approval{ToolName: "go on"})
		return run.Result{}, err
	}
	servertest.OnOneNodeAndAcross(t, script, func(t *testing.T, a, b *servertest.Node) {
		runs.Store(0)
		seeded, requests, cursors := rand.New(rand.NewPCG(1, 2)), 0, 0
		c := connect(a, func(r *http.Request) (*http.Response, error) {
			r = r.Clone(r.Context())
			r.URL.Host = strings.TrimPrefix([]string{a.URL, b.URL}[seeded.IntN(2)], "http://")
			response, err := http.DefaultTransport.RoundTrip(r)
			if requests++; err != nil {
				return nil, err
			}
			if r.Header.Get("Last-Event-ID") != "" {
				cursors++
			}
			if requests%3 == 1 { // the server has acted, but its answer is lost
				response.Body.Close()
				return nil, io.ErrUnexpectedEOF
			}
			if r.URL.Path == "/api/chat/stream" { // it ends at any byte
				response.Body = struct {
					io.Reader
					io.Closer
				}{io.LimitReader(response.Body, int64(seeded.IntN(800*requests))), response.Body}
			}
			return response, nil
		})
		var approvals []protocol.ApprovalStatus
		r := ask(t, c, "count")
		got, err := read(r, func(event client.Event) {
			if approval, ok := event.(client.Approval); ok {
				if approvals = append(approvals, approval.Status); len(approvals) == 1 {
					if err := c.Decide(t.Context(), approval.ID, true, nil); err != nil {
						t.Error(err)
					}
				}
			}
		})
		history := a.User("ann").History(r.Conversation)
		stored := history[1].Content
		if want := strings.Replace(stored, " 76价", ` <add {"a":1} 2>76价`, 1) + "<completed>"; got != want || r.Text() != stored || err != nil {
			t.Errorf("got %q, %v\nwant %q", got, err, want)
		}
		if runs.Load() != 1 || len(history) != 2 || cursors == 0 {
			t.Errorf("%d runs, %d messages, %d requests with a cursor", runs.Load(), len(history), cursors)
		}
		if !slices.Equal(approvals, []protocol.ApprovalStatus{protocol.ApprovalPending, protocol.ApprovalAllowed}) {
			t.Errorf("the approval was %v", approvals)
		}
	})
}

func TestEndings(t *testing.T) {
	t.Parallel()
	seen := make(chan struct{})
	n := servertest.Start(t, func(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
		out.Text("一")
		switch mark := out.Mark(); req.Prompt.Text {
		case "fail":
			return run.Result{}, protocol.Errorf(protocol.CodeModelResponse, "no good")
		case "withdraw":
			out.Text("wrong")
			select {
			case <-seen:
			case <-ctx.Done():
			}
			out.Withdraw(mark)
			out.Text("二")
		default:
			callTool(out)
			out.Text("二")
			<-ctx.Done()
		}
		return run.Result{}, nil
	})
	c := connect(n, nil)
	check := func(r *client.Run, want string, react func(client.Event)) {
		t.Helper()
		if got, err := read(r, react); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	check(ask(t, c, "fail"), "一<error>", func(event client.Event) {
		if end, ok := event.(client.End); ok && (end.Error.Code != protocol.CodeModelResponse || end.Error.Message != "no good") {
			t.Errorf("ended with %v", end.Error)
		}
	})
	r := ask(t, c, "withdraw")
	check(r, "一二<completed>", func(client.Event) {
		if r.Text() == "一wrong" {
			close(seen)
		}
	})
	if over, err := c.Join(t.Context(), r.Conversation); over != nil || err != nil {
		t.Errorf("joined %v, %v after the end", over, err)
	}

	r = ask(t, c, "hang")
	r.Close()
	joined, err := c.Join(t.Context(), r.Conversation)
	if err != nil {
		t.Fatal(err)
	}
	defer joined.Close()
	check(joined, `一<add {"a":1} 2>二<cancelled>`, func(event client.Event) {
		if event == client.Text("二") {
			if err := joined.Cancel(t.Context()); err != nil {
				t.Error(err)
			}
		}
	})

	for _, connected := range []bool{true, false} {
		if r = ask(t, c, "hang"); !connected {
			r.Close()
		}
		n.User("ann").Do("DELETE", "/api/chat/sessions/"+r.Conversation, nil).Want(http.StatusNoContent)
		if got, err := read(r, nil); !protocol.HasCode(err, protocol.CodeNotFound) && !strings.HasSuffix(got, "<cancelled>") {
			t.Errorf("after a deletion, connected %t: %q, %v", connected, got, err)
		}
	}
	if left, err := c.Conversations(t.Context(), 10); len(left) != 3 {
		t.Errorf("a deleted prompt came back: %v, %v", left, err)
	}
}

func TestSilentConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t, func(_ context.Context, _ run.Request, out run.Output) (run.Result, error) {
		out.Text("here")
		return run.Result{}, nil
	})
	silent := true
	c := connect(n, func(r *http.Request) (*http.Response, error) {
		response, err := http.DefaultTransport.RoundTrip(r)
		if err == nil && silent {
			response.Body.Close()
			body, nothing := io.Pipe()
			context.AfterFunc(r.Context(), func() { nothing.CloseWithError(r.Context().Err()) })
			response.Body, silent = body, false
		}
		return response, err
	})
	c.Patience = 3 * time.Second
	if got, err := read(ask(t, c, "go"), nil); got != "here<completed>" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestMistakesAreReportedAtOnce(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t, nil, "LARKPAL_RATE_LIMITS", "person_chat=1")
	good := connect(n, nil)
	ask(t, good, "the one that is allowed")
	fails := func(c *client.Client, text, want string) error {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		_, err := c.Ask(ctx, client.Prompt{Text: text})
		if err == nil || !strings.Contains(err.Error(), want) || ctx.Err() != nil {
			t.Errorf("got %v, want %q", err, want)
		}
		return err
	}
	if limited, _ := errors.AsType[*protocol.Error](fails(good, "more", "")); limited == nil || limited.RetryAfter == 0 {
		t.Errorf("over the rate limit: %#v", limited)
	}
	_ = fails(good, "\xff", "UTF-8")
	_ = fails(&client.Client{URL: n.URL, Token: "wrong"}, "hi", "token")
	_ = fails(&client.Client{URL: n.URL, Token: "two\nlines"}, "hi", "token")
	_ = fails(&client.Client{URL: strings.TrimPrefix(n.URL, "http://")}, "hi", "URL must be")
	n.Stop()
	_ = fails(good, "hi", "refused")
}
