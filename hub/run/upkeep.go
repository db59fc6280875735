package run

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/larkpal/larkpal/hub"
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

func (m *Manager) startUpkeep() {
	keeper := &leaseKeeper{Manager: m}
	keeper.steadyUntil.Store(new(time.Time))
	for _, chore := range []hub.Chore{
		{Do: keeper.keep, Timeout: renewTimeout, Failure: "lease not renewed"},
		{Do: keeper.expire, Failure: "runs of dead nodes not ended"},
		{Do: m.checkpoint, Failure: "answers not checkpointed"},
		{Do: m.claimUnclaimed, Failure: "queue not read"},
		{Do: m.forgetDeleted(), Failure: "deleted conversations not read"},
		{Do: m.dirs.sweepScratch, Interval: time.Hour, Failure: "scratch directories not swept"},
	} {
		chore.Interval, chore.Timeout = cmp.Or(chore.Interval, upkeepInterval), cmp.Or(chore.Timeout, storeTimeout)
		m.upkeep.Go(func() { chore.Repeat(m.ctx, m.log) })
	}
}

// checkpoint stores what all running answers have gained, in one write.
func (m *Manager) checkpoint(ctx context.Context) error {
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
		return nil
	}
	if err := m.store.Checkpoint(ctx, m.claimant.Node, checkpoints); err != nil {
		return err
	}
	for i, c := range checkpoints {
		jobs[i].stream.Saved(c.Events[len(c.Events)-1].Seq)
	}
	return nil
}

// claimUnclaimed takes up prompts that a stopped, dead or full node left queued.
func (m *Manager) claimUnclaimed(ctx context.Context) error {
	conversations, err := m.store.Unclaimed(ctx, unclaimedBatch)
	if len(conversations) == 0 {
		return err
	}
	executing := m.executing() // afterwards, so that it has every run that had been taken away by then
	for _, conversation := range conversations {
		if !executing[conversation] { // a run that was taken from this node must have let go before it comes back
			m.claim(conversation)
		}
	}
	return err
}

// executing returns the conversations that have a job on this node.
func (m *Manager) executing() map[string]bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	conversations := make(map[string]bool, len(m.jobs))
	for _, j := range m.jobs {
		conversations[j.Run.Conversation] = true
	}
	return conversations
}

// leaseKeeper keeps this node's runs alive, and ends those of nodes that are not.
type leaseKeeper struct {
	*Manager
	steadyUntil atomic.Pointer[time.Time] // until when others' runs may be ended

	// Only keep uses these.
	reachedSince, reachedAt time.Time
	strays                  map[string]time.Time // since when each has been held, but not executing here
}

func (k *leaseKeeper) keep(ctx context.Context) error {
	began := time.Now()
	if began.Sub(k.reachedAt) > lease/2 {
		k.reachedSince = began
	}
	if err := k.renew(ctx); err != nil {
		k.reachedAt = time.Time{}
		k.steadyUntil.Store(new(time.Time))
		return err
	}
	if k.reachedAt = began; began.Sub(k.reachedSince) >= expireAfter {
		k.steadyUntil.Store(new(began.Add(renewTimeout)))
	}
	return nil
}

// renew also makes up for lost signals: it learns of cancelled and fenced runs.
func (k *leaseKeeper) renew(ctx context.Context) error {
	k.mu.Lock()
	jobs := maps.Clone(k.jobs) // first, so that each of them was claimed before the store is asked
	k.mu.Unlock()
	if len(jobs) == 0 {
		_, err := k.store.Now(ctx) // an idle node writes nothing, but must know that the store is there
		return err
	}
	held, err := k.store.Renew(ctx, k.claimant.Node, lease)
	if err != nil {
		return err
	}
	strays, now := map[string]time.Time{}, time.Now()
	for _, h := range held {
		switch j, since := jobs[h.Run], cmp.Or(k.strays[h.Run], now); {
		case j == nil && now.Sub(since) > lease:
			// Its claim was committed, but the reply never came. On a busy node it may only be late.
			if err := k.store.Disown(ctx, k.claimant.Node, h.Run); err != nil {
				return err
			}
		case j == nil:
			strays[h.Run] = since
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
func (k *leaseKeeper) expire(ctx context.Context) error {
	for time.Now().Before(*k.steadyUntil.Load()) {
		expired, err := k.store.Expire(ctx, lease, outcomeOfLostNode)
		if len(expired) == 0 {
			return err
		}
		for _, e := range expired {
			k.log.Warn("run ended because its node is gone", "run", e.Run.ID, "conversation", e.Run.Conversation, "node", e.Node)
			k.announceEnded(e.User, e.Run)
			k.hub.Signal(e.Node, e.Run.ID) // it may be alive, cut off from the store, and still calling tools
		}
	}
	return nil
}

// forgetDeleted returns the chore that clears this node of conversations deleted on any.
func (m *Manager) forgetDeleted() func(context.Context) error {
	var from time.Time
	return func(ctx context.Context) error {
		now, err := m.store.Now(ctx)
		if err != nil {
			return err
		}
		to := now.Add(-stopGrace - upkeepInterval) // by then their runs have let go
		deleted, err := m.store.Deleted(ctx, from, to)
		if err != nil {
			return err
		}
		for _, conversation := range deleted {
			m.forget(ctx, conversation)
		}
		from = to
		return nil
	}
}
