// Package live shows what a whole cluster is doing, about once a second.
//
// The store knows which runs are open. What only a node knows, such as a run's tool
// or the rate of its tokens, the watcher's node asks the others for, by signals.
// So nothing is measured, sent or read while nobody watches.
package live

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const (
	interval = time.Second
	// minInterval is how soon a new watcher can bring the next round forward.
	minInterval  = 200 * time.Millisecond
	roundTimeout = 3 * time.Second
)

// Scope is some runs and connections: one user's, or without an OpenID a whole tenant's.
type Scope protocol.User

// Viewer is someone who looks.
type Viewer struct {
	protocol.User
	Admin bool
}

func (v Viewer) scope() Scope {
	if v.Admin {
		return Scope{Tenant: v.Tenant}
	}
	return Scope(v.User)
}

// OpenRun is what the store knows of a run that has not ended.
type OpenRun struct {
	User                     protocol.User
	ID, Conversation, Title  string
	Unlisted                 bool
	Channel, Agent, Workflow string
	Node                     string    // empty while it is queued
	Since                    time.Time // when it started, or was queued
}

// Store is what all nodes share.
type Store interface {
	// Nodes returns the ids of the nodes that are running, in order.
	Nodes(ctx context.Context) ([]string, error)
	// LiveRuns returns a scope's open runs: the running ones and then the queued, each oldest first.
	LiveRuns(ctx context.Context, in Scope) ([]OpenRun, error)
	// FindRun says whose a run is. One outside the scope is [protocol.CodeNotFound].
	FindRun(ctx context.Context, in Scope, id string) (user protocol.User, conversation string, err error)
}

// Config is what a Feed is made of. All fields are required.
type Config struct {
	Hub   *hub.Hub
	Runs  *run.Manager
	Store Store
	Log   *slog.Logger
}

// Feed is one node's part of the feed. It is safe for concurrent use.
type Feed struct {
	Config
	meter   meter
	signals chan string
	joined  hub.Bell
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu       sync.Mutex
	watchers map[*watcher]bool
	asking   map[string]chan report // by the id of the question
}

type watcher struct {
	Viewer
	send func(frame []byte)
}

// New starts a feed, which must be closed.
func New(cfg Config) *Feed {
	f := &Feed{
		Config: cfg, meter: meter{hub: cfg.Hub, runs: cfg.Runs}, signals: make(chan string, maxSignals), joined: hub.NewBell(),
		watchers: map[*watcher]bool{}, asking: map[string]chan report{},
	}
	ctx, stop := context.WithCancel(context.Background())
	f.stop = stop
	f.Hub.OnSignal(f.signalled)
	f.workers.Go(func() { f.converse(ctx) })
	f.workers.Go(func() { f.broadcast(ctx) })
	return f
}

// Close stops the feed.
func (f *Feed) Close() error {
	f.stop()
	f.workers.Wait()
	return nil
}

// Look returns what a viewer would be sent now.
func (f *Feed) Look(ctx context.Context, v Viewer) (Snapshot, error) {
	scenes, err := f.survey(ctx, []Viewer{v})
	if err != nil {
		return Snapshot{}, err
	}
	return scenes[v.scope()].snapshot(v), nil
}

// Watch calls send with a WebSocket frame soon and then each second, until stop is called. send must not block.
func (f *Feed) Watch(v Viewer, send func(frame []byte)) (stop func()) {
	w := &watcher{v, send}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watchers[w] = true
	f.joined.Wake()
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.watchers, w)
	}
}

// Cancel stops a run that the viewer can see, and reports whether there was anything left to stop.
func (f *Feed) Cancel(ctx context.Context, v Viewer, id string) (bool, error) {
	user, conversation, err := f.Store.FindRun(ctx, v.scope(), id)
	if err != nil {
		return false, err
	}
	stopped, err := f.Runs.Cancel(ctx, run.Cancellation{User: user, Conversation: conversation, Run: id})
	return stopped != "", err
}

// broadcast sleeps until there is a watcher, and does rounds until there is none.
func (f *Feed) broadcast(ctx context.Context) {
	for {
		select {
		case <-f.joined:
		case <-ctx.Done():
			return
		}
		watched, deserted := context.WithCancel(ctx)
		hub.Chore{Interval: interval, Bell: f.joined, Timeout: roundTimeout, Failure: "live feed not read", Do: func(ctx context.Context) error {
			f.mu.Lock()
			watchers := slices.Collect(maps.Keys(f.watchers))
			f.mu.Unlock()
			if len(watchers) == 0 {
				deserted()
				return nil
			}
			defer time.Sleep(minInterval)
			return f.round(ctx, watchers)
		}}.Repeat(watched, f.Log)
		deserted()
		f.mu.Lock()
		if len(f.watchers) > 0 {
			f.joined.Wake() // the chore may have taken this watcher's ring as it stopped
		}
		f.mu.Unlock()
	}
}

func (f *Feed) round(ctx context.Context, watchers []*watcher) error {
	frames := map[Viewer][]byte{}
	for _, w := range watchers {
		frames[w.Viewer] = nil
	}
	scenes, err := f.survey(ctx, slices.Collect(maps.Keys(frames)))
	if err != nil {
		return err
	}
	for v := range frames {
		frames[v] = protocol.LiveFrame(scenes[v.scope()].snapshot(v))
	}
	f.mu.Lock()
	watchers = slices.DeleteFunc(watchers, func(w *watcher) bool { return !f.watchers[w] }) // some have stopped meanwhile
	f.mu.Unlock()
	for _, w := range watchers {
		w.send(frames[w.Viewer])
	}
	return nil
}

// survey gathers all that is known of the viewers' scopes.
func (f *Feed) survey(ctx context.Context, viewers []Viewer) (map[Scope]*scene, error) {
	nodes, err := f.Store.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	scenes := map[Scope]*scene{}
	for _, v := range viewers {
		scenes[v.scope()] = &scene{nodes: nodes, readings: map[string]reading{}}
	}
	scopes := slices.Collect(maps.Keys(scenes))
	for _, r := range f.ask(ctx, nodes, scopes) {
		for i, reading := range r.Readings {
			scenes[scopes[i]].readings[r.Node] = reading
		}
	}
	for scope, s := range scenes {
		if s.runs, err = f.Store.LiveRuns(ctx, scope); err != nil {
			return nil, err
		}
	}
	return scenes, nil
}
