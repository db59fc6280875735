package auth

import (
	"context"
	"sync"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

const (
	// refreshOverlap is how far back each refresh looks again, for writes that were slow to commit.
	refreshOverlap = 30 * time.Second
	// missInterval is the least time between the refreshes that unknown keys cause.
	missInterval = 100 * time.Millisecond
	missTimeout  = 3 * time.Second
)

// Store keeps what every node must know in order to check a credential.
type Store interface {
	Now(ctx context.Context) (time.Time, error)
	// Revoke also revokes the user's API keys.
	Revoke(ctx context.Context, user protocol.User, through time.Time) error
	Revocations(ctx context.Context, since time.Time) (map[protocol.User]time.Time, error)
	KeyStore
}

// ledger is this node's copy of the store's keys and revocations, so that checking a credential needs no query.
type ledger struct {
	store Store

	refreshing sync.Mutex
	refreshed  time.Time // by the store's clock
	began      time.Time // of the last refresh, by this node's clock
	failure    error     // of the last refresh

	mu        sync.RWMutex
	through   map[protocol.User]int64     // Unix milliseconds
	keys      map[string]*protocol.APIKey // by id and by hash
	listeners map[*func()]struct{}
}

// Refresh reads what other nodes have changed. It is first called before any credential is checked.
func (l *ledger) Refresh(ctx context.Context) error {
	l.refreshing.Lock()
	defer l.refreshing.Unlock()
	return l.refreshLocked(ctx)
}

func (l *ledger) refreshLocked(ctx context.Context) (err error) {
	l.began = time.Now()
	defer func() { l.failure = err }()
	now, err := l.store.Now(ctx)
	if err != nil {
		return err
	}
	since := l.refreshed.Add(-refreshOverlap)
	revoked, err := l.store.Revocations(ctx, since)
	if err != nil {
		return err
	}
	keys, err := l.store.ChangedKeys(ctx, since)
	if err != nil {
		return err
	}
	l.refreshed = now
	l.learn(revoked, keys...)
	return nil
}

// findKey returns the key with an id or a hash, or nil. An unknown one may be new on another node,
// so it waits for the next refresh. All who wait share that, so a flood of wrong keys causes few queries.
func (l *ledger) findKey(name string) (*protocol.APIKey, error) {
	if key := l.knownKey(name); key != nil {
		return key, nil
	}
	missed := time.Now()
	l.refreshing.Lock()
	defer l.refreshing.Unlock()
	if l.began.Before(missed) {
		time.Sleep(time.Until(l.began.Add(missInterval)))
		ctx, cancel := context.WithTimeout(context.Background(), missTimeout)
		defer cancel()
		_ = l.refreshLocked(ctx) // kept as l.failure
	}
	return l.knownKey(name), l.failure
}

func (l *ledger) knownKey(name string) *protocol.APIKey {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.keys[name]
}

// learn takes news in any order, since nothing that is revoked comes back.
func (l *ledger) learn(revoked map[protocol.User]time.Time, keys ...protocol.APIKey) {
	anyRevoked := false
	l.mu.Lock()
	for user, through := range revoked {
		if through.UnixMilli() > l.through[user] {
			l.through[user], anyRevoked = through.UnixMilli(), true
		}
	}
	for _, key := range keys {
		if known := l.keys[key.ID]; known == nil || key.Revoked() && !known.Revoked() {
			l.keys[key.ID], l.keys[key.Hash] = &key, &key
			anyRevoked = anyRevoked || known != nil
		}
	}
	l.mu.Unlock()
	if anyRevoked {
		l.announce()
	}
}
