package hub

import "github.com/larkpal/larkpal/protocol"

// receiver keeps the broker's callbacks out of the Hub's API.
type receiver struct{ hub *Hub }

func (r receiver) Receive(user protocol.User, events ...*protocol.Event) {
	t := r.hub.topic(user)
	if t == nil {
		return
	}
	var w wakeups
	for _, e := range events {
		if e.Kind == protocol.KindPresence {
			r.hub.presence.mark(t)
		} else {
			t.ingest(&w, e)
		}
	}
	w.wake()
}

func (r receiver) Signalled(id string) {
	r.hub.mu.RLock()
	takers := r.hub.takers
	r.hub.mu.RUnlock()
	for _, take := range takers {
		take(id)
	}
}

// Rewatched tells readers to reload their lists. Runs need no such help: they are repaired.
func (r receiver) Rewatched(user protocol.User) {
	t := r.hub.topic(user)
	if t == nil {
		return
	}
	var w wakeups
	t.mu.Lock()
	t.presence.changed = true
	t.appendLocked(&w, &protocol.Event{Kind: protocol.KindResync})
	t.mu.Unlock()
	r.hub.presence.mark(t)
	w.wake()
}
