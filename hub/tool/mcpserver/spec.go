// Package mcpserver keeps the MCP servers that admins register, and each node's connections to them.
//
// The stored record is the truth: it has the status and the list of tools. A node
// connects when it first has a call to make, so every node can use every server.
package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/tool/httpcall"
	"github.com/larkpal/larkpal/hub/tool/secret"
	"github.com/larkpal/larkpal/protocol"
)

// Kind is the kind of MCP servers.
var Kind = &catalog.Kind{
	Name: "mcp_server", Prefix: "mcp_", Noun: protocol.Phrasef("MCP server"),
	NotFound: protocol.CodeMCPNotFound, NameTaken: protocol.CodeConflict,
}

// The transports.
const (
	Stdio = "stdio"
	SSE   = "sse"
	HTTP  = "http"
)

// The statuses. All but Disconnected let a node try to connect.
const (
	Connecting   = "connecting"
	Connected    = "connected"
	Failed       = "error"
	Disconnected = "disconnected"
)

const defaultTimeout = time.Minute

// Spec is what an admin writes of a server.
type Spec struct {
	Name        string `json:"name"`
	Description string `json:"description" required:"false" maxLength:"4000"`
	Transport   string `json:"transport" enum:"stdio,sse,http"`
	Config      Config `json:"config"`
	AutoConnect *bool  `json:"auto_connect" required:"false" doc:"Connect when it is registered and when its config changes. The default is true."`
}

// Config says how to reach a server.
type Config struct {
	Command string            `json:"command,omitempty" doc:"For stdio."`
	Args    []string          `json:"args,omitzero" required:"false" nullable:"false" maxItems:"200"`
	Env     map[string]string `json:"env,omitzero" required:"false" maxProperties:"100" doc:"The values are write-only."`

	URL     string            `json:"url,omitempty" maxLength:"8192" doc:"For sse and http."`
	Headers map[string]string `json:"headers,omitzero" required:"false" maxProperties:"100" doc:"The values are write-only."`

	TimeoutMS        int  `json:"timeout_ms,omitempty" minimum:"1" maximum:"600000" doc:"Of one call. The default is 60000."`
	RequiresApproval bool `json:"requires_approval,omitempty" doc:"A person must allow each call that an agent makes."`
}

// State is what was learnt by connecting.
type State struct {
	// Epoch grows whenever the connections made so far must go.
	Epoch       int       `json:"epoch"`
	Tools       []Tool    `json:"tools"`
	ConnectedAt time.Time `json:"connected_at"`
	LastError   string    `json:"last_error"`
}

// Server is a registered server.
type Server = catalog.Entry[Spec, State]

// Tool is a tool as its server lists it.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Idempotent  bool            `json:"idempotent" doc:"The server says that repeating a call does no harm."`
	ReadOnly    bool            `json:"-"`
}

// Result is a server's answer to a call.
type Result struct {
	Content    []json.RawMessage `json:"content" nullable:"false"`
	Structured json.RawMessage   `json:"structured_content,omitempty"`
	IsError    bool              `json:"is_error"`
	// Text is all of it for a model.
	Text string `json:"-"`
}

// ErrSessionGone says that a connection had ended before a call, which therefore has not run.
var ErrSessionGone = errors.New("the session has ended")

// Dialer connects to a server whose secrets have been revealed. The connection lasts until ctx ends, or Close.
// Its errors, and the connection's, hold no URL.
type Dialer func(ctx context.Context, tenant string, spec Spec) (Connection, error)

// Connection is a session with a server. It is safe for concurrent use.
type Connection interface {
	Tools(ctx context.Context) ([]Tool, error)
	// Call passes the server's progress on to that of ctx. Whatever the server answers is
	// a Result, a refusal too: an error is the connection's.
	Call(ctx context.Context, name string, arguments json.RawMessage) (Result, error)
	// Close returns when nothing of the connection is left.
	Close()
}

// Index implements [catalog.Spec].
func (s Spec) Index() catalog.Index { return catalog.Index{Name: s.Name, Type: s.Transport} }

// MapSecrets implements [catalog.Secretive].
func (s *Spec) MapSecrets(replace secret.Replace) {
	secret.MapValues("config.env", s.Config.Env, replace)
	secret.MapValues("config.headers", s.Config.Headers, replace)
	s.Config.URL = secret.MapQuery("config.url", s.Config.URL, replace)
}

func (s Spec) timeout() time.Duration {
	return cmp.Or(time.Duration(s.Config.TimeoutMS)*time.Millisecond, defaultTimeout)
}

// recipient is who gets the secrets.
func (s Spec) recipient() string {
	return httpcall.Origin(s.Config.URL) + string(protocol.Marshal(append([]string{s.Config.Command}, s.Config.Args...)))
}

func (s Spec) permit(in catalog.Scope) error {
	if s.Transport == Stdio && !in.Operator {
		return protocol.Errorf(protocol.CodeForbidden, "a stdio server is a process on the host, which only the operator may manage")
	}
	return nil
}

// prepare fills in the defaults, and refuses what cannot work.
func (s *Spec) prepare() error {
	c := &s.Config
	s.Name, c.Command, c.URL = strings.TrimSpace(s.Name), strings.TrimSpace(c.Command), strings.TrimSpace(c.URL)
	s.AutoConnect = cmp.Or(s.AutoConnect, new(true))
	if s.Transport != Stdio {
		if c.Command != "" || len(c.Args)+len(c.Env) > 0 {
			return protocol.Errorf(protocol.CodeInvalid, "command, args and env are only for the transport stdio").At("config", nil)
		}
		return httpcall.CheckTarget(c.URL, c.Headers)
	}
	hasNUL := func(text string) bool { return strings.ContainsRune(text, 0) }
	switch {
	case c.URL != "" || len(c.Headers) > 0:
		return protocol.Errorf(protocol.CodeInvalid, "url and headers are only for the transports sse and http").At("config", nil)
	case c.Command == "":
		return protocol.Errorf(protocol.CodeInvalid, "%s must not be blank", "config.command").At("config.command", nil)
	case hasNUL(c.Command) || slices.ContainsFunc(c.Args, hasNUL):
		return protocol.Errorf(protocol.CodeInvalid, "a command cannot hold a NUL character").At("config", nil)
	}
	for name, value := range c.Env {
		if name == "" || strings.Contains(name, "=") || hasNUL(name+value) {
			return protocol.Errorf(protocol.CodeInvalid, "%.100q cannot be an environment variable", name).At("config.env", nil)
		}
	}
	return nil
}
