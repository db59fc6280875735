package rest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// Rank says which calls go first when Feishu's limits make them wait.
type Rank int

// The ranks, from first to last.
const (
	Final    Rank = iota // the end of an answer, and whatever a person waits for
	Opening              // the card of an answer that has begun
	Progress             // text that a later call would bring as well
	ranks
)

// ErrOvertaken says that a call was given up while it waited for its turn.
var ErrOvertaken = errors.New("the call was overtaken")

// gate is a number of permits, each of which rests after its call has been
// answered. So however a network bunches calls up, Feishu cannot count more than
// that number within one rest, which a token bucket would not promise.
type gate struct {
	rest time.Duration

	mu      sync.Mutex
	free    int
	waiting [ranks][]chan struct{}
	paused  time.Time // until when Feishu wants no calls
}

// enter waits for a permit, which leave gives back. hurry ends the wait with [ErrOvertaken].
func (g *gate) enter(ctx context.Context, rank Rank, hurry <-chan struct{}) (err error) {
	turn := make(chan struct{})
	g.mu.Lock()
	g.waiting[rank] = append(g.waiting[rank], turn)
	g.admitLocked()
	g.mu.Unlock()
	select {
	case <-turn:
		return nil
	case <-hurry:
		err = ErrOvertaken
	case <-ctx.Done():
		err = ctx.Err()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if at := slices.Index(g.waiting[rank], turn); at >= 0 {
		g.waiting[rank] = slices.Delete(g.waiting[rank], at, at+1)
	} else {
		g.free++
		g.admitLocked()
	}
	return err
}

func (g *gate) leave() { g.admitAfter(g.rest, 1) }

// pause lets nobody in for a while.
func (g *gate) pause(d time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if until := time.Now().Add(d); until.After(g.paused) {
		g.paused = until
		g.admitAfter(d, 0)
	}
}

func (g *gate) admitAfter(d time.Duration, permits int) {
	time.AfterFunc(d, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.free += permits
		g.admitLocked()
	})
}

func (g *gate) admitLocked() {
	if time.Now().Before(g.paused) {
		return
	}
	for rank := range g.waiting {
		for line := &g.waiting[rank]; g.free > 0 && len(*line) > 0; *line = (*line)[1:] {
			g.free--
			close((*line)[0])
		}
	}
}

// chatGates has a gate of one permit for each chat that is being sent to.
type chatGates struct {
	rest time.Duration

	mu    sync.Mutex
	gates map[string]*chatGate
}

type chatGate struct {
	gate
	users int // guarded by chatGates.mu
}

// pass calls send in the chat's turn.
func (c *chatGates) pass(ctx context.Context, chat string, rank Rank, send func() error) error {
	c.mu.Lock()
	g := c.gates[chat]
	if g == nil {
		g = &chatGate{gate: gate{rest: c.rest, free: 1}}
		c.gates[chat] = g
	}
	g.users++
	c.mu.Unlock()
	defer func() {
		time.AfterFunc(c.rest, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			if g.users--; g.users == 0 {
				delete(c.gates, chat)
			}
		})
	}()
	if err := g.enter(ctx, rank, nil); err != nil {
		return err
	}
	defer g.leave()
	return send()
}
