package main

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
)

// client speaks a server's protocol to one node.
type client interface {
	signIn(ctx context.Context, user string) (token string, err error)
	// prompt starts an answer, and returns once the node has accepted it.
	prompt(ctx context.Context, token, text string) error
	// openSocket and openEvents return once the user's events will reach the
	// feed, which lasts as long as ctx.
	openSocket(ctx context.Context, token string) (feed, error)
	openEvents(ctx context.Context, token string) (feed, error)
}

// opener chooses a transport.
type opener func(c client, ctx context.Context, token string) (feed, error)

// feed waits for a connection's next message, and applies it to a transcript or answers it.
type feed func(*transcript) error

// audience owns a trial's readers. They go on after their answer ends, so that
// stray text is noticed too.
type audience struct {
	open opener
	fail context.CancelCauseFunc // ends the trial

	running sync.WaitGroup
	endings chan struct{} // a reader sends once, when its answer has ended
}

// join connects a reader that lasts as long as ctx. Its transcript may be read
// once it has sent its ending.
func (a *audience) join(ctx context.Context, c client, token string, want *expectation) (*transcript, error) {
	next, err := a.open(c, ctx, token)
	if err != nil {
		return nil, fmt.Errorf("connect: %w", err)
	}
	t := newTranscript(want)
	a.running.Go(func() { a.fail(fmt.Errorf("reader: %w", a.follow(ctx, next, t))) })
	return t, nil
}

// follow reads until something is wrong or the connection closes.
func (a *audience) follow(ctx context.Context, next feed, t *transcript) error {
	for !t.ended {
		if err := next(t); err != nil {
			return err
		}
	}
	select {
	case a.endings <- struct{}{}:
	case <-ctx.Done():
	}
	for {
		if err := next(t); err != nil {
			return err
		}
	}
}

// awaitEndings waits until n readers have their whole answer.
func (a *audience) awaitEndings(ctx context.Context, n int) error {
	for range n {
		select {
		case <-a.endings:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// setupConcurrency bounds the requests in flight while a trial is set up.
const setupConcurrency = 16

// each returns f(0) to f(n-1), computed a few at a time. It stops at an error.
func each[T any](n int, f func(i int) (T, error)) ([]T, error) {
	results := make([]T, n)
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(setupConcurrency)
	for i := 0; i < n && failed.Err() == nil; i++ {
		group.Go(func() (err error) {
			results[i], err = f(i)
			return err
		})
	}
	return results, group.Wait()
}
