package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/httpcall"
	"github.com/larkpal/larkpal/hub/tool/mcpserver"
	"github.com/larkpal/larkpal/hub/tool/secret"
)

const (
	defaultTimeout     = 30 * time.Second
	defaultCodeTimeout = 5 * time.Second
)

var anyArguments = json.RawMessage(`{"type":"object","properties":{}}`)

// Resolve returns the tools for one run. A tool's id gives exactly that tool, and an MCP
// server's gives all of its tools, or none while it is disconnected. Their names are
// legal and distinct, and do not depend on the order of the ids.
//
// Each Call checks its arguments, and applies the tool's timeout, retries and bound on
// output. Its errors are [protocol.Error]s, unless its context has ended.
func (r *Registry) Resolve(ctx context.Context, tenant string, ids []string) ([]tool.Tool, error) {
	in := catalog.Scope{Tenant: tenant}
	var found []candidate
	for i, id := range ids {
		if slices.Contains(ids[:i], id) {
			continue
		}
		resolve := r.resolveTool
		if isServer(id) {
			resolve = r.resolveServer
		}
		more, err := resolve(ctx, in, id)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	return distinct(found), nil
}

// Test calls a tool for an admin, who is not asked for approval.
func (r *Registry) Test(ctx context.Context, in catalog.Scope, id string, arguments json.RawMessage) (string, error) {
	found, err := r.resolveTool(ctx, in, id)
	if err != nil {
		return "", err
	}
	return found[0].Call(ctx, arguments)
}

// Effective returns a tool's spec with the description and parameters that a model gets.
func (r *Registry) Effective(ctx context.Context, e *Entry) (Spec, error) {
	t, err := r.bind(ctx, e)
	spec := e.Spec
	spec.Description, spec.Parameters = t.Description, t.Parameters
	return spec, err
}

func (r *Registry) resolveTool(ctx context.Context, in catalog.Scope, id string) ([]candidate, error) {
	e, err := r.stored.Get(ctx, in, id)
	if err != nil {
		return nil, err
	}
	t, err := r.bind(ctx, e)
	if err != nil {
		return nil, err
	}
	return []candidate{{Tool: r.harden(t, e.Spec.Config.RetryCount), source: id}}, nil
}

func (r *Registry) resolveServer(ctx context.Context, in catalog.Scope, id string) ([]candidate, error) {
	server, err := r.parts.Servers.Get(ctx, in, id)
	if err != nil {
		return nil, err
	}
	tools, err := r.parts.Servers.Offered(ctx, server)
	found := make([]candidate, len(tools))
	for i, t := range tools {
		found[i] = candidate{r.harden(t, 0), id, server.Spec.Name}
	}
	return found, err
}

// bind lays what the admin has written over what the tool's type provides.
func (r *Registry) bind(ctx context.Context, e *Entry) (t tool.Tool, err error) {
	spec, config := e.Spec, e.Spec.Config
	timeout := time.Duration(config.TimeoutMS) * time.Millisecond
	switch spec.Type {
	case TypeBuiltin:
		t, err = r.bindBuiltin(e)
	case TypeHTTP:
		t = tool.Tool{Repeatable: config.template().IsSafe(), Call: r.request(e)}
	case TypeCode:
		t = tool.Tool{Timeout: defaultCodeTimeout, Call: func(ctx context.Context, arguments json.RawMessage) (string, error) {
			return r.parts.Scripts.Run(ctx, config.Code, arguments)
		}}
	default:
		t, err = r.bindMCP(ctx, e, timeout)
	}
	t.Name, t.OriginalName, t.Description = tool.LegalName(spec.Name), spec.Name, cmp.Or(spec.Description, t.Description)
	t.Timeout = cmp.Or(timeout, t.Timeout, defaultTimeout)
	t.NeedsApproval, t.Repeatable = t.NeedsApproval || config.RequiresApproval, t.Repeatable || config.Idempotent
	switch {
	case spec.Parameters != nil:
		t.Parameters = spec.Parameters
	case t.Parameters == nil:
		t.Parameters = anyArguments
	}
	return t, err
}

func (r *Registry) bindBuiltin(e *Entry) (tool.Tool, error) {
	b, err := r.builtin(e.Spec.builtinName())
	if b.Bind != nil {
		b.Call = b.Bind(e.Tenant, e.Spec.Config.KnowledgeIDs)
	}
	if e.Spec.Parameters != nil { // which may let through what the builtin cannot take
		b.Call = checked(b.Parameters, b.Call)
	}
	return b.Tool, err
}

func (r *Registry) bindMCP(ctx context.Context, e *Entry, timeout time.Duration) (tool.Tool, error) {
	server, err := r.parts.Servers.Get(ctx, catalog.Scope{Tenant: e.Tenant}, e.Spec.Config.MCPServerID)
	if err != nil {
		return tool.Tool{}, err
	}
	listed, err := server.State.Find(e.Spec.serversName())
	if err != nil {
		listed = mcpserver.Tool{Name: e.Spec.serversName()} // the server has the last word, when it is called
	}
	return r.parts.Servers.Bind(server, listed, timeout), nil
}

func (r *Registry) request(e *Entry) tool.Func {
	return func(ctx context.Context, arguments json.RawMessage) (string, error) {
		given, err := tool.ParseArguments(arguments)
		if err != nil {
			return "", err
		}
		spec, err := r.stored.Reveal(e)
		if err != nil {
			return "", err
		}
		request, err := spec.Config.template().Render(tool.OutlineOf(spec.Parameters), given, spec.Secrets)
		if err != nil {
			return "", err
		}
		response, err := r.parts.Send(ctx, e.Tenant, request)
		return httpcall.Outcome(response, err, secret.NewRedactor(&spec))
	}
}
