package feishu

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/larkpal/larkpal/adapters/feishu/ledger"
	"github.com/larkpal/larkpal/hub"
)

const (
	speakerLease  = 6 * time.Second
	electInterval = 2 * time.Second
	// speakerMargin is how long before its lease ends a speaker falls silent, so that
	// its last calls do not count in the same second as the first of the next.
	speakerMargin = time.Second
	maxGrace      = 2 * time.Second

	// letterSignal tells the speaker that a letter has been stored.
	letterSignal = "feishu-letter"

	maxReaders   = 32
	maxWriters   = 4096
	roundTimeout = 10 * time.Second

	// lookBack is how old a run from elsewhere can be and still be mirrored by a new
	// speaker. commitSlack allows for a change that is stamped before it is committed.
	lookBack    = time.Hour
	commitSlack = 2 * time.Second
	// memory is how long a closed letter or delivery is known.
	memory = 7 * 24 * time.Hour
)

// standForSpeaker keeps the node's lease, or waits for it, and has a term for as long as it holds.
func (b *Bot) standForSpeaker(ctx context.Context) {
	node := b.cfg.Hub.Node()
	var t *term
	elect := func(ctx context.Context) error {
		asked := time.Now()
		speaker, err := b.cfg.Store.ElectSpeaker(ctx, node, speakerLease)
		if err != nil {
			return err
		}
		b.speaker.Store(&speaker)
		left := speakerLease - speakerMargin - time.Since(asked)
		if t != nil && (speaker != node || !t.extend(left)) {
			t.end(0)
			t = nil
		}
		if t == nil && speaker == node {
			t = b.beginTerm(left)
		}
		return nil
	}
	hub.Chore{Do: elect, Interval: electInterval, Timeout: electInterval, Failure: "the Feishu bot has no speaker"}.Repeat(ctx, b.cfg.Log)
	if t != nil {
		t.end(min(b.cfg.Grace, maxGrace))
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), electInterval)
		defer cancel()
		_, _ = b.cfg.Store.ElectSpeaker(last, node, b.cfg.Timing.Second) // or else the lease runs out
	}
}

// term is a stretch of time in which this node is the speaker.
type term struct {
	*Bot
	ctx      context.Context
	cancel   context.CancelFunc
	deadline *time.Timer

	chores           sync.WaitGroup
	readers, writers crew
	deliveryBell     hub.Bell
	mirrored         time.Time // up to when runs have been looked at; only mirror uses it
	lines            lines     // only startWriters uses it
}

func (b *Bot) beginTerm(length time.Duration) *term {
	t := &term{Bot: b, deliveryBell: hub.NewBell(), lines: lines{}}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.deadline = time.AfterFunc(length, t.cancel)
	second := b.cfg.Timing.Second
	for _, chore := range []hub.Chore{
		{Do: t.readLetters, Interval: second, Bell: b.letterBell, Failure: "Feishu messages not read"},
		{Do: t.mirror, Interval: second, Failure: "runs not mirrored to Feishu"},
		{Do: t.startWriters, Interval: second, Bell: t.deliveryBell, Failure: "deliveries to Feishu not started"},
		{Do: func(ctx context.Context) error { return b.cfg.Store.ForgetClosed(ctx, memory) }, Interval: time.Hour, Failure: "old Feishu messages not forgotten"},
	} {
		chore.Timeout = roundTimeout
		t.chores.Go(func() { chore.Repeat(t.ctx, b.cfg.Log) })
	}
	b.cfg.Log.Info("this node speaks for the Feishu bot", "node", b.cfg.Hub.Node())
	return t
}

// extend reports false if the term is over.
func (t *term) extend(by time.Duration) bool { return t.deadline.Reset(by) && t.ctx.Err() == nil }

// end gives the writers a grace period, and then stops and awaits everything.
func (t *term) end(grace time.Duration) {
	const step = 20 * time.Millisecond
	for grace > 0 && len(t.writers.jobs()) > 0 && hub.Sleep(t.ctx, step) {
		grace -= step
	}
	t.deadline.Stop()
	t.cancel()
	t.chores.Wait()
	t.readers.Wait()
	t.writers.Wait()
}

func (t *term) readLetters(ctx context.Context) error {
	busy := t.readers.jobs()
	letters, err := t.cfg.Store.NextLetters(ctx, maxReaders)
	if err != nil {
		return err
	}
	for _, l := range letters {
		if place := l.Place.Key(); !busy[place] && len(busy) < maxReaders {
			busy[place] = true
			t.readers.start(place, func() { t.read(t.ctx, l) }, t.letterBell, t.deliveryBell)
		}
	}
	return nil
}

func (t *term) startWriters(ctx context.Context) error {
	busy := t.writers.jobs()
	open, err := t.cfg.Store.OpenDeliveries(ctx, maxWriters)
	t.lines.prune()
	for _, id := range open {
		if busy[id] {
			continue
		}
		switch d, err := t.cfg.Store.OpenDelivery(ctx, id); {
		case d != nil:
			turn := t.lines.join(t.ctx, d.Place)
			t.writers.start(id, func() { t.deliver(t.ctx, d, turn) })
		case err != nil: // later ones must not get ahead of it
			return err
		}
	}
	return err
}

// mirror makes deliveries of what direct chats should show from elsewhere. One
// query finds it for all users, and the runs themselves know nothing of the bot.
func (t *term) mirror(ctx context.Context) error {
	now, err := t.cfg.Store.Now(ctx)
	if err != nil {
		return err
	}
	if t.mirrored.IsZero() {
		t.mirrored = now.Add(-lookBack)
	}
	sightings, err := t.cfg.Store.Unshown(ctx, t.mirrored.Add(-commitSlack))
	if err != nil {
		return err
	}
	for _, s := range sightings {
		if !t.cfg.Access.admits(s.Seat.Place, s.Seat.Guest) {
			continue
		}
		d := &ledger.Delivery{ID: s.Run, Place: s.Seat.Place, Language: s.Seat.Language, Run: s.Run, Approval: s.Approval, Mirrored: true}
		if s.Approval != "" {
			d.ID = s.Approval
		}
		if err := t.cfg.Store.AddDelivery(ctx, d); err != nil {
			return err
		}
		t.deliveryBell.Wake()
	}
	t.mirrored = now
	return nil
}

// crew is goroutines that each have a named job.
type crew struct {
	sync.WaitGroup
	mu   sync.Mutex
	busy map[string]bool
}

// jobs returns those that are under way. Take them before reading what there is
// to do, or a job that ends in between is done again.
func (c *crew) jobs() map[string]bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	jobs := map[string]bool{}
	maps.Copy(jobs, c.busy)
	return jobs
}

// start does a job, and then rings the bells.
func (c *crew) start(name string, job func(), bells ...hub.Bell) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busy == nil {
		c.busy = map[string]bool{}
	}
	c.busy[name] = true
	c.Go(func() {
		job()
		c.mu.Lock()
		delete(c.busy, name)
		c.mu.Unlock()
		for _, bell := range bells {
			bell.Wake()
		}
	})
}
