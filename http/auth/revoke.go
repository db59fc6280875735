package auth

import (
	"context"
	"maps"
	"slices"
	"time"
)

// Revoke voids all the tokens and API keys that a user has. Other nodes follow at their next Refresh.
func (l *ledger) Revoke(ctx context.Context, id Identity) error {
	if err := id.check(); err != nil {
		return err
	}
	now := time.Now()
	if err := l.store.Revoke(ctx, id.User(), now); err != nil {
		return err
	}
	time.Sleep(time.Until(now.Add(time.Millisecond))) // so that the caller's next token is from a later millisecond
	return l.Refresh(ctx)
}

// Revoked reports whether a caller's credential has been revoked since it was checked.
func (l *ledger) Revoked(c Caller) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if c.Key != "" {
		key := l.keys[c.Key]
		return key == nil || key.Revoked()
	}
	through, ok := l.through[c.User()]
	return ok && c.issued <= through
}

// OnRevocation calls listener after anyone's credentials are revoked, until stop is called.
func (l *ledger) OnRevocation(listener func()) (stop func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listeners[&listener] = struct{}{}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.listeners, &listener)
	}
}

func (l *ledger) announce() {
	l.mu.RLock()
	listeners := slices.Collect(maps.Keys(l.listeners))
	l.mu.RUnlock()
	for _, listener := range listeners {
		(*listener)()
	}
}

// UntilRevoked returns a context that ends when the caller's credential is revoked.
func (l *ledger) UntilRevoked(ctx context.Context, c Caller) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	check := func() {
		if l.Revoked(c) {
			cancel()
		}
	}
	stop := l.OnRevocation(check)
	check()
	return ctx, func() {
		stop()
		cancel()
	}
}
