package redis

import (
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
	user      protocol.User
	event     *protocol.Event
	node, run string
}

type outbox struct {
	flushed bell

	mu       sync.Mutex
	messages []message
	bytes    int
}

// Append implements [hub.Broker]. It drops an event larger than [hub.ReplayBytes],
// which could make Redis disconnect its subscribers.
func (b *Broker) Append(user protocol.User, e *protocol.Event) {
	b.post(message{user: user, event: e}, e.Size())
}

// Signal implements [hub.Broker].
func (b *Broker) Signal(node, run string) {
	b.post(message{node: node, run: run}, len(node)+len(run))
	b.Flush()
}

// Flush implements [hub.Broker].
func (b *Broker) Flush() { b.outbox.flushed.ring() }

func (b *Broker) post(m message, size int) {
	switch {
	case b.health.down.Load():
		b.metrics.unavailable.Inc()
	case size > hub.ReplayBytes:
		b.metrics.tooBig.Inc()
	case !b.outbox.add(m, size):
		b.metrics.overflow.Inc()
	}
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
