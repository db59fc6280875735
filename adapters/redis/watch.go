package redis

import (
	"context"
	"hash/maphash"
	"maps"
	"runtime"
	"slices"
	"sync"

	goredis "github.com/redis/go-redis/v9"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

// watch is the wish for one channel's messages. It is unplaced, then pending on
// a link, then live; after any break it is unplaced again.
type watch struct {
	channel string
	user    protocol.User
	signals bool // the channel is this node's own, and there is no user

	// Guarded by watches.mu.
	ready      chan struct{}
	released   bool // ready is closed, so the hub must be told when messages start to flow
	link       *link
	subscribed bool // by the last word of Redis on that link
	live       bool
}

func (w *watch) releaseLocked() {
	if !w.released {
		w.released = true
		close(w.ready)
	}
}

// watches are all that this node has, and the links that carry them.
// The Receiver is never called with mu held.
type watches struct {
	added hub.Bell // to unplaced
	seed  maphash.Seed
	// lanes is the number of links to each master. The hub writes to its clients
	// on a link's goroutine, so one link would hold a node to one core.
	lanes uint64

	mu        sync.Mutex
	byChannel map[string]*watch
	unplaced  map[*watch]struct{}
	links     map[route]*link
	setback   bool // something broke, so placing should not be tried again at once
}

// route says which link a channel belongs on.
type route struct {
	master *goredis.Client
	lane   uint64
}

func newWatches() watches {
	return watches{
		added: hub.NewBell(), seed: maphash.MakeSeed(), lanes: uint64(max(1, runtime.GOMAXPROCS(0)/2)),
		byChannel: map[string]*watch{}, unplaced: map[*watch]struct{}{}, links: map[route]*link{},
	}
}

// Watch implements [hub.Broker].
func (b *Broker) Watch(user protocol.User) <-chan struct{} {
	return b.watch(&watch{channel: b.names.events(user), user: user})
}

func (b *Broker) watch(w *watch) <-chan struct{} {
	ws := &b.watches
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if existing := ws.byChannel[w.channel]; existing != nil {
		return existing.ready
	}
	w.ready = make(chan struct{})
	if b.health.down.Load() {
		w.releaseLocked()
	}
	ws.byChannel[w.channel], ws.unplaced[w] = w, struct{}{}
	ws.added.Wake()
	return w.ready
}

// Unwatch implements [hub.Broker].
func (b *Broker) Unwatch(user protocol.User) {
	ws, channel := &b.watches, b.names.events(user)
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w := ws.byChannel[channel]; w != nil {
		w.detachLocked()
		delete(ws.byChannel, channel)
		delete(ws.unplaced, w)
	}
}

// detachLocked takes w off its link, if it has one, and leaves nobody waiting for it.
func (w *watch) detachLocked() {
	w.releaseLocked()
	if w.link != nil {
		w.link.setLocked(w.channel, nil)
	}
	w.link, w.subscribed, w.live = nil, false, false
}

// breakLocked has w placed anew.
func (ws *watches) breakLocked(w *watch) {
	w.detachLocked()
	ws.unplaced[w], ws.setback = struct{}{}, true
	ws.added.Wake()
}

// breakLinks ends every link, so that all watches are placed anew.
func (b *Broker) breakLinks() {
	b.watches.mu.Lock()
	defer b.watches.mu.Unlock()
	for _, l := range b.watches.links {
		l.end(errRejoined)
	}
}

func (b *Broker) keepPlacing() {
	ws := &b.watches
	for b.ctx.Err() == nil {
		select {
		case <-ws.added:
		case <-b.ctx.Done():
			return
		}
		ws.mu.Lock()
		setback := ws.setback
		ws.setback = false
		ws.mu.Unlock()
		if setback {
			b.doubt()
			hub.Sleep(b.ctx, retryDelay)
		}
		if b.health.down.Load() || b.place() != nil {
			b.releaseUnplaced()
		}
	}
}

// releaseUnplaced gives up, for now, on the watches that have no link.
func (b *Broker) releaseUnplaced() {
	ws := &b.watches
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for w := range ws.unplaced {
		ws.breakLocked(w)
	}
}

// place puts each unplaced watch on its link.
func (b *Broker) place() (failure error) {
	ws := &b.watches
	ws.mu.Lock()
	unplaced := slices.Collect(maps.Keys(ws.unplaced))
	ws.mu.Unlock()

	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	for _, w := range unplaced {
		master, err := b.masterOf(ctx, w.channel)
		if err != nil {
			failure = err
			continue
		}
		b.attach(w, route{master, maphash.String(ws.seed, w.channel) % ws.lanes})
	}
	return failure
}

func (b *Broker) masterOf(ctx context.Context, channel string) (*goredis.Client, error) {
	if b.cluster != nil {
		return b.cluster.MasterForKey(ctx, channel)
	}
	return b.client.(*goredis.Client), nil
}

func (b *Broker) attach(w *watch, r route) {
	ws := &b.watches
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if _, wanted := ws.unplaced[w]; !wanted {
		return
	}
	delete(ws.unplaced, w)
	if ws.links[r] == nil {
		ws.links[r] = b.startLink(r)
	}
	w.link = ws.links[r]
	w.link.setLocked(w.channel, w)
}
