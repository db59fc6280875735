package hub

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// laneShare is how many streams a lane takes before the next one is used. Long
// bursts of writes cost less than short ones, as long as they fit well within a tick.
const laneShare = 256

// flushGroup is how many streams are flushed before their subscribers are woken:
// few enough that the events are still in the processor's cache when they are written.
const flushGroup = 8

// lane is the ticker that a share of the node's streams have in common. It
// flushes those that have waited longest first. There is one for each core, and
// they tick in turn across the flush interval. One with nothing to flush does not tick.
type lane struct {
	hub   *Hub
	phase time.Time // one of its ticks
	busy  chan struct{}
	open  atomic.Int64 // streams

	mu      sync.Mutex
	waiting []*Stream // each at most once
	ticking bool
}

func (h *Hub) startLanes(count int) {
	start := time.Now()
	for i := range count {
		l := &lane{hub: h, phase: start.Add(-h.interval * time.Duration(i) / time.Duration(count)), busy: make(chan struct{}, 1)}
		h.lanes = append(h.lanes, l)
		h.workers.Go(l.run)
	}
}

// joinLane returns the first lane with room, or else the emptiest. It is nil if deltas are not merged.
func (h *Hub) joinLane() *lane {
	var chosen *lane
	for _, l := range h.lanes {
		if chosen == nil || chosen.open.Load() >= laneShare && l.open.Load() < chosen.open.Load() {
			chosen = l
		}
	}
	if chosen != nil {
		chosen.open.Add(1)
	}
	return chosen
}

func (l *lane) add(s *Stream) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = append(l.waiting, s)
	if !l.ticking {
		l.ticking = true
		l.busy <- struct{}{} // run has taken the last one, or ticking would still be set
	}
}

func (l *lane) run() {
	h := l.hub
	var (
		streams []*Stream
		w       wakeups
		due     time.Time
	)
	timer := time.NewTimer(0)
	timer.Stop()
	schedule := func() {
		now := time.Now()
		wait := h.interval - now.Sub(l.phase)%h.interval
		due = now.Add(wait)
		timer.Reset(wait)
	}
	for {
		select {
		case <-h.ctx.Done():
			timer.Stop()
			return
		case <-l.busy:
			schedule()
		case <-timer.C:
			l.mu.Lock()
			streams, l.waiting = l.waiting, streams[:0]
			l.ticking = len(streams) > 0
			l.mu.Unlock()
			if len(streams) == 0 {
				continue
			}
			was := due
			schedule() // now, so that a flush that overruns the interval is followed at once
			for group := range slices.Chunk(streams, flushGroup) {
				for _, s := range group {
					s.tick(&w)
				}
				w.wake()
			}
			h.broker.Flush()
			clear(streams)
			h.metrics.flushLag.Observe(time.Since(was).Seconds())
		}
	}
}
