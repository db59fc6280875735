package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"strings"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/httpcall"
	"github.com/larkpal/larkpal/hub/tool/mcpserver"
	"github.com/larkpal/larkpal/hub/tool/secret"
	"github.com/larkpal/larkpal/protocol"
)

// Parts are what a Registry is made of. All are required.
type Parts struct {
	Catalog *catalog.Catalog
	Servers *mcpserver.Servers
	Send    httpcall.Sender
	Scripts Interpreter
	Log     *slog.Logger
}

// Interpreter runs the code of tools. Its errors about the code are [protocol.Error]s.
type Interpreter interface {
	// Check refuses code that does not parse.
	Check(ctx context.Context, code string) error
	// Run returns what main makes of the arguments.
	Run(ctx context.Context, code string, arguments json.RawMessage) (string, error)
}

// Registry is the tools of all tenants. It is safe for concurrent use, once its builtins have been added.
type Registry struct {
	parts    Parts
	stored   catalog.Collection[Spec, struct{}]
	builtins []Builtin
}

// New returns a registry without builtins.
func New(parts Parts) *Registry {
	return &Registry{parts: parts, stored: catalog.Open[Spec, struct{}](parts.Catalog, Kind)}
}

// Create stores a new tool.
func (r *Registry) Create(ctx context.Context, in catalog.Scope, spec Spec) (*Entry, error) {
	if err := r.prepare(ctx, in, &spec); err != nil {
		return nil, err
	}
	return r.stored.Create(ctx, in, Entry{Header: catalog.Header{Status: Active}, Spec: spec})
}

// Get returns a tool.
func (r *Registry) Get(ctx context.Context, in catalog.Scope, id string) (*Entry, error) {
	return r.stored.Get(ctx, in, id)
}

// List returns a page of tools.
func (r *Registry) List(ctx context.Context, in catalog.Scope, q catalog.Query) (catalog.Page[*Entry], error) {
	return r.stored.List(ctx, in, q)
}

// Update changes a tool. Renaming it does not change what it does, unless the new name is a builtin's.
func (r *Registry) Update(ctx context.Context, in catalog.Scope, id string, edit func(Spec) (Spec, error)) (*Entry, error) {
	return r.stored.Update(ctx, in, id, func(e *Entry) (err error) {
		before := e.Spec
		if e.Spec, err = edit(before); err != nil {
			return err
		}
		r.keepTarget(&e.Spec, before)
		if err := r.prepare(ctx, in, &e.Spec); err != nil {
			return err
		}
		if httpcall.Origin(e.Spec.Config.URL) != httpcall.Origin(before.Config.URL) {
			return secret.RequireAnew(&e.Spec)
		}
		return nil
	})
}

// Delete removes a tool that nothing uses.
func (r *Registry) Delete(ctx context.Context, in catalog.Scope, id string) error {
	return r.stored.Delete(ctx, in, id)
}

// keepTarget writes down what a tool's old name has said so far.
func (r *Registry) keepTarget(s *Spec, before Spec) {
	if s.Type != before.Type || strings.TrimSpace(s.Name) == before.Name {
		return
	}
	switch s.Type {
	case TypeBuiltin:
		if _, err := r.builtin(s.builtinName()); err != nil {
			s.Config.Builtin = cmp.Or(s.Config.Builtin, before.builtinName())
		}
	case TypeMCP:
		s.Config.ToolName = cmp.Or(s.Config.ToolName, before.serversName())
	}
}

func (s Spec) builtinName() string { return cmp.Or(s.Config.Builtin, s.Name) }
func (s Spec) serversName() string { return cmp.Or(s.Config.ToolName, s.Name) }

// prepare tidies a spec, and refuses one that cannot work.
func (r *Registry) prepare(ctx context.Context, in catalog.Scope, s *Spec) error {
	s.Name, s.DisplayName, s.Config.URL = strings.TrimSpace(s.Name), strings.TrimSpace(s.DisplayName), strings.TrimSpace(s.Config.URL)
	if s.Secrets == nil {
		s.Secrets = map[string]string{}
	}
	if err := cmp.Or(s.checkFields(), s.prepareParameters()); err != nil {
		return err
	}
	switch s.Type {
	case TypeBuiltin:
		return r.prepareBuiltin(s)
	case TypeHTTP:
		return s.prepareHTTP()
	case TypeCode:
		if strings.TrimSpace(s.Config.Code) == "" {
			return protocol.Errorf(protocol.CodeInvalid, "%s must not be blank", "config.code").At("config.code", nil)
		}
		return r.parts.Scripts.Check(ctx, s.Config.Code)
	default:
		return r.prepareMCP(ctx, in, s)
	}
}

func (s *Spec) prepareHTTP() error {
	parameters := tool.OutlineOf(s.Parameters)
	for name, value := range s.Secrets {
		if !httpcall.IsPlaceholder(name) || parameters.Declares(name) {
			return protocol.Errorf(protocol.CodeInvalid, "a secret cannot be named %.100q: use letters, digits and _, and no parameter's name", name).At("secrets", nil)
		}
		s.Secrets[name] = strings.TrimSpace(value) // a pasted key often ends in a line break
	}
	return s.Config.template().Check()
}

func (r *Registry) prepareMCP(ctx context.Context, in catalog.Scope, s *Spec) error {
	if s.Config.MCPServerID == "" {
		return protocol.Errorf(protocol.CodeInvalid, "%s must not be blank", "config.mcp_server_id").At("config.mcp_server_id", nil)
	}
	server, err := r.parts.Servers.Get(ctx, in, s.Config.MCPServerID)
	if err != nil {
		return err
	}
	s.uses = []catalog.Use{{Kind: mcpserver.Kind, ID: server.ID}}
	if _, err := server.State.Find(s.serversName()); err != nil && server.Status == mcpserver.Connected {
		return protocol.Errorf(protocol.CodeInvalid, "%v", err).At("config.tool_name", s.serversName())
	}
	return nil
}
