package mcpserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/secret"
	"github.com/larkpal/larkpal/protocol"
)

// connectTimeout leaves a launcher such as npx the time to fetch its server.
const connectTimeout = 2 * time.Minute

var (
	errTimeout   = protocol.Errorf(protocol.CodeMCPTimeout, "the MCP server did not answer in time")
	errUnchanged = errors.New("there is nothing to store")
)

// use calls do with a working link. It calls again only after [ErrSessionGone].
func (s *Servers) use(ctx context.Context, server *Server, timeout time.Duration, do func(context.Context, *link) error) error {
	if server.Status == Disconnected {
		return protocol.Errorf(protocol.CodeMCPUnreachable, "the MCP server %q is disconnected", server.Spec.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	gone, err := s.try(ctx, server, do)
	if gone {
		_, err = s.try(ctx, server, do)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return tool.Transient(errTimeout)
	}
	return err
}

func (s *Servers) try(ctx context.Context, server *Server, do func(context.Context, *link) error) (gone bool, err error) {
	l := s.pool.acquire(server)
	if l == nil {
		return false, protocol.Errorf(protocol.CodeUnavailable, "the node is shutting down")
	}
	defer s.pool.release(l)
	select {
	case <-ctx.Done():
		return false, ctx.Err()
	case <-l.ready:
	}
	if l.err != nil {
		return false, tool.Transient(l.err)
	}
	if err = do(ctx, l); err == nil || ctx.Err() != nil {
		return false, err
	}
	s.pool.retire(l)
	return errors.Is(err, ErrSessionGone), tool.Transient(l.failure(err))
}

func (c session) failure(err error) error {
	return protocol.Errorf(protocol.CodeMCPUnreachable, "the connection to the MCP server failed: %.2000s", c.hide.Text(err.Error()))
}

// open connects and lists, and records how that went.
func (s *Servers) open(ctx context.Context, server *Server) (session, error) {
	spec, err := s.stored.Reveal(server)
	if err != nil {
		s.record(ctx, server, nil, err)
		return session{}, err
	}
	// The connection lives as long as its context, so that cannot have a deadline.
	life, abort := context.WithCancelCause(ctx)
	defer time.AfterFunc(connectTimeout, func() { abort(errTimeout) }).Stop()

	c := session{hide: secret.NewRedactor(&spec)}
	var tools []Tool
	if c.Connection, err = s.dial(life, server.Tenant, spec); err == nil {
		if tools, err = c.list(life); err != nil {
			c.Close()
		}
	}
	switch {
	case err == nil:
	case errors.Is(context.Cause(life), errTimeout):
		err = errTimeout
	default:
		err = c.failure(err)
	}
	s.record(ctx, server, tools, err)
	return c, err
}

func (c session) list(ctx context.Context) ([]Tool, error) {
	tools, err := c.Tools(ctx)
	for i := range tools {
		tools[i].Description, tools[i].Parameters = c.hide.Text(tools[i].Description), c.hide.JSON(tools[i].Parameters)
	}
	return tools, err
}

func (s *Servers) relist(ctx context.Context, server *Server) error {
	var tools []Tool
	err := s.use(ctx, server, server.Spec.timeout(), func(ctx context.Context, l *link) (err error) {
		if tools, err = l.list(ctx); err != nil {
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				s.pool.retire(l) // a tool may be slow, but a server that cannot list them hangs
			}
			return fmt.Errorf("%w: %w", ErrSessionGone, err) // whether or not it has, a listing can be repeated
		}
		return nil
	})
	if server.Status != Disconnected {
		s.record(ctx, server, tools, err)
	}
	return err
}

// record stores the outcome of listing a server's tools, if it is news and the epoch is still the same.
func (s *Servers) record(ctx context.Context, server *Server, tools []Tool, failure error) {
	_, err := s.stored.Update(ctx, catalog.Scope{Tenant: server.Tenant}, server.ID, func(e *Server) error {
		before := protocol.Marshal(e.State)
		switch {
		case failure != nil:
			e.Status, e.State.ConnectedAt, e.State.LastError = Failed, time.Time{}, protocol.Public(failure).Message
		case e.Status != Connected:
			e.Status, e.State.ConnectedAt, e.State.LastError = Connected, time.Now(), ""
			fallthrough
		default:
			e.State.Tools = tools
		}
		if e.State.Epoch != server.State.Epoch || bytes.Equal(before, protocol.Marshal(e.State)) {
			return errUnchanged
		}
		return nil
	})
	if err != nil && !errors.Is(err, errUnchanged) && !protocol.HasCode(err, Kind.NotFound) && ctx.Err() == nil {
		s.log.WarnContext(ctx, "an MCP server's status was not stored", "mcp_server", server.ID, "error", err)
	}
}
