package mcpserver

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

// Find returns a listed tool by its name, or by the one that a model is given.
func (s State) Find(name string) (Tool, error) {
	i := slices.IndexFunc(s.Tools, func(t Tool) bool { return t.Name == name || tool.LegalName(t.Name) == name })
	if i < 0 {
		return Tool{}, protocol.Errorf(protocol.CodeToolNotFound, "the MCP server has no tool named %.200q", name)
	}
	return s.Tools[i], nil
}

// Invoke calls a server's tool for an admin.
func (s *Servers) Invoke(ctx context.Context, in catalog.Scope, id, name string, arguments json.RawMessage) (Result, error) {
	server, err := s.permitted(ctx, in, id)
	if err == nil && server.Status != Connected {
		server, err = s.Refresh(ctx, in, id)
	}
	if err != nil {
		return Result{}, err
	}
	listed, err := server.State.Find(name)
	if err != nil {
		return Result{}, err
	}
	if arguments, err = tool.CheckArguments(listed.Parameters, arguments); err != nil {
		return Result{}, err
	}
	return s.call(ctx, server, listed.Name, arguments, server.Spec.timeout())
}

// Offered returns the tools that a server has for a run. That takes no connection, but one
// that has never answered is tried in the background, and waited for only a moment.
func (s *Servers) Offered(ctx context.Context, server *Server) ([]tool.Tool, error) {
	const patience = 2 * time.Second
	if server.Status == Disconnected {
		return nil, nil
	}
	if server.Status != Connected && len(server.State.Tools) == 0 {
		var err error
		if server, err = s.await(ctx, server, patience); err != nil {
			return nil, err
		}
	}
	tools := make([]tool.Tool, len(server.State.Tools))
	for i, listed := range server.State.Tools {
		tools[i] = s.Bind(server, listed, 0)
	}
	return tools, nil
}

// Bind makes a server's tool callable, within the server's timeout unless one is given.
// Each call reads the record anew, and so sees a change made on any node.
func (s *Servers) Bind(server *Server, listed Tool, timeout time.Duration) tool.Tool {
	if timeout == 0 {
		timeout = server.Spec.timeout()
	}
	return tool.Tool{
		Name: tool.LegalName(listed.Name), OriginalName: listed.Name, Description: listed.Description, Parameters: listed.Parameters,
		NeedsApproval: server.Spec.Config.RequiresApproval, Timeout: timeout, Repeatable: listed.Idempotent,
		Call: func(ctx context.Context, arguments json.RawMessage) (string, error) {
			current, err := s.stored.Get(ctx, catalog.Scope{Tenant: server.Tenant}, server.ID)
			if err != nil {
				return "", err
			}
			result, err := s.call(ctx, current, listed.Name, arguments, timeout)
			if err == nil && result.IsError {
				return "", protocol.Errorf(protocol.CodeToolFailed, "the tool failed: %.8000s", result.Text)
			}
			return result.Text, err
		},
	}
}

func (s *Servers) call(ctx context.Context, server *Server, name string, arguments json.RawMessage, timeout time.Duration) (result Result, err error) {
	report := tool.Progress(ctx)
	err = s.use(ctx, server, timeout, func(ctx context.Context, l *link) (err error) {
		ctx = tool.WithProgress(ctx, func(p protocol.Progress) {
			p.Message = l.hide.Text(p.Message)
			report(p)
		})
		result, err = l.Call(ctx, name, arguments)
		result.Text, result.Structured = l.hide.Text(result.Text), l.hide.JSON(result.Structured)
		for i, part := range result.Content {
			result.Content[i] = l.hide.JSON(part)
		}
		return err
	})
	return result, err
}
