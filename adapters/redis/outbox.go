package redis

import (
	"maps"
	"slices"
	"sync"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

// The most that waits for the next pipeline. What comes on top is dropped.
const (
	outboxMessages = 32 << 10
	outboxBytes    = 32 << 20
)

// message is a user's event or, if event is nil, a signal to a node.
type message struct {
	user     protocol.User
	event    *protocol.Event
	node, id string
}

type outbox struct {
	flushed hub.Bell

	mu       sync.Mutex
	messages []message
	bytes    int
	owed     map[protocol.User]struct{} // users who need a resync; at most outboxMessages
}

// Append implements [hub.Broker]. It drops an event larger than [hub.ReplayBytes],
// which could make Redis disconnect its subscribers.
func (b *Broker) Append(user protocol.User, e *protocol.Event) {
	b.post(message{user: user, event: e}, e.Size())
}

// Signal implements [hub.Broker].
func (b *Broker) Signal(node, id string) {
	b.post(message{node: node, id: id}, len(node)+len(id))
	b.Flush()
}

// Flush implements [hub.Broker].
func (b *Broker) Flush() { b.outbox.flushed.Wake() }

func (b *Broker) post(m message, size int) {
	switch {
	case b.health.down.Load():
		b.metrics.unavailable.Inc()
	case size > hub.ReplayBytes:
		b.metrics.tooBig.Inc()
	case !b.outbox.add(m, size):
		b.metrics.overflow.Inc()
	default:
		return
	}
	b.outbox.lost(m)
}

// lost notes messages that were not sent. The hub repairs the events of runs. Of
// a lost change to a list of conversations only this node knows, so it must say so later.
func (o *outbox) lost(messages ...message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, m := range messages {
		if m.event != nil && m.event.Run == "" && m.event.Kind != protocol.KindPresence && len(o.owed) < outboxMessages {
			o.owed[m.user] = struct{}{}
		}
	}
}

func (b *Broker) payOwed() {
	b.outbox.mu.Lock()
	users := slices.Collect(maps.Keys(b.outbox.owed))
	clear(b.outbox.owed)
	b.outbox.mu.Unlock()
	for _, user := range users {
		b.Append(user, &protocol.Event{Kind: protocol.KindResync})
	}
	b.Flush()
}

func (o *outbox) add(m message, size int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.messages) == outboxMessages || o.bytes+size > outboxBytes {
		return false
	}
	o.messages, o.bytes = append(o.messages, m), o.bytes+size
	return true
}

// swap returns what is waiting, and takes back the slice that it returned last.
func (o *outbox) swap(spent []message) []message {
	clear(spent)
	o.mu.Lock()
	defer o.mu.Unlock()
	waiting := o.messages
	o.messages, o.bytes = spent[:0], 0
	return waiting
}
