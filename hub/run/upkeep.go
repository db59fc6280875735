package run

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

const (
	upkeepInterval = time.Second

	// lease is how long a silent node keeps its runs. With one upkeepInterval for
	// another node to notice, that leaves three of the promised ten seconds to end them.
	lease = 6 * time.Second
	// renewTimeout leaves time for a second attempt within the lease.
	renewTimeout = 2 * time.Second
	// expireAfter is how long a node must have been reaching the store before it
	// ends others' runs. After an outage every lease has lapsed, and the living
	// need that long to renew theirs.
	expireAfter = 4 * time.Second

	unclaimedBatch = 256
)

var outcomeOfLostNode = protocol.Outcome{
	Reason: protocol.FinishError,
	Error:  protocol.Errorf(protocol.CodeUnavailable, "the server that was writing this answer went away"),
}

// every does a chore now and then at each interval, until the manager stops.
func (m *Manager) every(interval time.Duration, chore func()) {
	m.upkeep.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			chore()
			select {
			case <-ticker.C:
			case <-m.ctx.Done():
				return
			}
		}
	})
}

// warn logs a failure that a later chore will make good.
func (m *Manager) warn(err error, message string) {
	if err != nil && m.ctx.Err() == nil {
		m.log.Warn(message, "error", err)
	}
}

// checkpoint stores what all running answers have gained, in one write.
func (m *Manager) checkpoint() {
	m.mu.Lock()
	jobs := slices.DeleteFunc(slices.Collect(maps.Values(m.jobs)), func(j *job) bool { return j.stream == nil })
	m.mu.Unlock()

	var checkpoints []Checkpoint
	jobs = slices.DeleteFunc(jobs, func(j *job) bool {
		events := j.stream.Unsaved()
		if len(events) > 0 {
			checkpoints = append(checkpoints, Checkpoint{j.Run.ID, events})
		}
		return len(events) == 0
	})
	if len(checkpoints) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(m.ctx, storeTimeout)
	defer cancel()
	if err := m.store.Checkpoint(ctx, m.claimant.Node, checkpoints); err != nil {
		m.warn(err, "answers not checkpointed")
		return
	}
	for i, c := range checkpoints {
		jobs[i].stream.Saved(c.Events[len(c.Events)-1].Seq)
	}
}

// claimUnclaimed takes up prompts that a stopped, dead or full node left queued.
func (m *Manager) claimUnclaimed() {
	ctx, cancel := context.WithTimeout(m.ctx, storeTimeout)
	defer cancel()
	conversations, err := m.store.Unclaimed(ctx, unclaimedBatch)
	m.warn(err, "queue not read")
	for _, conversation := range conversations {
		m.claim(conversation)
	}
}

// leaseKeeper keeps this node's runs alive, and ends those of nodes that are not.
type leaseKeeper struct {
	*Manager
	steadyUntil atomic.Pointer[time.Time] // until when others' runs may be ended

	// Only tick uses these.
	reachedSince, reachedAt time.Time
	strays                  map[string]bool // held at the last renewal, but not executing here
}

func (k *leaseKeeper) tick() {
	began := time.Now()
	if began.Sub(k.reachedAt) > lease/2 {
		k.reachedSince = began
	}
	err := k.renew()
	if err != nil {
		k.reachedAt = time.Time{}
		k.steadyUntil.Store(new(time.Time))
		k.warn(err, "lease not renewed")
		return
	}
	if k.reachedAt = began; began.Sub(k.reachedSince) >= expireAfter {
		k.steadyUntil.Store(new(began.Add(renewTimeout)))
	}
}

// renew also makes up for lost signals: it learns of cancelled and fenced runs.
func (k *leaseKeeper) renew() error {
	k.mu.Lock()
	jobs := maps.Clone(k.jobs) // first, so that each of them was claimed before the store is asked
	k.mu.Unlock()
	ctx, cancel := context.WithTimeout(k.ctx, renewTimeout)
	defer cancel()
	if len(jobs) == 0 {
		_, err := k.store.Now(ctx) // an idle node writes nothing, but must know that the store is there
		return err
	}
	held, err := k.store.Renew(ctx, k.claimant.Node, lease)
	if err != nil {
		return err
	}
	strays := map[string]bool{}
	for _, h := range held {
		switch j := jobs[h.Run]; {
		case j == nil && k.strays[h.Run]:
			// Its claim was committed, but the reply never came.
			k.warn(k.store.Disown(ctx, k.claimant.Node, h.Run), "stray run not given up")
		case j == nil:
			strays[h.Run] = true
		case h.Cancelled:
			j.cancel(errCancelled)
		}
		delete(jobs, h.Run)
	}
	for _, j := range jobs {
		j.cancel(ErrFenced)
	}
	k.strays = strays
	return nil
}

// expire is a chore of its own, since a dead node with many runs takes a while.
func (k *leaseKeeper) expire() {
	for time.Now().Before(*k.steadyUntil.Load()) {
		ctx, cancel := context.WithTimeout(k.ctx, storeTimeout)
		expired, err := k.store.Expire(ctx, lease, outcomeOfLostNode)
		cancel()
		if k.warn(err, "runs of dead nodes not ended"); len(expired) == 0 {
			return
		}
		for _, e := range expired {
			k.log.Warn("run ended because its node is gone", "run", e.Run.ID, "conversation", e.Run.Conversation, "node", e.Node)
			k.announceEnded(e.User, e.Run)
			k.hub.Signal(e.Node, e.Run.ID) // it may be alive, cut off from the store, and still calling tools
		}
	}
}

// forgetDeleted returns the chore that clears this node of conversations deleted on any.
func (m *Manager) forgetDeleted() func() {
	var from time.Time
	return func() {
		ctx, cancel := context.WithTimeout(m.ctx, storeTimeout)
		defer cancel()
		now, err := m.store.Now(ctx)
		if err != nil {
			return
		}
		to := now.Add(-stopGrace - upkeepInterval) // by then their runs have let go
		deleted, err := m.store.Deleted(ctx, from, to)
		if err != nil {
			return
		}
		for _, conversation := range deleted {
			m.forget(ctx, conversation)
		}
		from = to
	}
}
