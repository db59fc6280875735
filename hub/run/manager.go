package run

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// maxJobs bounds the runs that one node executes at once. Further prompts stay
	// queued. It is about as many as the other nodes can end in time if this one dies.
	maxJobs = 3000
	// storeTimeout bounds one write. Writes outlive the request that asked for
	// them, or a disconnect could come between storing a step and publishing it.
	storeTimeout = 10 * time.Second
)

// Config is what a Manager is made of. Only Specialists, Outfitter and Metrics may be nil.
type Config struct {
	Hub         *hub.Hub
	Store       Store
	Runtime     Runtime
	Specialists []Specialist
	Outfitter   Outfitter
	// SessionsDir gets a working directory for each conversation, ChatsDir those of
	// Feishu's, and ScratchDir one for each scratch run.
	SessionsDir, ChatsDir, ScratchDir string
	Log                               *slog.Logger
	Metrics                           prometheus.Registerer
}

// Manager is the one way in for every channel. It is safe for concurrent use.
type Manager struct {
	hub         *hub.Hub
	store       Store
	runtime     Runtime
	specialists []Specialist
	outfitter   Outfitter
	dirs        workdirs
	claimant    Claimant
	log         *slog.Logger
	metrics     metrics

	ctx    context.Context // ends when Shutdown gives up on the store
	stop   context.CancelFunc
	upkeep sync.WaitGroup

	drained chan struct{} // closed when Shutdown begins
	leaveAt time.Time     // half-way through the grace period; set before that

	mu       sync.Mutex
	jobs     map[string]*job
	asking   map[string]hub.Bell // by approval: told when it may have been decided
	slots    int                 // jobs, and claims that may become one
	draining bool
	halted   bool           // the grace period is over
	busy     sync.WaitGroup // counts slots

	activityAt time.Time // of the last call of Activity
	justEnded  []Activity
}

// New starts a manager, which takes up queued runs at once. Shutdown stops it.
func New(cfg Config) *Manager {
	m := &Manager{
		hub: cfg.Hub, store: cfg.Store, runtime: cfg.Runtime, specialists: cfg.Specialists, log: cfg.Log, metrics: newMetrics(cfg.Metrics),
		outfitter: cmp.Or[Outfitter](cfg.Outfitter, bare{}), dirs: workdirs{cfg.SessionsDir, cfg.ChatsDir, cfg.ScratchDir},
		claimant: Claimant{Node: cfg.Hub.Node(), Model: cfg.Runtime.Name()},
		jobs:     map[string]*job{}, asking: map[string]hub.Bell{}, drained: make(chan struct{}),
	}
	if named, ok := cfg.Runtime.(interface{ Model() string }); ok {
		m.claimant.Model = named.Model()
	}
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.hub.OnSignal(m.signalled)
	m.startUpkeep()
	return m
}

// Runtime returns the name of the node's runtime, and that of its model.
func (m *Manager) Runtime() (name, model string) { return m.runtime.Name(), m.claimant.Model }

// Shutdown stops taking up runs, though prompts are still stored for whichever
// node comes next. Running answers have until ctx ends; then they end as errors
// and keep their text. Only the first call does anything.
func (m *Manager) Shutdown(ctx context.Context) error {
	m.mu.Lock()
	again := m.draining
	m.draining = true
	m.mu.Unlock()
	if again {
		return nil
	}
	if deadline, ok := ctx.Deadline(); ok {
		m.leaveAt = time.Now().Add(time.Until(deadline) / 2)
	}
	close(m.drained)

	stopHalt := context.AfterFunc(ctx, m.halt)
	m.busy.Wait()
	stopHalt()
	m.stop()
	m.upkeep.Wait()

	ctx, cancel := detach(ctx)
	defer cancel()
	return m.runtime.StopAll(ctx)
}

// halt ends all jobs, and gives the store a last while to take their ends.
func (m *Manager) halt() {
	m.mu.Lock()
	m.halted = true
	for _, j := range m.jobs {
		j.cancel(errShutdown)
	}
	m.mu.Unlock()
	select {
	case <-time.After(stopGrace + storeTimeout):
		m.stop()
	case <-m.ctx.Done():
	}
}

// reserve takes a slot for a run that is about to be claimed. It must be passed
// on to start, or released.
func (m *Manager) reserve() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.draining || m.slots == maxJobs {
		return false
	}
	m.slots++
	m.busy.Add(1)
	return true
}

func (m *Manager) release() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.slots--
	m.busy.Done()
}

// Cancel stops a run wherever it is, and returns its id. That is empty if there
// was nothing left to stop.
func (m *Manager) Cancel(ctx context.Context, c Cancellation) (string, error) {
	if err := CheckName("the idempotency key", c.Key); err != nil {
		return "", err
	}
	ctx, cancel := detach(ctx)
	defer cancel()
	stopped, err := m.store.Cancel(ctx, c)
	if err != nil || stopped == nil {
		return "", err
	}
	m.announceStopped(c.User, *stopped)
	return stopped.Run, nil
}

func (m *Manager) announceStopped(user protocol.User, stopped ...Stopped) {
	for _, s := range stopped {
		if s.Ended == nil {
			m.hub.Signal(s.Node, s.Run)
		} else {
			m.announceEnded(user, s.Ended)
		}
	}
}

// announceEnded publishes the end of a run that the store ended in place of an owner.
func (m *Manager) announceEnded(user protocol.User, run *protocol.Run) {
	m.hub.Publish(user, run.Event(protocol.KindSnapshot))
	m.metrics.count(run)
}

// signalled takes the id of a run that has been cancelled, or of an approval that has been decided.
func (m *Manager) signalled(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if j := m.jobs[id]; j != nil {
		j.cancel(errCancelled)
	}
	m.asking[id].Wake() // a nil Bell does nothing
}

func detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
}
