package hub

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// Memory joins nodes that live in one process. Usually that is a single node.
// The zero value is ready to use.
type Memory struct {
	mu    sync.Mutex
	nodes []*memoryBroker

	// A replay log lives while it is appended to: each ReplayAge, recent
	// replaces older and whatever was still in older is dropped.
	recent, older map[string]*replayLog
	rotated       time.Time
}

type replayLog struct {
	user    protocol.User
	events  []*protocol.Event
	size    int
	highest uint64
}

// Broker returns the broker of one more node.
func (m *Memory) Broker() Broker {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.recent == nil {
		m.recent, m.rotated = map[string]*replayLog{}, time.Now()
	}
	return &memoryBroker{Memory: m, watched: map[protocol.User]bool{}, presence: map[protocol.User]protocol.Presence{}}
}

// memoryBroker's fields are guarded by Memory.mu.
type memoryBroker struct {
	*Memory
	node     string
	receiver Receiver
	watched  map[protocol.User]bool
	presence map[protocol.User]protocol.Presence
}

func (b *memoryBroker) Listen(node string, r Receiver) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.node, b.receiver = node, r
	b.nodes = append(b.nodes, b)
}

func (b *memoryBroker) Append(user protocol.User, e *protocol.Event) {
	var watchers []Receiver
	b.mu.Lock()
	if e.Seq == 0 || b.recordLocked(user, e) {
		for _, other := range b.nodes {
			if other != b && other.watched[user] {
				watchers = append(watchers, other.receiver)
			}
		}
	}
	b.mu.Unlock()
	for _, r := range watchers {
		r.Receive(user, e)
	}
}

// recordLocked adds e to its run's replay log, unless it is fenced.
func (m *Memory) recordLocked(user protocol.User, e *protocol.Event) bool {
	log := m.recent[e.Run]
	if log == nil {
		if log = m.older[e.Run]; log == nil {
			log = &replayLog{user: user}
		}
		m.recent[e.Run] = log
	}
	if e.Seq <= log.highest {
		return false
	}
	log.events, log.size, log.highest = append(log.events, e), log.size+e.Size(), e.Seq
	for len(log.events) > ReplayEvents || log.size > ReplayBytes {
		log.size -= log.events[0].Size()
		log.events[0] = nil
		log.events = log.events[1:]
	}
	return true
}

// Flush has nothing to send, and is the moment to let old logs go.
func (b *memoryBroker) Flush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.rotated) > ReplayAge {
		b.recent, b.older, b.rotated = map[string]*replayLog{}, b.recent, time.Now()
	}
}

func (b *memoryBroker) Replay(_ context.Context, user protocol.User, run string, after uint64) ([]*protocol.Event, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	log := b.recent[run]
	if log == nil {
		log = b.older[run]
	}
	if log == nil || log.user != user {
		return nil, nil
	}
	first := slices.IndexFunc(log.events, func(e *protocol.Event) bool { return e.Seq > after })
	if first < 0 {
		return nil, nil
	}
	return slices.Clone(log.events[first:]), nil
}

var alreadyClosed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (b *memoryBroker) Watch(user protocol.User) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.watched[user] = true
	return alreadyClosed
}

func (b *memoryBroker) Unwatch(user protocol.User) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.watched, user)
}

func (b *memoryBroker) Signal(node, id string) {
	b.mu.Lock()
	nodes := slices.Clone(b.nodes)
	b.mu.Unlock()
	for _, other := range nodes {
		if other.node == node {
			other.receiver.Signalled(id)
		}
	}
}

func (b *memoryBroker) SyncPresence(_ context.Context, local map[protocol.User]protocol.Presence) (map[protocol.User]protocol.Presence, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	totals := make(map[protocol.User]protocol.Presence, len(local))
	for user, here := range local {
		if len(here) == 0 {
			delete(b.presence, user)
		} else {
			b.presence[user] = here
		}
		totals[user] = here
		for _, other := range b.nodes {
			if other == b || other.presence[user] == nil {
				continue
			}
			totals[user] = maps.Collect(maps.All(totals[user]))
			for channel, n := range other.presence[user] {
				totals[user][channel] += n
			}
		}
	}
	return totals, nil
}

func (b *memoryBroker) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.nodes = slices.DeleteFunc(b.nodes, func(other *memoryBroker) bool { return other == b })
	return nil
}
