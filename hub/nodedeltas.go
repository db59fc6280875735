package hub

import (
	"slices"

	"github.com/larkpal/larkpal/protocol"
)

// nodeDeltas is the text of one node of a workflow that waits for the tick. Each
// node has its own, since parallel nodes take turns with nearly every token.
type nodeDeltas struct {
	node   *protocol.NodeRun // only its id
	merged []byte
}

// NodeDelta is Delta for the text of one node of a workflow. Its first leaves at once.
func (s *Stream) NodeDelta(node, text string) {
	var w wakeups
	s.mu.Lock()
	before := s.emitted
	switch at := slices.IndexFunc(s.nodes, func(n nodeDeltas) bool { return n.node.ID == node }); {
	case s.sealed:
	case at < 0:
		s.nodes = append(s.nodes, nodeDeltas{node: &protocol.NodeRun{ID: node}, merged: []byte(text)})
		s.cutNodeLocked(&w, &s.nodes[len(s.nodes)-1])
	default:
		n := &s.nodes[at]
		if n.merged = append(n.merged, text...); s.lane == nil || len(n.merged) >= maxMerged {
			s.cutNodeLocked(&w, n)
		} else {
			s.awaitTickLocked()
		}
	}
	emitted := s.emitted != before
	s.mu.Unlock()
	if emitted {
		s.hub.send(&w)
	}
}

// EmitAll is Emit for several events, which leave together and become the stream's own.
func (s *Stream) EmitAll(events []*protocol.Event) {
	var w wakeups
	defer s.hub.send(&w)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sealed {
		return
	}
	s.cutLocked(&w)
	for _, e := range events {
		if s.emitLocked(&w, e); e.Kind == protocol.KindNodeEnd {
			s.nodes = slices.DeleteFunc(s.nodes, func(n nodeDeltas) bool { return n.node.ID == e.Node.ID })
		}
	}
}

func (s *Stream) cutNodeLocked(w *wakeups, n *nodeDeltas) {
	if len(n.merged) > 0 {
		s.emitLocked(w, &protocol.Event{Kind: protocol.KindNodeText, Node: n.node, Text: string(n.merged)})
		n.merged = n.merged[:0]
	}
}
