package mcpserver

import (
	"context"
	"sync"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/tool/secret"
)

// pool holds a node's connections: one in use for each server, besides retired ones that still have calls.
type pool struct {
	open  func(context.Context, *Server) (session, error)
	ctx   context.Context // ends at close
	stop  context.CancelFunc
	tasks sync.WaitGroup

	mu    sync.Mutex
	links map[string]*link // by the server's id
}

// session is a connection, and what hides the secrets that it was given.
type session struct {
	Connection
	hide secret.Redactor
}

// link is one attempt to connect, shared by all who need it. Its goroutine owns the connection.
type link struct {
	server catalog.Header
	epoch  int
	end    context.CancelFunc

	ready chan struct{} // closed once the next two are set
	session
	err error

	// Under the pool's lock.
	users int
	used  time.Time
}

func newPool(open func(context.Context, *Server) (session, error)) *pool {
	p := &pool{open: open, links: map[string]*link{}}
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

func (l *link) outdated(by *Server) bool { return l.epoch < by.State.Epoch }

// acquire returns a server's link, which may not be ready, or nil after close. Release it after use.
func (p *pool) acquire(server *Server) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return nil
	}
	l := p.links[server.ID]
	if l != nil && l.outdated(server) {
		p.retireLocked(l)
		l = nil
	}
	if l == nil {
		ctx, end := context.WithCancel(p.ctx)
		l = &link{server: server.Header, epoch: server.State.Epoch, end: end, ready: make(chan struct{})}
		p.links[server.ID] = l
		p.tasks.Go(func() { p.keep(ctx, l, server) })
	}
	l.users++
	return l
}

func (p *pool) keep(ctx context.Context, l *link, server *Server) {
	if l.session, l.err = p.open(ctx, server); l.err != nil {
		p.retire(l)
		close(l.ready)
		return
	}
	close(l.ready)
	<-ctx.Done()
	l.Close()
}

func (p *pool) release(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l.users, l.used = l.users-1, time.Now()
	if l.users == 0 && p.links[l.server.ID] != l {
		l.end()
	}
}

// retire gives a link no more users, and ends it after its last.
func (p *pool) retire(l *link) {
	p.retireIf(l.server.ID, func(current *link) bool { return current == l })
}

// retireIf asks about a server's link, if it has one, under the lock.
func (p *pool) retireIf(id string, due func(*link) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l := p.links[id]; l != nil && due(l) {
		p.retireLocked(l)
	}
}

func (p *pool) retireLocked(l *link) {
	delete(p.links, l.server.ID)
	if l.users == 0 {
		l.end()
	}
}

func (p *pool) servers() (linked []catalog.Header) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.links {
		linked = append(linked, l.server)
	}
	return linked
}

func (p *pool) close() {
	p.mu.Lock()
	p.stop() // under the lock, so that no link begins after it
	p.mu.Unlock()
	p.tasks.Wait()
}
