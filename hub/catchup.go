package hub

import (
	"cmp"
	"context"
	"slices"

	"github.com/larkpal/larkpal/protocol"
)

const (
	// maxMissedRuns is how many ended runs one catch-up repeats. Beyond it the reader gets a resync.
	maxMissedRuns = 200
	// maxResuming is how many returning readers use the archive at once. The others wait in order. If
	// thousands shared it, they would all run out of time together, come back, and do so again.
	maxResuming = 32
)

// catchUp brings a reader to a place in the log without using the log, one run
// at a time so that it holds little.
//
// A reader may be cut off after any entry. So every entry but the last carries
// the cursor that the reader came with, less what has been taken back. That would
// start this catch-up again.
type catchUp struct {
	topic    *topic
	scope    filter
	from, to cursor
	open     []*protocol.Run   // as they were at to, oldest first
	heads    map[string]cursor // to, as it reads in each conversation that has an open run

	size int // about the bytes that it keeps alive

	resuming bool   // the reader was here before, so it also needs the runs that have ended since
	replay   bool   // it has from.run exactly up to from.seq
	repeat   string // a run to send even if it ended long ago

	planned bool
	resync  bool
	todo    []string // runs
}

// catchUpLocked returns a catch-up to the head of the log for a new reader.
func (t *topic) catchUpLocked(scope filter) *catchUp {
	c := &catchUp{topic: t, scope: scope, to: t.positionLocked(""), heads: map[string]cursor{}, size: maxBacklog / maxListed}
	c.from = c.to.portable()
	for id, conversation := range t.conversations {
		if len(conversation.open) == 0 || !scope.includes(id) {
			continue
		}
		c.heads[id] = t.positionLocked(id)
		for _, r := range conversation.open {
			if scope.coversRun(id, r.id) {
				run := r.fold.Run()
				c.open, c.size = append(c.open, run), c.size+run.Event(protocol.KindSnapshot).Size()
			}
		}
	}
	slices.SortFunc(c.open, func(a, b *protocol.Run) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.Turn, b.Turn))
	})
	return c
}

// resume says that the reader has been as far as from; if exact, no further.
func (c *catchUp) resume(from cursor, exact bool) {
	c.from, c.resuming, c.replay = from.portable(), true, exact
}

func (c *catchUp) empty() bool { return !c.resuming && c.repeat == "" && len(c.open) == 0 }

// next returns the entries for one more run, perhaps none.
func (c *catchUp) next(ctx context.Context) (entries []*Entry, done bool, err error) {
	if seats := c.topic.hub.resuming; c.resuming {
		select {
		case seats <- struct{}{}:
			defer func() { <-seats }()
		case <-ctx.Done():
			return nil, false, ctx.Err()
		}
	}
	ctx, cancel := context.WithTimeout(ctx, archiveTimeout)
	defer cancel()
	if !c.planned {
		if err := c.plan(ctx); err != nil {
			return nil, false, err
		}
		c.planned = true
	}
	to := c.to
	switch {
	case c.resync:
		c.resync, entries = false, []*Entry{{Event: &protocol.Event{Kind: protocol.KindResync}, cursor: c.from}}
	case len(c.todo) > 0:
		run, err := c.state(ctx, c.todo[0])
		if err != nil {
			return nil, false, err
		}
		if c.todo = c.todo[1:]; run != nil {
			entries = c.tell(ctx, run)
			to.run, to.seq = run.ID, run.Seq
			to = cmp.Or(c.heads[run.Conversation], to)
		}
	}
	if done = len(c.todo) == 0; done && len(entries) > 0 {
		entries[len(entries)-1].cursor = to
	}
	return entries, done, nil
}

// plan lists the runs to tell: the cursor's own, those that ended, and the open ones.
func (c *catchUp) plan(ctx context.Context) error {
	c.resync = c.resuming && c.scope.all
	var own *protocol.Run
	if id := cmp.Or(c.scope.run, c.repeat, c.from.run); id != "" {
		var err error
		if own, err = c.state(ctx, id); err != nil {
			return err
		}
		switch {
		case own == nil && c.scope.run != "":
			return protocol.Errorf(protocol.CodeNotFound, "the conversation has been deleted")
		case own == nil:
			c.resync = true
		case c.scope.coversRun(own.Conversation, id):
			c.todo = []string{id}
		}
	}
	if c.resuming && c.scope.run == "" {
		if err := c.planMissed(ctx, own); err != nil {
			return err
		}
	}
	for _, run := range c.open {
		c.add(run.ID)
	}
	return nil
}

