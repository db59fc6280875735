package run_test

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
	"github.com/larkpal/larkpal/store"
)

// badReplies commits each prompt, and then delays or loses its reply if the prompt says so.
type badReplies struct{ run.Store }

func (s badReplies) Enqueue(ctx context.Context, sub run.Submission, by *run.Claimant) (*run.Receipt, error) {
	receipt, err := s.Store.Enqueue(ctx, sub, by)
	switch sub.Prompt.Text {
	case "late":
		time.Sleep(3 * time.Second) // several renewals of the lease
	case "lost":
		return receipt, run.ErrStoreAway
	}
	return receipt, err
}

// waiter ends its runs when it is closed.
type waiter struct {
	run.Stateless
	finish chan struct{}
}

func (waiter) Name() string { return "waiter" }

func (w waiter) Execute(ctx context.Context, _ run.Request, _ run.Output) (run.Result, error) {
	select {
	case <-w.finish:
	case <-ctx.Done():
	}
	return run.Result{}, nil
}

func TestOnlyAClaimWhoseReplyIsLostIsGivenUp(t *testing.T) {
	t.Parallel()
	ctx, user, log := t.Context(), protocol.User{Tenant: "acme", OpenID: "alice"}, slog.New(slog.DiscardHandler)
	db, err := store.OpenSQLite(ctx, filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	h, err := hub.New(ctx, hub.Config{Broker: new(hub.Memory).Broker(), Archive: db, Log: log})
	if err != nil {
		t.Fatal(err)
	}
	runtime := waiter{finish: make(chan struct{})}
	runs := run.New(run.Config{Hub: h, Store: badReplies{db}, Runtime: runtime, Log: log})

	ids := map[string]string{}
	for _, prompt := range []string{"on time", "lost", "late"} {
		receipt, err := runs.Submit(ctx, run.Submission{User: user, Prompt: protocol.Prompt{Text: prompt}})
		if (err != nil) != (prompt == "lost") {
			t.Fatalf("%s: %v", prompt, err)
		}
		ids[prompt] = receipt.Run.ID
	}
	status := func(prompt string) protocol.Status {
		stored, err := db.Run(ctx, user, ids[prompt])
		if err != nil {
			t.Fatal(err)
		}
		return stored.Status
	}
	for deadline := time.Now().Add(30 * time.Second); !status("lost").Ended() && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
	close(runtime.finish)
	if err := errors.Join(runs.Shutdown(ctx), h.Close()); err != nil {
		t.Error(err)
	}
	for prompt, want := range map[string]protocol.Status{"on time": protocol.StatusCompleted, "late": protocol.StatusCompleted, "lost": protocol.StatusError} {
		if got := status(prompt); got != want {
			t.Errorf("the run whose reply was %s is %s, want %s", prompt, got, want)
		}
	}
}
