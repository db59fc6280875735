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

	conversation, run, requestID, workflow string

	mu      sync.Mutex
	fold    *protocol.Fold
	emitted int // events; a delta that is only merged need not touch the fold
	sealed  bool
	unsaved []*protocol.Event

	// Deltas waiting for the tick.
	kind    protocol.Kind
	tool    *protocol.ToolCall
	merged  []byte
	inLane  bool
	started []protocol.Kind // kinds of delta that have been sent
	nodes   []nodeDeltas
}

// Open publishes the start of a run that this node has just claimed, or a snapshot of one that it has taken over.
func (h *Hub) Open(user protocol.User, run *protocol.Run) *Stream {
	s := &Stream{
		hub: h, user: user, lane: h.joinLane(), fold: protocol.NewFold(run),
		conversation: run.Conversation, run: run.ID, requestID: run.Prompt.RequestID, workflow: run.Prompt.Options.Workflow,
	}
	first := protocol.KindStart
	if run.Seq >= protocol.SeqTerm {
		first = protocol.KindSnapshot
	}
	h.Publish(user, run.Event(first))
	h.mu.Lock()
	defer h.mu.Unlock()
	h.streams[run.ID] = s
	return s
}

// Delta adds text, thinking or a tool call's arguments. The first delta of each
// kind leaves at once; later ones are merged until the next tick. The deltas of
// one tool call must share one tool value.
func (s *Stream) Delta(kind protocol.Kind, tool *protocol.ToolCall, text string) {
	var w wakeups
	s.mu.Lock()
	if s.sealed {
		s.mu.Unlock()
		return
	}
	before, continued := s.emitted, kind == s.kind
	if kind != s.kind || tool != s.tool {
		s.cutLocked(&w)
		s.kind, s.tool = kind, tool
	}
	if s.lane != nil && (continued || slices.Contains(s.started, kind)) {
		if s.merged = append(s.merged, text...); len(s.merged) >= maxMerged {
			s.cutLocked(&w)
		} else {
			s.awaitTickLocked()
		}
	} else {
		if s.lane != nil {
			s.started = append(s.started, kind)
		}
		s.emitLocked(&w, &protocol.Event{Kind: kind, Tool: tool, Text: text})
	}
	emitted := s.emitted != before
	s.mu.Unlock()
	if emitted {
		s.hub.send(&w)
	}
}

func (s *Stream) awaitTickLocked() {
	if !s.inLane {
		s.inLane = true
		s.lane.add(s)
	}
}

// Emit publishes at once an event that is not a delta. It fills in the event's run and number.
func (s *Stream) Emit(e protocol.Event) {
	var w wakeups
	defer s.hub.send(&w)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.sealed {
		s.cutLocked(&w)
		s.emitLocked(&w, &e)
	}
}

// Rewrite changes the answer in a way that no other event can, and publishes a snapshot.
func (s *Stream) Rewrite(change func(*protocol.Answer)) {
	var w wakeups
	defer s.hub.send(&w)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.sealed {
		s.cutLocked(&w)
		state := s.fold.Run()
		change(&state.Answer)
		state.Seq++
		s.emitLocked(&w, state.Event(protocol.KindSnapshot))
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
	for i := range s.nodes {
		s.cutNodeLocked(w, &s.nodes[i])
	}
	if len(s.merged) == 0 {
		return
	}
	s.emitLocked(w, &protocol.Event{Kind: s.kind, Tool: s.tool, Text: string(s.merged)})
	if s.merged = s.merged[:0]; cap(s.merged) > 2*maxMerged {
		s.merged = nil
	}
}

func (s *Stream) emitLocked(w *wakeups, e *protocol.Event) {
	e.Conversation, e.Run, e.RequestID, e.Workflow, e.Seq = s.conversation, s.run, s.requestID, s.workflow, s.fold.Seq()+1
	s.fold.Apply(e)
	s.emitted++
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
	s.sealed, s.merged, s.nodes = true, nil, nil
	s.mu.Unlock()
	s.forget()
	if t := s.hub.topic(s.user); t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		if r := t.runs[s.run]; r != nil {
			if s.workflow == "" { // an execution goes on elsewhere
				r.stored = protocol.StatusError
			}
			t.repairLocked(r)
		}
	}
}

func (s *Stream) forget() {
	if s.lane != nil {
		s.lane.open.Add(-1)
	}
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	delete(s.hub.streams, s.run)
}
