package redis

import (
	"context"
	_ "embed" // for the scripts
	"time"

	goredis "github.com/redis/go-redis/v9"
)

// countPatience is short, since a request waits and the node can count for itself.
const countPatience = 500 * time.Millisecond

var (
	//go:embed lua/count.lua
	countSource string
	countScript = goredis.NewScript(countSource)
	//go:embed lua/uncount.lua
	uncountSource string
	uncountScript = goredis.NewScript(uncountSource)
)

// Count adds n to a count that all nodes share, or as much as keeps it within most.
// A count lasts for a period from its first use.
func (b *Broker) Count(ctx context.Context, name string, n, most int, period time.Duration) (added, used int, left time.Duration, err error) {
	reply, err := b.runOnCount(ctx, countScript, name, n, most, period.Milliseconds())
	if err != nil {
		return 0, 0, 0, err
	}
	numbers, err := reply.Int64Slice()
	if err != nil {
		return 0, 0, 0, err
	}
	return int(numbers[0]), int(numbers[1]), time.Duration(numbers[2]) * time.Millisecond, nil
}

// Uncount takes one off a count that still lasts.
func (b *Broker) Uncount(ctx context.Context, name string) error {
	_, err := b.runOnCount(ctx, uncountScript, name)
	return err
}

func (b *Broker) runOnCount(ctx context.Context, script *goredis.Script, name string, args ...any) (*goredis.Cmd, error) {
	if b.health.down.Load() {
		return nil, ErrUnavailable
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), countPatience)
	defer cancel()
	reply := script.Run(ctx, b.client, []string{b.names.count(name)}, args...)
	if reply.Err() != nil {
		b.refused(reply.Err())
		b.doubt()
	}
	return reply, reply.Err()
}
