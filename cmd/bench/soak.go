package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"github.com/prometheus/procfs"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

const (
	soakSamples = 30
	// fillTime is how long logs, replay streams and caches take to reach their lasting size.
	fillTime = 150 * time.Second
	// activityPatience bounds one turn of an activity.
	activityPatience = time.Minute
)

// gauge is something that must stay flat: its median over the last third of the soak may exceed
// that over the middle third by slack, or by a share of itself.
type gauge struct {
	name         string
	slack, share float64
	// fills says that it grows for fillTime.
	fills bool
}

var (
	heapGauge       = gauge{"heap MiB", 1, 0.05, true}
	residentGauge   = gauge{"resident MiB", 4, 0.05, true}
	goroutinesGauge = gauge{"goroutines", 30, 0, false}
	filesGauge      = gauge{"file descriptors", 20, 0, false}
	childrenGauge   = gauge{"child processes", 2, 0, false}
	keysGauge       = gauge{"Redis keys", 10, 0.25, true} // a rate limit's or a run's key lasts a minute or two

	gauges = []gauge{heapGauge, residentGauge, goroutinesGauge, filesGauge, childrenGauge, keysGauge}
)

// sample has the sums over both nodes.
type sample map[gauge]float64

// soak is light traffic of every kind on a cluster of two nodes.
type soak struct {
	*site
	redis *redis.Client
	// traffic is held by each activity during a turn, so that a sample can wait for there to be none.
	traffic sync.RWMutex
	turns   atomic.Int64
}

func benchSoak(ctx context.Context, opts options, out, progress io.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return withSite(ctx, "cluster", func(at *site) error {
		defer stop() // for the second node
		second := at.spec
		second.Workspace, second.LogFile = second.Workspace+"2", second.LogFile+"2"
		_, err := at.startNode(ctx, "second-node", cpuReadNode, second)
		address, unreadable := redis.ParseURL(at.spec.RedisURL)
		if err := cmp.Or(err, unreadable); err != nil {
			return err
		}
		s := &soak{site: at, redis: redis.NewClient(address)}
		defer s.redis.Close()
		samples, err := s.run(ctx, opts.length, progress)
		if err != nil {
			return err
		}
		heaps := stage{trial: trial{scenario: scenario{name: "soak"}, options: opts, server: ours}, deployment: at.deployment}
		if err := heaps.writeHeapProfiles(); err != nil {
			return err
		}
		return judgeSoak(out, samples, opts.length)
	}, (*site).connectFeishu, func(_ *site, spec *Spec) { spec.Brief = true })
}

func (s *soak) run(ctx context.Context, length time.Duration, progress io.Writer) (samples []sample, err error) {
	activities, err := s.activities(ctx)
	if err != nil {
		return nil, err
	}
	var w window
	if w.from, err = readCPU(s.parts); err != nil {
		return nil, err
	}
	all, ctx := errgroup.WithContext(ctx)
	going, stop := context.WithCancel(ctx)
	for _, a := range activities {
		all.Go(func() error { return s.repeat(ctx, going, a) })
	}
	all.Go(func() error {
		defer stop()
		began := time.Now()
		for i := range time.Duration(soakSamples) {
			if err := sleep(ctx, time.Until(began.Add((i+1)*length/soakSamples))); err != nil {
				return err
			}
			taken, err := s.sample(ctx)
			if err != nil {
				return err
			}
			samples = append(samples, taken)
			fmt.Fprintf(progress, "%v: %d turns", time.Since(began).Round(time.Second), s.turns.Load())
			for _, g := range gauges {
				fmt.Fprintf(progress, ", %s %.4g", g.name, taken[g])
			}
			fmt.Fprintln(progress)
		}
		return nil
	})
	if err := all.Wait(); err != nil {
		return nil, err
	}
	w.to, err = readCPU(s.parts)
	used := w.cpuPerToken(1, window{})
	fmt.Fprintf(progress, "servers and load together used %.2f cores\n", (used[cpuTotal]+used[cpuLoad])/float64(w.length().Microseconds()))
	return samples, err
}

// repeat takes turns until going ends, at one node and then the other.
func (s *soak) repeat(ctx, going context.Context, a activity) error {
	for n := 0; going.Err() == nil; n++ {
		s.traffic.RLock()
		turn, cancel := context.WithTimeout(ctx, activityPatience)
		err := a.do(turn, s.at(n), s.at(n+1))
		cancel()
		s.traffic.RUnlock()
		if err != nil {
			return fmt.Errorf("%s, turn %d: %w", a.name, n+1, err)
		}
		s.turns.Add(1)
		_ = sleep(going, a.pause)
	}
	return nil
}

// at returns the admin's client of a node.
func (s *soak) at(n int) *restClient {
	c := *s.restClient
	c.address = s.nodes[n%len(s.nodes)].url
	return &c
}

func (s *soak) sample(ctx context.Context) (sample, error) {
	s.traffic.Lock()
	defer s.traffic.Unlock()
	keys, err := s.redis.DBSize(ctx).Result()
	taken := sample{keysGauge: float64(keys)}
	for _, n := range s.nodes {
		var f Footprint
		err = errors.Join(err, n.call("Footprint", none{}, &f))
		files, uncounted := openFiles(n.pid())
		tree, unread := readProcessTree()
		err = errors.Join(err, uncounted, unread)
		taken[heapGauge] += float64(f.Heap) / (1 << 20)
		taken[residentGauge] += float64(f.Resident) / (1 << 20)
		taken[goroutinesGauge] += float64(f.Goroutines)
		taken[filesGauge] += float64(files)
		taken[childrenGauge] += float64(len(tree.children[n.pid()]))
	}
	return taken, err
}

func openFiles(pid int) (int, error) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	return p.FileDescriptorsLen()
}

func judgeSoak(out io.Writer, samples []sample, length time.Duration) error {
	var verdicts scoreboard
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nmedians, both nodes\tfirst third\tmiddle third\tlast third\t")
	for _, g := range gauges {
		var thirds [3][]float64
		for i, taken := range samples {
			thirds[3*i/len(samples)] = append(thirds[3*i/len(samples)], taken[g])
		}
		middle, last, verdict := median(thirds[1]), median(thirds[2]), "flat"
		if g.fills && length/3 < fillTime {
			verdict = fmt.Sprintf("not judged in under %v", 3*fillTime)
		} else if last > middle+max(g.slack, g.share*middle) {
			verdict = "GROWS"
			verdicts.missed++
		}
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.1f\t%s\n", g.name, median(thirds[0]), middle, last, verdict)
	}
	return errors.Join(table.Flush(), verdicts.conclude(out))
}
