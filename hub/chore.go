package hub

import (
	"context"
	"log/slog"
	"time"
)

// Chore is work that a node repeats, in which a failed round is made good by the next.
type Chore struct {
	Do       func(context.Context) error
	Interval time.Duration
	Bell     Bell          // if set, it brings the next round forward
	Timeout  time.Duration // of one round
	Failure  string        // what the log says when rounds begin to fail
}

// Repeat does a round now and then at each interval, until ctx ends.
func (c Chore) Repeat(ctx context.Context, log *slog.Logger) {
	failing := false
	for ticks := time.Tick(c.Interval); ctx.Err() == nil; {
		round, cancel := context.WithTimeout(ctx, c.Timeout)
		err := c.Do(round)
		cancel()
		if err != nil && !failing && ctx.Err() == nil { // an outage is worth one line
			log.WarnContext(ctx, c.Failure, "error", err)
		}
		failing = err != nil
		select {
		case <-ticks:
		case <-c.Bell:
		case <-ctx.Done():
		}
	}
}

// Sleep waits for d, or less if ctx ends, and reports whether ctx is still going.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
