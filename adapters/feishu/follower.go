package feishu

import (
	"context"
	"sync"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

// follower keeps up with a run, however long its writer waits for Feishu.
type follower struct {
	changed hub.Bell
	urgent  hub.Bell // at an approval or the end, which should not wait behind text

	mu   sync.Mutex
	fold *protocol.Fold
	err  error
}

// follow subscribes to a run until stop.
func (b *Bot) follow(ctx context.Context, user protocol.User, stored *protocol.Run) (f *follower, stop func()) {
	f = &follower{changed: hub.NewBell(), urgent: hub.NewBell(), fold: protocol.NewFold(stored)}
	if stored.Status.Ended() {
		return f, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var reader sync.WaitGroup
	reader.Go(func() {
		err := f.read(ctx, b.cfg.Hub, user, stored)
		f.mu.Lock()
		f.err = err
		f.mu.Unlock()
		f.changed.Wake()
		f.urgent.Wake()
	})
	return f, func() {
		cancel()
		reader.Wait()
	}
}

// latest returns the run as it stands, or why it can no longer be followed.
func (f *follower) latest() (*protocol.Run, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.fold.Run(), f.err
}

// read returns nil at the run's end.
func (f *follower) read(ctx context.Context, h *hub.Hub, user protocol.User, stored *protocol.Run) error {
	bell := hub.NewBell()
	events, err := h.Subscribe(ctx, user, "", bell)
	if err != nil {
		return err
	}
	defer events.Close()
	if err := events.Follow(hub.Scope{Conversation: stored.Conversation, Run: stored.ID}, ""); err != nil {
		return err
	}
	for {
		entries, err := events.Read(ctx, nil)
		if err != nil || f.apply(entries) {
			return err
		}
		if len(entries) > 0 {
			continue
		}
		select {
		case <-bell:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// apply reports whether the run has ended.
func (f *follower) apply(entries []*hub.Entry) (ended bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, entry := range entries {
		f.fold.Apply(entry.Event)
		if f.changed.Wake(); entry.Event.Kind == protocol.KindApproval {
			f.urgent.Wake()
		}
	}
	return f.fold.Status().Ended()
}
