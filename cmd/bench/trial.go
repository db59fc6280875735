package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"
)

const (
	// tail keeps the tokens coming after the window, so that no answer ends in it.
	tail = 200 * time.Millisecond
	// patience is how long a trial may take beyond its planned waits.
	patience = time.Minute
)

// trial is one scenario on one server, once.
type trial struct {
	scenario scenario
	options  options
	server   server
	round    int
}

func (t trial) name() string { return fmt.Sprintf("%s.%s.%d", t.scenario.name, t.server.name, t.round) }

// stage is a trial under way.
type stage struct {
	trial
	deployment
	audience
}

// perform calls measure with fresh servers, and leaves nothing of them behind.
// The context that it passes ends early if a reader fails.
func (t trial) perform(ctx context.Context, load Workload, measure func(context.Context, *stage) (figures, error)) (figures, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*(t.options.warmup+t.options.duration)+patience, errors.New("timed out"))
	defer cancel()
	ctx, fail := context.WithCancelCause(ctx)
	s := &stage{trial: t, audience: audience{open: t.scenario.open, fail: fail, endings: make(chan struct{})}}
	if t.options.heapProfiles != "" {
		s.env = []string{"GODEBUG=memprofilerate=4096"} // the default is too coarse to show what a connection holds
	}

	var measured figures
	err := s.start(ctx, t.scenario.topology, Spec{Program: t.server.program, Batch: t.server.batch, Workload: load, Readers: t.scenario.readers})
	if err == nil {
		measured, err = measure(ctx, s)
	}
	err = cmp.Or(context.Cause(ctx), err)
	fail(nil)
	s.running.Wait()
	return measured, errors.Join(err, s.close())
}

func userName(user int) string { return "user_" + strconv.Itoa(user) }

// joinIdle signs a user in and connects a reader that must get no text.
func (s *stage) joinIdle(ctx context.Context, n node, user int) (*transcript, error) {
	token, err := n.signIn(ctx, userName(user))
	if err != nil {
		return nil, err
	}
	return s.join(ctx, n, token, expect(nil))
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
