package redis

import (
	"context"
	_ "embed" // for the script
	"fmt"
	"maps"
	"sync"

	goredis "github.com/redis/go-redis/v9"
)

var (
	//go:embed lua/agree.lua
	agreeSource string
	agreeScript = goredis.NewScript(agreeSource)
)

// claims are the values that this node holds, by name.
type claims struct {
	mu     sync.Mutex
	values map[string]claim
}

type claim struct {
	value    string
	disputed bool // and logged as such
}

// Agree returns the value that the other live nodes hold under a name. If that
// is the given one, or there is none, this node holds it too for as long as it lives.
//
// If Redis is away the error wraps [ErrUnavailable], and the value is offered
// when it returns. A disagreement that comes to light only then is logged.
func (b *Broker) Agree(ctx context.Context, name, value string) (string, error) {
	agreed, err := "", ErrUnavailable
	if !b.health.down.Load() {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if agreed, err = b.offer(ctx, name, value); err != nil && isTransient(err) {
			err = fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
	}
	if err != nil || agreed == value {
		b.claims.mu.Lock()
		defer b.claims.mu.Unlock()
		b.claims.values[name] = claim{value: value}
	}
	return agreed, err
}

func (b *Broker) offer(ctx context.Context, name, value string) (string, error) {
	keys := []string{b.names.nodes(), b.names.claims(name)}
	return agreeScript.Run(ctx, b.client, keys, b.id, nodeLife.Seconds(), value).Text()
}

func (b *Broker) renewClaims(ctx context.Context) error {
	b.claims.mu.Lock()
	held := maps.Clone(b.claims.values)
	b.claims.mu.Unlock()
	for name, c := range held {
		agreed, err := b.offer(ctx, name, c.value)
		if err != nil {
			return err
		}
		if agreed != c.value && !c.disputed {
			b.log.Error("other nodes with this Redis prefix hold a different value", "name", name)
		}
		b.claims.mu.Lock()
		if b.claims.values[name] == c {
			b.claims.values[name] = claim{value: c.value, disputed: agreed != c.value}
		}
		b.claims.mu.Unlock()
	}
	return nil
}
