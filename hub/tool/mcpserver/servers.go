package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/tool/secret"
	"github.com/larkpal/larkpal/protocol"
)

// Servers is the MCP servers of all tenants, as one node sees them.
type Servers struct {
	stored catalog.Collection[Spec, State]
	dial   Dialer
	pool   *pool
	idle   time.Duration
	log    *slog.Logger
}

// New returns the servers of a catalog. Call Sweep every few seconds, and Close after use.
// A connection is closed once nobody has used it for the time idle.
func New(c *catalog.Catalog, dial Dialer, idle time.Duration, log *slog.Logger) *Servers {
	s := &Servers{stored: catalog.Open[Spec, State](c, Kind), dial: dial, idle: idle, log: log}
	s.pool = newPool(s.open)
	return s
}

// Close ends this node's connections, and waits for their processes.
func (s *Servers) Close() error {
	s.pool.close()
	return nil
}

// Create registers a server. Failing to connect shows in its status, and is no error.
func (s *Servers) Create(ctx context.Context, in catalog.Scope, spec Spec) (*Server, error) {
	if err := cmp.Or(spec.permit(in), spec.prepare()); err != nil {
		return nil, err
	}
	fresh := Server{Spec: spec}
	reset(&fresh)
	server, err := s.stored.Create(ctx, in, fresh)
	if err != nil {
		return nil, err
	}
	return s.settle(ctx, server)
}

// Get returns a server.
func (s *Servers) Get(ctx context.Context, in catalog.Scope, id string) (*Server, error) {
	return s.stored.Get(ctx, in, id)
}

// List returns a page of servers.
func (s *Servers) List(ctx context.Context, in catalog.Scope, q catalog.Query) (catalog.Page[*Server], error) {
	return s.stored.List(ctx, in, q)
}

// Update changes a server. A new transport or config ends its connections on all nodes.
func (s *Servers) Update(ctx context.Context, in catalog.Scope, id string, edit func(Spec) (Spec, error)) (*Server, error) {
	server, err := s.change(ctx, in, id, func(e *Server) error {
		spec, err := edit(e.Spec)
		if err != nil {
			return err
		}
		if err := cmp.Or(spec.permit(in), spec.prepare()); err != nil {
			return err
		}
		if spec.recipient() != e.Spec.recipient() {
			if err := secret.RequireAnew(&spec); err != nil {
				return err
			}
			e.State.Tools = nil
		}
		before := e.Spec
		if e.Spec = spec; spec.Transport != before.Transport || !bytes.Equal(protocol.Marshal(spec.Config), protocol.Marshal(before.Config)) {
			reset(e)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.settle(ctx, server)
}

// Delete removes a server that nothing uses.
func (s *Servers) Delete(ctx context.Context, in catalog.Scope, id string) error {
	if _, err := s.permitted(ctx, in, id); err != nil {
		return err
	}
	if err := s.stored.Delete(ctx, in, id); err != nil {
		return err
	}
	s.pool.retireIf(id, func(*link) bool { return true })
	return nil
}

// Connect lets all nodes use a server, and proves that this one can.
func (s *Servers) Connect(ctx context.Context, in catalog.Scope, id string) (*Server, error) {
	_, err := s.change(ctx, in, id, func(e *Server) error {
		if e.Status == Disconnected {
			e.Status = Connecting
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.Refresh(ctx, in, id)
}

// Disconnect keeps all nodes from using a server. Calls under way may finish.
func (s *Servers) Disconnect(ctx context.Context, in catalog.Scope, id string) (*Server, error) {
	return s.change(ctx, in, id, func(e *Server) error {
		reset(e)
		e.Status = Disconnected
		return nil
	})
}

// Refresh asks a server for its tools.
func (s *Servers) Refresh(ctx context.Context, in catalog.Scope, id string) (*Server, error) {
	server, err := s.permitted(ctx, in, id)
	if err != nil {
		return nil, err
	}
	if err := s.relist(ctx, server); err != nil {
		return nil, err
	}
	return s.stored.Get(ctx, in, id)
}

// Sweep closes this node's connections that are idle, or whose record has changed or gone.
// Without connections it costs nothing.
func (s *Servers) Sweep(ctx context.Context) error {
	for _, known := range s.pool.servers() {
		server, err := s.stored.Get(ctx, catalog.Scope{Tenant: known.Tenant}, known.ID)
		if err != nil && !protocol.HasCode(err, Kind.NotFound) {
			return err
		}
		s.pool.retireIf(known.ID, func(l *link) bool {
			return server == nil || l.outdated(server) || l.users == 0 && time.Since(l.used) > s.idle
		})
	}
	return nil
}

func (s *Servers) permitted(ctx context.Context, in catalog.Scope, id string) (*Server, error) {
	server, err := s.stored.Get(ctx, in, id)
	if err != nil {
		return nil, err
	}
	return server, server.Spec.permit(in)
}

// change is an update by an admin. This node acts on it at once, and the others at their next sweep or call.
func (s *Servers) change(ctx context.Context, in catalog.Scope, id string, apply func(*Server) error) (*Server, error) {
	server, err := s.stored.Update(ctx, in, id, func(e *Server) error {
		if err := e.Spec.permit(in); err != nil {
			return err
		}
		return apply(e)
	})
	if err == nil {
		s.pool.retireIf(id, func(l *link) bool { return l.outdated(server) })
	}
	return server, err
}

// reset begins a new epoch.
func reset(e *Server) {
	e.Status, e.State = Disconnected, State{Epoch: e.State.Epoch + 1, Tools: e.State.Tools}
	if *e.Spec.AutoConnect {
		e.Status = Connecting
	}
}

// settle waits for a server that is connecting, and returns it as it then is.
func (s *Servers) settle(ctx context.Context, server *Server) (*Server, error) {
	if server.Status != Connecting {
		return server, nil
	}
	return s.await(ctx, server, min(server.Spec.timeout(), defaultTimeout))
}

// await connects, or begins to, and returns the record, which tells how that went.
func (s *Servers) await(ctx context.Context, server *Server, patience time.Duration) (*Server, error) {
	_ = s.use(ctx, server, patience, func(context.Context, *link) error { return nil })
	return s.stored.Get(ctx, catalog.Scope{Tenant: server.Tenant}, server.ID)
}
