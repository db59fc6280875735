package hub

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// maxHeld bounds a run's early events. Beyond it they are dropped, to be repaired.
const maxHeld = 1024

// topic is all that this node holds for one connected user.
type topic struct {
	hub  *Hub
	user protocol.User

	// Guarded by hub.mu.
	loading   *loading // nil once the open runs are known
	holders   int
	idleSince time.Time

	mu            sync.Mutex
	log           log
	subs          []*Subscription
	runs          map[string]*runState
	conversations map[string]*conversationState
	repairs       []*runState // in order; while it is not empty a worker has, or will get, this topic
	presence      presenceState

	// By the archive's clock, every run that ended before synced is past: its end
	// was logged, or it ended before this topic began. Of the runs that ended at
	// horizon or later, those that are past are still in runs.
	synced, horizon time.Time
}

// loading is the outcome of a topic's first look at the archive.
type loading struct {
	done chan struct{}
	err  error
}

// runState is a run as far as the log has told it.
type runState struct {
	id           string
	conversation string
	turn         int64
	follows      uint64         // how many turns just before it the log has also told
	fold         *protocol.Fold // nil until its first event is logged, and after its last
	seq          uint64         // of its last entry

	endedAt   time.Time // when its end was logged
	endOffset uint64    // the offset just after that

	held    []*protocol.Event // events that came before their turn, by number
	stored  protocol.Status   // what the archive last said, if anything
	quiet   int               // sweeps since a live event
	waiting bool              // it is in topic.repairs
}

func (r *runState) ended() bool { return !r.endedAt.IsZero() }

// behind reports whether the run is known to have events that are not logged.
func (r *runState) behind() bool {
	switch {
	case r.ended():
		return false
	case r.fold == nil || len(r.held) > 0:
		return true
	default:
		return r.stored != "" && r.stored != protocol.StatusQueued && r.stored != r.fold.Status()
	}
}

type conversationState struct {
	open []*runState // by turn
	last *runState   // the highest turn
}

// wakeups are subscribers that have something new. They are woken once no lock is held.
type wakeups []Waker

func (w *wakeups) wake() {
	for _, s := range *w {
		s.Wake()
	}
	clear(*w)
	*w = (*w)[:0]
}

// ingest takes events from any source, in any order, any number of times.
func (t *topic) ingest(w *wakeups, events ...*protocol.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range events {
		if e.Run != "" {
			r := t.runLocked(e.Run)
			r.quiet = 0
			t.offerLocked(w, r, e)
			continue
		}
		if c := t.conversations[e.Conversation]; c != nil && e.Kind == protocol.KindDeleted {
			for len(c.open) > 0 {
				t.vanishLocked(w, c.open[0])
			}
		}
		t.appendLocked(w, e)
	}
}

func (t *topic) runLocked(id string) *runState {
	r := t.runs[id]
	if r == nil {
		if t.runs == nil {
			t.runs, t.conversations = map[string]*runState{}, map[string]*conversationState{}
		}
		r = &runState{id: id}
		t.runs[id] = r
	}
	return r
}

// offerLocked logs e if its turn has come, and otherwise holds it.
func (t *topic) offerLocked(w *wakeups, r *runState, e *protocol.Event) {
	if len(r.held) == 0 && t.acceptLocked(w, r, e) {
		return
	}
	if len(r.held) >= maxHeld {
		r.held = nil
	}
	at, _ := slices.BinarySearchFunc(r.held, e.Seq, func(held *protocol.Event, seq uint64) int { return cmp.Compare(held.Seq, seq) })
	if e.Kind == protocol.KindSnapshot {
		r.held, at = r.held[at:], 0 // it includes all that is below it
	}
	r.held = slices.Insert(r.held, at, e)
	t.releaseLocked(w, r)
	if len(r.held) == 1 && r.held[0] == e {
		t.repairLocked(cmp.Or(t.blockerLocked(e), r))
	}
}

// releaseLocked logs the held events whose turn has come.
func (t *topic) releaseLocked(w *wakeups, r *runState) {
	held := r.held
	r.held = nil
	for len(held) > 0 && t.acceptLocked(w, r, held[0]) {
		held = held[1:]
	}
	if len(held) > 0 {
		r.held = held
	}
}

