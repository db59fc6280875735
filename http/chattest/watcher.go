package chattest

import (
	"context"
	"math/rand/v2"
	"net/url"
	"time"
)

// Watcher is a device that follows a user, or one session, whatever happens.
// After each break it resumes from its cursor at any of its addresses.
type Watcher struct {
	Client    Client
	Addresses []string
	Session   string // empty for all of the user's
	SSE       bool
	// DropEvery and StallEvery are the mean number of events between the breaks
	// and the pauses that it makes itself. Zero means never.
	DropEvery, StallEvery int
	Stall                 time.Duration // the longest pause
	Rand                  *rand.Rand

	View View
}

// Watch runs until ctx ends.
func (w *Watcher) Watch(ctx context.Context) {
	for ctx.Err() == nil {
		if feed, err := w.connect(); err == nil {
			w.read(ctx, feed)
		}
		w.pause(ctx, max(w.Stall, 100*time.Millisecond))
	}
}

func (w *Watcher) connect() (*Feed, error) {
	c := w.Client.At(w.Addresses[w.Rand.IntN(len(w.Addresses))])
	if w.SSE {
		return c.tryEvents("session_id="+w.Session, "Last-Event-ID", w.View.Cursor())
	}
	return c.TryDial(url.Values{"conversation_id": {w.Session}, "cursor": {w.View.Cursor()}}.Encode())
}

func (w *Watcher) read(ctx context.Context, feed *Feed) {
	defer feed.Close()
	defer context.AfterFunc(ctx, feed.Close)()
	feed.View = &w.View
	for !w.oneIn(w.DropEvery) {
		e, err := feed.Next()
		if err != nil || e.Type == "ping" && feed.TrySend("pong", "", nil) != nil {
			return
		}
		if w.oneIn(w.StallEvery) {
			w.pause(ctx, w.Stall)
		}
	}
}

func (w *Watcher) oneIn(n int) bool { return n > 0 && w.Rand.IntN(n) == 0 }

func (w *Watcher) pause(ctx context.Context, longest time.Duration) {
	select {
	case <-time.After(time.Duration(w.Rand.Int64N(int64(longest) + 1))):
	case <-ctx.Done():
	}
}

// Await fails the test unless the watcher comes to show exactly the stored answers.
func (w *Watcher) Await(answers []Message) {
	t := w.Client.T
	t.Helper()
	err := w.View.Differs(answers...)
	for deadline := time.Now().Add(Patience); err != nil && time.Now().Before(deadline); err = w.View.Differs(answers...) {
		time.Sleep(20 * time.Millisecond)
	}
	if err != nil {
		t.Fatalf("watcher (SSE %t, session %q): %v", w.SSE, w.Session, err)
	}
}
