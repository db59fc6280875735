package hub

import (
	"context"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// What a Broker keeps of each run for replay, at most.
const (
	ReplayEvents = 2048
	ReplayBytes  = 4 << 20
	ReplayAge    = time.Minute // since the run's last event; a broker may take twice as long
)

// Broker connects one node to the others. It is allowed to lose events, signals
// and replay logs: the hub notices and turns to the [Archive]. It is not allowed
// to reorder what one node appends for one run. The archive cannot repair an
// event outside a run, so after losing one a broker should call Rewatched, or
// send a [protocol.KindResync].
//
// Methods are safe for concurrent use, and those without a context never block.
// Package brokertest checks an implementation against this contract.
type Broker interface {
	// Listen names this node and sets where its messages go. It is called once, first.
	Listen(node string, r Receiver)

	// Append queues an event for the other nodes that watch the user. An event of
	// a run, other than its prompt, also goes into the run's replay log, in one
	// atomic step with being sent. It is dropped instead if that log already has
	// an event with the same or a higher number, which fences a former owner.
	Append(user protocol.User, e *protocol.Event)

	// Flush starts sending what has been appended.
	Flush()

	// Replay returns, in order, what a run's log holds above the number after.
	// Any of the events may be missing.
	Replay(ctx context.Context, user protocol.User, run string, after uint64) ([]*protocol.Event, error)

	// Watch asks for the user's events until Unwatch. The channel is closed when
	// they flow, or when the broker finds that for now they cannot.
	Watch(user protocol.User) <-chan struct{}
	Unwatch(user protocol.User)

	// Signal sends a node the id of something that needs its attention.
	Signal(node, id string)

	// SyncPresence records this node's connections for each of the users, and
	// returns each one's total over the nodes that are alive. A record that is
	// not written again within [PresenceAge] may be forgotten. Neither side
	// modifies a Presence that it has been given or has returned.
	SyncPresence(ctx context.Context, local map[protocol.User]protocol.Presence) (map[protocol.User]protocol.Presence, error)

	// Close sends what it still can and waits for the broker's goroutines.
	Close() error
}

// Receiver takes a node's messages from a Broker. Its methods return quickly.
type Receiver interface {
	// Receive delivers events that another node appended for a watched user.
	Receive(user protocol.User, events ...*protocol.Event)
	// Signalled delivers a signal.
	Signalled(id string)
	// Rewatched says that a watched user's events flow again after a break.
	Rewatched(user protocol.User)
}