// acceptLocked logs e, or drops it as old news. It reports false if e is early.
func (t *topic) acceptLocked(w *wakeups, r *runState, e *protocol.Event) bool {
	switch {
	case r.ended(), r.fold != nil && e.Seq <= r.seq:
		return true
	case e.State == nil && (r.fold == nil || e.Seq != r.seq+1):
		return false
	case r.fold == nil:
		t.admitLocked(r, e.State)
		if e.Kind != protocol.KindSnapshot || e.Seq == 0 {
			t.appendLocked(w, e.State.Event(protocol.KindPrompt))
		}
		if e.Seq == 0 {
			return true
		}
	}
	if t.blockerLocked(e) != nil {
		return false
	}
	if endsRun(e) {
		t.endLocked(w, r, e)
		return true
	}
	r.fold.Apply(e)
	r.seq = e.Seq
	t.appendLocked(w, e)
	return true
}

// admitLocked enters a run as queued.
func (t *topic) admitLocked(r *runState, run *protocol.Run) {
	r.conversation, r.turn, r.fold = run.Conversation, run.Turn, protocol.NewFold(run.Queued())
	c := t.conversations[r.conversation]
	if c == nil {
		c = &conversationState{last: r}
		t.conversations[r.conversation] = c
	}
	if c.last.turn == r.turn-1 {
		r.follows = c.last.follows + 1
	}
	if c.last.turn < r.turn {
		c.last = r
	}
	c.open = append(c.open, r)
	slices.SortFunc(c.open, func(a, b *runState) int { return cmp.Compare(a.turn, b.turn) })
}

// blockerLocked returns the earlier run whose end must be logged before e shows
// that a later one has started. The two events may come from different nodes.
func (t *topic) blockerLocked(e *protocol.Event) *runState {
	if e.State == nil || e.State.StartedAt.IsZero() {
		return nil
	}
	if c := t.conversations[e.Conversation]; c != nil && len(c.open) > 0 && c.open[0].turn < e.State.Turn {
		return c.open[0]
	}
	return nil
}

func (t *topic) endLocked(w *wakeups, r *runState, e *protocol.Event) {
	c := t.conversations[r.conversation]
	for _, shown := range unfold(e) {
		if r.seq = shown.Seq; shown.Kind == protocol.KindEnd {
			c.open = slices.DeleteFunc(c.open, func(open *runState) bool { return open == r })
		}
		t.appendLocked(w, shown)
	}
	r.fold, r.held, r.endedAt, r.endOffset = nil, nil, time.Now(), t.log.head()
	if len(c.open) > 0 {
		t.releaseLocked(w, c.open[0])
	}
}

// vanishLocked ends a run whose conversation was deleted.
func (t *topic) vanishLocked(w *wakeups, r *runState) {
	switch {
	case r.ended():
	case r.fold == nil:
		r.held, r.endedAt = nil, time.Now()
	default:
		gone := r.fold.Run().Ended(protocol.Outcome{Reason: protocol.FinishCancelled}, protocol.SeqFenced)
		t.endLocked(w, r, gone.Event(protocol.KindEnd))
	}
}

func (t *topic) appendLocked(w *wakeups, e *protocol.Event) {
	offset := t.log.head()
	entry := &Entry{Event: e, cursor: t.positionLocked(e.Conversation)}
	entry.cursor.offset++
	t.log.append(entry)
	for _, s := range t.subs {
		switch {
		case s.scope.covers(e):
			if !s.woken {
				s.woken, *w = true, append(*w, s.waker)
			}
		case s.next == offset:
			s.next++ // what it does not read must not make it fall behind
		}
	}
}

// positionLocked returns the cursor of a reader who has read the whole log.
func (t *topic) positionLocked(conversation string) cursor {
	at := cursor{epoch: t.log.epoch, offset: t.log.head(), since: uint64(max(0, t.synced.UnixMilli()))}
	if c := t.conversations[conversation]; c != nil {
		r := c.last
		if len(c.open) > 0 {
			r = c.open[0]
		}
		at.run, at.seq, at.follows = r.id, r.seq, r.follows
	}
	return at
}