// planMissed lists the runs that a returning reader may have a part of, and that are not open in the log.
func (c *catchUp) planMissed(ctx context.Context, own *protocol.Run) error {
	t := c.topic
	stillOpen, err := t.hub.archive.OpenRuns(ctx, t.user) // first, so that a run that ends meanwhile is in one list or both
	if err != nil {
		return err
	}
	// Either the reader or this log may be the one that is behind.
	earlier := cursor{since: min(c.from.since, c.to.since)}
	ended, err := t.hub.archive.EndedRuns(ctx, t.user, c.scope.only(), earlier.sinceTime(), maxMissedRuns+1)
	if err != nil {
		return err
	}
	if len(ended) > maxMissedRuns {
		ended, c.resync = ended[1:], true
	}
	for _, run := range ended {
		known := run.At.Before(c.from.sinceTime()) ||
			own != nil && run.Conversation == own.Conversation && run.Turn <= own.Turn && uint64(own.Turn-run.Turn) <= c.from.follows
		if c.scope.includes(run.Conversation) && (!known || !t.settleAsPast(run.Run, run.At, c.to.offset)) {
			c.add(run.Run)
		}
	}
	for _, run := range stillOpen {
		if c.scope.includes(run.Conversation) {
			c.add(run.ID)
		}
	}
	return nil
}

func (c *catchUp) add(run string) {
	if !slices.Contains(c.todo, run) {
		c.todo = append(c.todo, run)
	}
}

// state returns a run as the log had it at c.to, or nil if it has been deleted.
func (c *catchUp) state(ctx context.Context, id string) (*protocol.Run, error) {
	if at := slices.IndexFunc(c.open, func(run *protocol.Run) bool { return run.ID == id }); at >= 0 {
		return c.open[at], nil
	}
	run, err := c.topic.hub.archive.Run(ctx, c.topic.user, id)
	switch {
	case protocol.HasCode(err, protocol.CodeNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	case run.Status.Ended() && c.topic.settleAsPast(id, run.EndedAt, c.to.offset):
		return run, nil
	default:
		// This log has yet to tell it, and will do so from the start. The reader may
		// come from a node that was further on, so it must start again too.
		return run.Queued(), nil
	}
}

// tell returns the entries that bring the reader up to the given state of a run.
func (c *catchUp) tell(ctx context.Context, run *protocol.Run) []*Entry {
	events, ok := c.missedEvents(ctx, run)
	if !ok {
		c.topic.hub.metrics.snapshots.Inc()
		events = []*protocol.Event{run.Event(protocol.KindSnapshot)}
	}
	if n := len(events); n > 0 && endsRun(events[n-1]) {
		events = append(events[:n-1], unfold(events[n-1])...)
	}
	if !run.Status.Ended() {
		// The reader may have had its end from a node that was further on. Its cursor must no longer say so.
		c.from.since, c.from.follows = min(c.from.since, c.to.since), 0
	}
	entries := make([]*Entry, len(events))
	for i, e := range events {
		if run.ID == c.from.run {
			c.from.seq = e.Seq
		}
		entries[i] = &Entry{Event: e, cursor: c.from}
	}
	return entries
}

// missedEvents returns exactly the events that the reader lacks, if they can be had.
func (c *catchUp) missedEvents(ctx context.Context, run *protocol.Run) ([]*protocol.Event, bool) {
	if !c.replay || run.ID != c.from.run || run.Seq < c.from.seq {
		return nil, false
	}
	missed := run.Seq - c.from.seq
	if missed == 0 {
		// Whoever follows just this run is waiting for its end.
		return nil, c.scope.run == "" || !run.Status.Ended()
	}
	if missed > ReplayEvents {
		return nil, false
	}
	events := c.topic.hub.replay(ctx, c.topic.user, run.ID, c.from.seq)
	if uint64(len(events)) < missed {
		return nil, false
	}
	return events[:missed], true
}
