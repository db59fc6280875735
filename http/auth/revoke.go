package auth

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// revocationOverlap is how far back each refresh looks again, for writes that were slow to commit.
const revocationOverlap = 30 * time.Second

// RevocationStore keeps revocations where every node can find them.
type RevocationStore interface {
	Now(ctx context.Context) (time.Time, error)
	Revoke(ctx context.Context, user protocol.User, through time.Time) error
	Revocations(ctx context.Context, since time.Time) (map[protocol.User]time.Time, error)
}

// revocations is this node's copy of the store's, so that checking a token needs no query.
type revocations struct {
	store     RevocationStore
	refreshed time.Time // by the store's clock; only Refresh uses it

	mu        sync.RWMutex
	through   map[protocol.User]int64 // Unix milliseconds
	listeners map[*func()]struct{}
}

// Revoke voids all the tokens that a user has. Other nodes follow at their next Refresh.
func (r *revocations) Revoke(ctx context.Context, id Identity) error {
	if err := id.check(); err != nil {
		return err
	}
	now := time.Now()
	if err := r.store.Revoke(ctx, id.User(), now); err != nil {
		return err
	}
	r.learn(map[protocol.User]time.Time{id.User(): now})
	time.Sleep(time.Until(now.Add(time.Millisecond))) // so that the caller's next token is from a later millisecond
	return nil
}

// Refresh reads the revocations made on other nodes. One goroutine calls it,
// first before any token is checked.
func (r *revocations) Refresh(ctx context.Context) error {
	now, err := r.store.Now(ctx)
	if err != nil {
		return err
	}
	revoked, err := r.store.Revocations(ctx, r.refreshed.Add(-revocationOverlap))
	if err == nil {
		r.refreshed = now
		r.learn(revoked)
	}
	return err
}

func (r *revocations) learn(revoked map[protocol.User]time.Time) {
	var listeners []*func()
	r.mu.Lock()
	for user, through := range revoked {
		if through.UnixMilli() <= r.through[user] {
			continue
		}
		if r.through[user] = through.UnixMilli(); listeners == nil {
			listeners = slices.Collect(maps.Keys(r.listeners))
		}
	}
	r.mu.Unlock()
	for _, listener := range listeners {
		(*listener)()
	}
}

// Revoked reports whether a caller's token has been revoked since it was checked.
func (r *revocations) Revoked(c Caller) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	through, ok := r.through[c.User()]
	return ok && c.issued <= through
}

// OnRevocation calls listener after anyone's tokens are revoked, until stop is called.
func (r *revocations) OnRevocation(listener func()) (stop func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listeners[&listener] = struct{}{}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.listeners, &listener)
	}
}

// UntilRevoked returns a context that ends when the caller's token is revoked.
func (r *revocations) UntilRevoked(ctx context.Context, c Caller) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	check := func() {
		if r.Revoked(c) {
			cancel()
		}
	}
	stop := r.OnRevocation(check)
	check()
	return ctx, func() {
		stop()
		cancel()
	}
}
