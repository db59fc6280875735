package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
)

const (
	// bystanders take turns, so that none of them meets a rate limit.
	bystanders     = 16
	bystanderPause = 20 * time.Millisecond
	// maxAttempts bounds what one abuse does, however fast the machine.
	maxAttempts = 1_000_000

	maxBystanderP99 = 100.0  // ms
	maxPeakMemory   = 1024.0 // MiB
)

// ordeal is how a node and its other users fared under an abuse.
type ordeal struct {
	attempts int64
	turns    []float64 // ms, sorted
	peak     float64   // MiB
}

// benchAbuse prints a Markdown table.
func benchAbuse(ctx context.Context, opts options, out, _ io.Writer) error {
	chosen, err := pick(abuses, opts.scenarios, func(a abuse) string { return a.name })
	if err != nil {
		return fmt.Errorf("--scenarios: %w", err)
	}
	var verdicts scoreboard
	fmt.Fprintln(out, "| Abuse | Connections | Attempts | Others' turn: p50 | p99 | Peak memory |\n|---|---|---|---|---|---|")
	for _, a := range chosen {
		o, err := a.inflict(ctx, opts.warmup, 2*opts.duration)
		if err != nil {
			return fmt.Errorf("%s: %w", a.name, err)
		}
		maxP99 := maxBystanderP99
		if a.name == connectionFlood {
			maxP99 = math.Inf(1)
		}
		fmt.Fprintf(out, "| %s | %d | %d | %.1f ms | %s | %s |\n", a.name, a.connections, o.attempts, percentile(o.turns, 50),
			verdicts.within(percentile(o.turns, 99), maxP99, "ms"), verdicts.within(o.peak, maxPeakMemory, "MiB"))
	}
	return verdicts.conclude(out)
}

// inflict runs the abuse against a node of its own, which has the default limits.
func (a abuse) inflict(ctx context.Context, warmup, window time.Duration) (o ordeal, err error) {
	err = withSite(ctx, "sqlite", func(s *site) error {
		people, err := each(1+bystanders, func(int) (person, error) { return s.signIn(ctx, rand.Text()) })
		if err != nil {
			return err
		}
		stop := a.begin(ctx, people[0])
		if err = sleep(ctx, warmup); err == nil {
			o.turns, err = standBy(ctx, people[1:], window)
		}
		o.attempts = stop()
		var unread error
		o.peak, unread = peakMemory(s.runNode.pid())
		return cmp.Or(err, unread)
	}, func(_ *site, spec *Spec) { spec.RateLimits = "api=100" }) // the default, which turns them all on
	return o, err
}

// begin has each connection repeat its attempt until stop, which returns how many were made.
func (a abuse) begin(ctx context.Context, abuser person) (stop func() int64) {
	ctx, cancel := context.WithCancel(ctx)
	var attempts atomic.Int64
	var connections sync.WaitGroup
	attempt := a.prepare(abuser)
	for range a.connections {
		connections.Go(func() {
			for ctx.Err() == nil && attempts.Load() < maxAttempts {
				ctx, hangUp := context.WithCancel(ctx)
				attempt(ctx, &attempts)
				hangUp()
			}
		})
	}
	return func() int64 {
		cancel()
		connections.Wait()
		return attempts.Load()
	}
}

// standBy times short turns, each on a new connection, and fails unless all are answered.
func standBy(ctx context.Context, people []person, window time.Duration) (turns []float64, err error) {
	for end := time.Now().Add(window); err == nil && (turns == nil || time.Now().Before(end)); {
		say, _ := byRequest(person.overGateway)(people[len(turns)%len(people)], ctx)
		began := time.Now()
		err = say.want(ctx, "", shortTurn)
		turns = append(turns, float64(time.Since(began))/float64(time.Millisecond))
		err = cmp.Or(err, sleep(ctx, bystanderPause))
	}
	slices.Sort(turns)
	return turns, err
}

// peakMemory returns the most MiB that a process has had resident.
func peakMemory(pid int) (float64, error) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	status, err := p.NewStatus()
	return float64(status.VmHWM) / (1 << 20), err
}
