package task

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/run"
)

const (
	// tick is how soon a node notices what other nodes, and the clock, have done.
	tick = time.Second
	// stepTimeout bounds one step of a task, which may move its files.
	stepTimeout = 30 * time.Second
	// choreBatch is how many rows a chore reads at a time.
	choreBatch = 100
)

// Limits hold for the whole cluster, so its nodes should agree on them.
type Limits struct {
	Running      int           // tasks at once, in each lane
	Open         int           // requested tasks that have not ended
	Timeout      time.Duration // the default, and the most that a request may ask for
	Retention    time.Duration // how long a task is kept after its end
	Schedules    int           // of one user
	MinFiringGap time.Duration // between the firings of one schedule
}

// Config is what a Manager is made of. All fields are required.
type Config struct {
	Hub     *hub.Hub
	Runs    *run.Manager
	Store   Store
	Courier Courier
	Limits  Limits
	// Draining reports whether the node is stopping, and so should start no task.
	Draining func() bool
	Log      *slog.Logger
}

// Manager is one node's share of the work on tasks. It is safe for concurrent use.
type Manager struct {
	hub      *hub.Hub
	runs     *run.Manager
	store    Store
	courier  Courier
	limits   Limits
	draining func() bool
	log      *slog.Logger

	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	workers sync.WaitGroup

	mayStart, mayDeliver hub.Bell
	deliveries           chan struct{} // holds a token for each callback under way

	mu      sync.Mutex
	waiting map[hub.Bell]string // callers of Wait, and the task of each
}

// New starts a manager, which takes up stored tasks at once. Close stops it.
func New(cfg Config) *Manager {
	m := &Manager{
		hub: cfg.Hub, runs: cfg.Runs, store: cfg.Store, courier: cfg.Courier, limits: cfg.Limits, draining: cfg.Draining, log: cfg.Log,
		mayStart: hub.NewBell(), mayDeliver: hub.NewBell(), deliveries: make(chan struct{}, maxDeliveries),
		waiting: map[hub.Bell]string{},
	}
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.every(tick, m.mayStart, m.startQueued, "queued tasks not started")
	m.every(tick, nil, m.sweep, "running tasks not checked")
	m.every(tick, m.mayDeliver, m.deliverDue, "callbacks not read")
	m.every(tick, nil, m.fireDue, "schedules not fired")
	m.every(min(m.limits.Retention, time.Minute), nil, m.deleteExpired, "old tasks not deleted")
	return m
}

// Close waits for the manager's goroutines. What they leave undone is stored, for any node.
func (m *Manager) Close() error {
	m.stop()
	m.workers.Wait()
	return nil
}

// every does a chore now, at each interval and whenever the bell rings, until Close.
func (m *Manager) every(interval time.Duration, bell hub.Bell, chore func(context.Context) error, complaint string) {
	m.workers.Go(func() {
		hub.Chore{Do: chore, Interval: interval, Bell: bell, Timeout: stepTimeout, Failure: complaint}.Repeat(m.ctx, m.log)
	})
}

// warn logs a failure that a later chore will make good.
func (m *Manager) warn(err error, message string) {
	if err != nil && m.ctx.Err() == nil {
		m.log.Warn(message, "error", err)
	}
}

// ended tells all on this node who have a use for a task's end.
func (m *Manager) ended(id string) {
	m.mayStart.Wake()
	m.mayDeliver.Wake()
	m.mu.Lock()
	defer m.mu.Unlock()
	for bell, awaited := range m.waiting {
		if awaited == id {
			bell.Wake()
		}
	}
}

// Wait returns a task once it has ended. When giveUp is closed, it returns the
// task as it stands. The task goes on whatever becomes of the caller.
func (m *Manager) Wait(ctx context.Context, id string, giveUp <-chan struct{}) (*Task, error) {
	bell := hub.NewBell()
	m.mu.Lock()
	m.waiting[bell] = id
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.waiting, bell)
	}()
	for ticks := time.Tick(tick); ; {
		t, err := m.Task(ctx, id)
		if err != nil || t.Status.Ended() {
			return t, err
		}
		select {
		case <-bell:
		case <-ticks: // another node may be the one to end it
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-giveUp:
			// A node stops as soon as its last run has ended, which may be this one.
			if t, err = m.Task(ctx, id); err == nil && t.Status == Running {
				err = m.advance(ctx, t)
			}
			if err != nil {
				return nil, err
			}
			return m.Task(ctx, id)
		}
	}
}
