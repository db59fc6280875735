package hub

import (
	"slices"
	"sync"

	"github.com/larkpal/larkpal/protocol"
)

// maxMerged is how many bytes of deltas leave without waiting for the tick.
const maxMerged = 16 << 10

// Stream is where the owner of a running run writes. It is safe for concurrent
// use and never waits for a subscriber. Its owner calls Seal, stores the result,
// and then calls End; or it calls Abandon.
type Stream struct {
	hub  *Hub
	user protocol.User
	lane *lane // nil if deltas are not merged

	mu      sync.Mutex
	fold    *protocol.Fold
	header  protocol.Event // the fields that all its events share
	sealed  bool
	unsaved []*protocol.Event

	// Deltas waiting for the tick.
	kind    protocol.Kind
	tool    *protocol.ToolCall
	merged  []byte
	inLane  bool
	started []protocol.Kind // kinds of delta that have been sent
}

// Open publishes the start of a run that this node has just claimed.
func (h *Hub) Open(user protocol.User, run *protocol.Run) *Stream {
	s := &Stream{
		hub: h, user: user, lane: h.nextLane(), fold: protocol.NewFold(run),
		header: protocol.Event{Conversation: run.Conversation, Run: run.ID, RequestID: run.Prompt.RequestID},
	}
	h.Publish(user, run.Event(protocol.KindStart))
	h.mu.Lock()
	defer h.mu.Unlock()
	h.streams[run.ID] = s
	return s
}

// Write adds an event. The first delta of each kind leaves at once, as does
// everything that is not a delta; later deltas are merged until the next tick.
// The deltas of one tool call must share one tool value, which is not modified.
func (s *Stream) Write(kind protocol.Kind, tool *protocol.ToolCall, text string) {
	var w wakeups
	s.mu.Lock()
	if s.sealed {
		s.mu.Unlock()
		return
	}
	before := s.fold.Seq()
	if kind != s.kind || tool != s.tool {
		s.cutLocked(&w)
		s.kind, s.tool = kind, tool
	}
	if s.lane != nil && slices.Contains(s.started, kind) {
		if s.merged = append(s.merged, text...); len(s.merged) >= maxMerged {
			s.cutLocked(&w)
		} else if !s.inLane {
			s.inLane = true
			s.lane.add(s)
		}
	} else {
		if kind.IsDelta() && s.lane != nil {
			s.started = append(s.started, kind)
		}
		s.emitLocked(&w, text)
	}
	emitted := s.fold.Seq() != before
	s.mu.Unlock()
	if emitted {
		s.hub.send(&w)
	}
}

// tick is the lane's call.
func (s *Stream) tick(w *wakeups) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inLane = false
	s.cutLocked(w)
}

// cutLocked turns the waiting deltas into one event.
func (s *Stream) cutLocked(w *wakeups) {
	if len(s.merged) == 0 {
		return
	}
	s.emitLocked(w, string(s.merged))
	if s.merged = s.merged[:0]; cap(s.merged) > 2*maxMerged {
		s.merged = nil
	}
}

func (s *Stream) emitLocked(w *wakeups, text string) {
	e := new(s.header)
	e.Kind, e.Seq, e.Tool, e.Text = s.kind, s.fold.Seq()+1, s.tool, text
	s.fold.Apply(e)
	s.unsaved = append(s.unsaved, e)
	s.hub.append(w, s.user, e)
}

// State returns the run as far as it has been published.
func (s *Stream) State() *protocol.Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fold.Run()
}

// Unsaved returns the events that have been published since the last call of Saved.
func (s *Stream) Unsaved() []*protocol.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.unsaved)
}

// Saved records that the events up to seq are in a checkpoint.
func (s *Stream) Saved(seq uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsaved = slices.DeleteFunc(s.unsaved, func(e *protocol.Event) bool { return e.Seq <= seq })
}

// Seal publishes what is waiting, ignores later writes, and returns the run as
// it is to be stored.
func (s *Stream) Seal(outcome protocol.Outcome) *protocol.Run {
	var w wakeups
	defer s.hub.send(&w)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cutLocked(&w)
	s.sealed = true
	return s.fold.Run().Ended(outcome, s.fold.Seq()+1)
}

// End publishes the end of the run that Seal returned, which is now stored.
func (s *Stream) End(stored *protocol.Run) {
	s.hub.Publish(s.user, stored.Event(protocol.KindEnd))
	s.forget()
}

// Abandon gives up a run that is no longer this node's. Subscribers here get
// whatever the archive says became of it.
func (s *Stream) Abandon() {
	s.mu.Lock()
	s.sealed, s.merged = true, nil
	s.mu.Unlock()
	s.forget()
	if t := s.hub.topic(s.user); t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		if r := t.runs[s.header.Run]; r != nil {
			r.stored = protocol.StatusError
			t.repairLocked(r)
		}
	}
}

func (s *Stream) forget() {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	delete(s.hub.streams, s.header.Run)
}
