package larkpal_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
	"github.com/larkpal/larkpal/hub/run"
)

const secret = servertest.Secret

type (
	object = chattest.Object
	node   = servertest.Node
	script = servertest.Script
)

var (
	start              = servertest.Start
	serve              = servertest.Serve
	newCluster         = servertest.NewCluster
	onOneNodeAndAcross = servertest.OnOneNodeAndAcross
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// echo answers at once, except that after a prompt with "hang" in it, it waits to be stopped.
func echo(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	out.Text("re: " + req.Prompt.Text)
	if strings.Contains(req.Prompt.Text, "hang") {
		<-ctx.Done()
	}
	return run.Result{}, nil
}

// puppet is a runtime that says what it is sent, and ends when it is sent "".
type puppet chan string

func (p puppet) play(ctx context.Context, _ run.Request, out run.Output) (run.Result, error) {
	for {
		select {
		case text := <-p:
			if text == "" {
				return run.Result{}, nil
			}
			out.Text(text)
		case <-ctx.Done():
			return run.Result{}, ctx.Err()
		}
	}
}

// say fails the test if no run is there to take the text.
func (p puppet) say(t testing.TB, text string) {
	t.Helper()
	select {
	case p <- text:
	case <-time.After(chattest.Patience):
		t.Fatalf("no run took %q", text)
	}
}

// types returns the types of the events, without those that may come at any time.
func types(events []chattest.Event) string {
	var names []string
	for _, e := range events {
		if e.Type != "presence" && e.Type != ":" && e.Type != "ping" {
			names = append(names, e.Type)
		}
	}
	return strings.Join(names, " ")
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %.500v, want %.500v", what, got, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
