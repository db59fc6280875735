package hub

import (
	"context"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

const (
	repairWorkers = 4
	repairQueue   = 4096 // topics; when it is full, the next sweep asks again

	// The limits on one request to each. The archive is the broker's fallback,
	// so the broker gets less patience.
	brokerTimeout  = time.Second
	archiveTimeout = 10 * time.Second
)

// load fills a new topic with its user's open runs. Events that arrive
// meanwhile are held, and follow on.
func (t *topic) load(ctx context.Context, watching <-chan struct{}) error {
	ctx, cancel := context.WithTimeout(ctx, archiveTimeout)
	defer cancel()
	select {
	case <-watching:
	case <-time.After(brokerTimeout):
	}
	now, err := t.hub.archive.Now(ctx)
	if err != nil {
		return err
	}
	t.mu.Lock()
	t.horizon, t.synced = now, now.Add(-commitSlack)
	t.mu.Unlock()
	open, err := t.hub.archive.OpenRuns(ctx, t.user)
	if err != nil {
		return err
	}
	var w wakeups
	for _, run := range open {
		t.ingest(&w, t.hub.advance(ctx, t.user, run).Event(protocol.KindSnapshot))
	}
	return nil
}

// advance brings a stored run as near to the present as this node can.
func (h *Hub) advance(ctx context.Context, user protocol.User, stored *protocol.Run) *protocol.Run {
	if s := h.stream(stored.ID); s != nil {
		return s.State()
	}
	if stored.Status != protocol.StatusRunning {
		return stored
	}
	fold := protocol.NewFold(stored)
	for _, e := range h.replay(ctx, user, stored.ID, stored.Seq) {
		fold.Apply(e)
	}
	return fold.Run()
}

// replay returns the unbroken series of a run's events that the broker has after a number.
func (h *Hub) replay(ctx context.Context, user protocol.User, run string, after uint64) []*protocol.Event {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	events, err := h.broker.Replay(ctx, user, run, after)
	if err != nil {
		h.log.Debug("no replay from the broker", "run", run, "error", err)
		return nil
	}
	for i, e := range events {
		if e.Seq != after+uint64(i)+1 {
			return events[:i]
		}
	}
	return events
}

// repairLocked has a worker look for the events of r that have not arrived.
func (t *topic) repairLocked(r *runState) {
	if r.waiting || r.ended() {
		return
	}
	if len(t.repairs) == 0 {
		select {
		case t.hub.repairs <- t:
		default:
			return
		}
	}
	r.waiting, t.repairs = true, append(t.repairs, r)
}

func (h *Hub) repairTopics() {
	for {
		select {
		case t := <-h.repairs:
			t.repairAll(h.ctx)
		case <-h.ctx.Done():
			return
		}
	}
}

// repairAll works through the topic's repairs in order, which keeps turns in order.
func (t *topic) repairAll(ctx context.Context) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.repairs) > 0 {
		r := t.repairs[0]
		r.waiting = false // a request from now on needs a fresh look
		t.mu.Unlock()
		if err := t.repair(ctx, r); err != nil && ctx.Err() == nil {
			t.hub.log.Debug("run not repaired yet", "run", r.id, "error", err)
		}
		t.mu.Lock()
		t.repairs = t.repairs[1:]
	}
	t.repairs = nil
}

// repair fetches what r lacks: the events themselves if the broker has them,
// and otherwise a snapshot.
func (t *topic) repair(ctx context.Context, r *runState) error {
	t.mu.Lock()
	seq, done := r.seq, r.ended() || len(r.held) > 0 && t.blockerLocked(r.held[0]) != nil
	t.mu.Unlock()
	if done {
		return nil
	}
	if s := t.hub.stream(r.id); s != nil {
		t.mend(r, s.State().Event(protocol.KindSnapshot))
		return nil
	}
	if events := t.hub.replay(ctx, t.user, r.id, seq); len(events) > 0 && t.mend(r, events...) {
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, archiveTimeout)
	defer cancel()
	stored, err := t.hub.archive.Run(ctx, t.user, r.id)
	if protocol.HasCode(err, protocol.CodeNotFound) {
		var w wakeups
		t.mu.Lock()
		t.vanishLocked(&w, r)
		t.mu.Unlock()
		w.wake()
		return nil
	}
	if err != nil {
		return err
	}
	t.mend(r, bridge(seq, t.hub.advance(ctx, t.user, stored)))
	return nil
}

// bridge returns one event that takes a run from seq to the given state. A start
// or an end is stored just before it is published, so that is often all it takes.
func bridge(seq uint64, to *protocol.Run) *protocol.Event {
	switch {
	case to.Seq == seq+1 && to.Status.Ended():
		return to.Event(protocol.KindEnd)
	case to.Seq == 1:
		return to.Event(protocol.KindStart)
	default:
		return to.Event(protocol.KindSnapshot)
	}
}

// mend offers fetched events and reports whether the run is now up to date.
func (t *topic) mend(r *runState, events ...*protocol.Event) bool {
	var w wakeups
	defer w.wake()
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.log.head()
	for _, e := range events {
		t.offerLocked(&w, r, e)
	}
	if t.log.head() != before {
		t.hub.metrics.repairs.Inc()
		r.quiet = 0
	}
	return !r.behind()
}
