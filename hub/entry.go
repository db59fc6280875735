package hub

import (
	"sync/atomic"

	"github.com/larkpal/larkpal/protocol"
)

// Entry is an event and the place just after it. Subscribers share entries.
type Entry struct {
	Event *protocol.Event

	cursor  cursor
	encoded [protocol.Dialects]atomic.Pointer[[]byte]
}

// Cursor returns the cursor from which a subscriber resumes after this entry.
func (e *Entry) Cursor() string { return e.cursor.String() }

// Encoded returns the entry as a dialect writes it. The bytes are shared with
// other subscribers and must not be modified.
func (e *Entry) Encoded(d protocol.Dialect) []byte {
	if cached := e.encoded[d].Load(); cached != nil {
		return *cached
	}
	data := d.Encode(e.Event, e.Cursor())
	e.encoded[d].Store(&data)
	return data
}

func (e *Entry) dropEncodings() {
	for d := range e.encoded {
		e.encoded[d].Store(nil)
	}
}

// mergeEntries joins, in place, each stretch of deltas that continue one another.
func mergeEntries(entries []*Entry) []*Entry {
	merged := entries[:0]
	for last, joined := range protocol.Stretches(entries, func(e *Entry) *protocol.Event { return e.Event }) {
		if joined != last.Event {
			last = &Entry{Event: joined, cursor: last.cursor}
		}
		merged = append(merged, last)
	}
	return merged
}

// unfold returns the events that clients see for one that ends a run: the
// snapshot if it is one, the error if there is one, and the end. Only the end
// keeps the number, so that a client cut off before it still gets it.
func unfold(e *protocol.Event) []*protocol.Event {
	var events []*protocol.Event
	before := func(kind protocol.Kind) {
		lead := *e
		lead.Kind, lead.Seq = kind, e.Seq-1
		events = append(events, &lead)
	}
	if e.Kind == protocol.KindSnapshot {
		before(protocol.KindSnapshot)
		e = e.State.Event(protocol.KindEnd)
	}
	if e.Outcome.Error != nil {
		before(protocol.KindError)
	}
	return append(events, e)
}

// endsRun reports whether e is the last event of its run.
func endsRun(e *protocol.Event) bool {
	return e.Kind == protocol.KindEnd || e.Kind == protocol.KindSnapshot && e.State.Status.Ended()
}
