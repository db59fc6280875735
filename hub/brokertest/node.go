package brokertest

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

// patience only ends a test that has already failed.
const patience = 30 * time.Second

// Node is a broker together with a record of what it has received.
// Its waiting methods fail the test if they wait in vain.
type Node struct {
	hub.Broker
	Name string
	t    testing.TB

	mu        sync.Mutex
	events    map[protocol.User][]*protocol.Event
	signals   []string
	rewatched map[protocol.User]int
}

// NewNode listens to a broker, and closes it when the test ends.
func NewNode(t testing.TB, b hub.Broker) *Node {
	n := &Node{
		Broker: b, Name: protocol.NewID(protocol.NodePrefix), t: t,
		events: map[protocol.User][]*protocol.Event{}, rewatched: map[protocol.User]int{},
	}
	b.Listen(n.Name, recorder{n})
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Errorf("close the broker: %v", err)
		}
	})
	return n
}

type recorder struct{ *Node }

func (r recorder) Receive(user protocol.User, events ...*protocol.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events[user] = append(r.events[user], events...)
}

func (r recorder) Signalled(run string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.signals = append(r.signals, run)
}

func (r recorder) Rewatched(user protocol.User) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rewatched[user]++
}

// Follow watches the users and waits until each one's channel is closed.
func (n *Node) Follow(users ...protocol.User) {
	n.t.Helper()
	ready := make([]<-chan struct{}, len(users))
	for i, user := range users {
		ready[i] = n.Watch(user)
	}
	timeout := time.After(patience)
	for i, user := range users {
		select {
		case <-ready[i]:
		case <-timeout:
			n.t.Fatalf("the watch of %v was never answered", user)
		}
	}
}

// Send appends the events and flushes.
func (n *Node) Send(user protocol.User, events ...*protocol.Event) {
	for _, e := range events {
		n.Append(user, e)
	}
	n.Flush()
}

// Received returns the user's events that have arrived and have not been taken.
func (n *Node) Received(user protocol.User) []*protocol.Event {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.events[user])
}

// Take waits for the user's next events, and removes them from the record.
func (n *Node) Take(user protocol.User, count int) (events []*protocol.Event) {
	n.t.Helper()
	Eventually(n.t, fmt.Sprintf("%d events of %v have arrived", count, user), func() bool {
		n.mu.Lock()
		defer n.mu.Unlock()
		if len(n.events[user]) < count {
			return false
		}
		events, n.events[user] = n.events[user][:count], n.events[user][count:]
		return true
	})
	return events
}

// Expect takes the user's next events, which must be exactly these.
func (n *Node) Expect(user protocol.User, want ...*protocol.Event) {
	n.t.Helper()
	same(n.t, n.Take(user, len(want)), want)
}

// Signals returns the runs that the node has been told to stop.
func (n *Node) Signals() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.signals)
}

// Rewatches returns how often the user's events were said to flow again.
func (n *Node) Rewatches(user protocol.User) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.rewatched[user]
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func same(t testing.TB, got, want []*protocol.Event) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d events, want %d", len(got), len(want))
	}
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("event %d:\n got %+.80v\nwant %+.80v", i, got[i], want[i])
		}
	}
}
