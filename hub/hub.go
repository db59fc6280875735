package hub

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/larkpal/larkpal/protocol"
)

// Config is what a Hub is made of. Only Metrics may be nil.
type Config struct {
	Broker  Broker // the hub closes it
	Archive Archive
	// FlushInterval is the longest that deltas are merged. Zero sends each alone.
	FlushInterval time.Duration
	// MaxSubscribers bounds the subscriptions of one user on this node.
	MaxSubscribers int
	Log            *slog.Logger
	Metrics        prometheus.Registerer
}

// Hub is one node's share of the hub. It is safe for concurrent use.
//
// Locks are taken in the order Stream, Hub, topic, and none is held while
// waiting for the network or waking a subscriber.
type Hub struct {
	node           string
	broker         Broker
	archive        Archive
	interval       time.Duration
	maxSubscribers int
	log            *slog.Logger
	metrics        metrics

	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	workers sync.WaitGroup

	lanes    []*lane
	repairs  chan *topic
	presence presenceQueue
	resuming chan struct{} // holds a token for each returning reader that is being caught up

	mu      sync.RWMutex
	topics  map[protocol.User]*topic
	streams map[string]*Stream
	takers  []func(id string) // of signals; only ever appended to
}

// New starts a hub, which must be closed. ctx bounds only the start.
func New(ctx context.Context, cfg Config) (*Hub, error) {
	now, err := cfg.Archive.Now(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the archive's clock: %w", err)
	}
	h := &Hub{
		node: protocol.NewID(protocol.NodePrefix), broker: cfg.Broker, archive: cfg.Archive,
		interval: cfg.FlushInterval, maxSubscribers: cfg.MaxSubscribers, log: cfg.Log, metrics: newMetrics(cfg.Metrics),
		repairs: make(chan *topic, repairQueue), presence: presenceQueue{busy: NewBell()},
		resuming: make(chan struct{}, maxResuming), topics: map[protocol.User]*topic{}, streams: map[string]*Stream{},
	}
	h.ctx, h.stop = context.WithCancel(context.WithoutCancel(ctx))
	h.broker.Listen(h.node, receiver{h})
	if h.interval > 0 {
		h.startLanes(runtime.GOMAXPROCS(0))
	}
	for range repairWorkers {
		h.workers.Go(h.repairTopics)
	}
	h.workers.Go(h.syncPresence)
	h.workers.Go(func() { h.sweepTopics(now) })
	return h, nil
}

// Close stops the hub and its broker. End its streams and close its subscriptions first.
func (h *Hub) Close() error {
	h.stop()
	h.workers.Wait()
	return h.broker.Close()
}

// Node returns the id of this node, which is new at each start.
func (h *Hub) Node() string { return h.node }

// Publish sends events that need no [Stream] to all of the user's subscribers.
func (h *Hub) Publish(user protocol.User, events ...*protocol.Event) {
	var w wakeups
	for _, e := range events {
		h.append(&w, user, e)
	}
	h.send(&w)
}

// append hands e to the log here and to the broker. Nobody hears of it until send.
func (h *Hub) append(w *wakeups, user protocol.User, e *protocol.Event) {
	h.broker.Append(user, e)
	if t := h.topic(user); t != nil {
		t.ingest(w, e)
	}
}

func (h *Hub) send(w *wakeups) {
	h.broker.Flush()
	w.wake()
}

// Signal tells a node that something has been stored about the thing with this
// id, such as a run of its own that is to stop. The signal may be lost.
func (h *Hub) Signal(node, id string) {
	if node == h.node {
		receiver{h}.Signalled(id)
		return
	}
	h.broker.Signal(node, id)
}

// OnSignal adds a function that gets all of this node's signals. It must not block.
func (h *Hub) OnSignal(take func(id string)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.takers = append(h.takers, take)
}

func (h *Hub) topic(user protocol.User) *topic {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.topics[user]
}

func (h *Hub) stream(run string) *Stream {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.streams[run]
}

// holdTopic returns the user's topic, loaded, and keeps it until releaseTopic.
func (h *Hub) holdTopic(ctx context.Context, user protocol.User) (*topic, error) {
	var watching <-chan struct{}
	h.mu.Lock()
	t := h.topics[user]
	first := t == nil
	if first {
		t = &topic{hub: h, user: user, loading: &loading{done: make(chan struct{})}, log: newLog()}
		h.topics[user], watching = t, h.broker.Watch(user)
	}
	load := t.loading
	t.holders++
	h.mu.Unlock()
	if load == nil {
		return t, nil
	}

	if first {
		load.err = t.load(h.ctx, watching) // others wait for it, so it must not end with this caller's request
		h.mu.Lock()
		if t.loading = nil; load.err != nil {
			h.dropTopicLocked(t)
		}
		h.mu.Unlock()
		close(load.done)
	}
	select {
	case <-load.done:
		if load.err != nil {
			return nil, fmt.Errorf("load open runs: %w", load.err)
		}
		return t, nil
	case <-ctx.Done():
		h.releaseTopic(t)
		return nil, ctx.Err()
	}
}

func (h *Hub) releaseTopic(t *topic) {
	h.mu.Lock()
	defer h.mu.Unlock()
	t.holders--
	t.idleSince = time.Now()
}

func (h *Hub) dropTopicLocked(t *topic) {
	delete(h.topics, t.user)
	h.broker.Unwatch(t.user)
}
