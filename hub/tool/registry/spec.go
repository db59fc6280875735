// Package registry keeps the tools that admins define, and makes them callable for agents and workflows.
//
// Each resolution reads the stored tools, so a change counts from the next run, on every
// node. An http tool's secrets are decrypted only for a call, and hidden in what it returns.
package registry

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/schema"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/httpcall"
	"github.com/larkpal/larkpal/hub/tool/mcpserver"
	"github.com/larkpal/larkpal/hub/tool/secret"
	"github.com/larkpal/larkpal/protocol"
)

// Kind is the kind of tools.
var Kind = &catalog.Kind{
	Name: "tool", Prefix: "tool_", Noun: protocol.Phrasef("tool"),
	NotFound: protocol.CodeToolNotFound, NameTaken: protocol.CodeToolNameTaken,
}

// The types of tool.
const (
	TypeBuiltin = "builtin"
	TypeHTTP    = "http"
	TypeCode    = "code"
	TypeMCP     = "mcp"
)

// Active is the status of every tool.
const Active = "active"

const maxParameters = 64 << 10

// Spec is what an admin writes of a tool.
type Spec struct {
	Name        string            `json:"name"`
	DisplayName string            `json:"display_name" required:"false"`
	Description string            `json:"description" required:"false" maxLength:"4000"`
	Type        string            `json:"type" enum:"builtin,http,code,mcp"`
	Parameters  json.RawMessage   `json:"parameters,omitempty" doc:"The JSON Schema of the arguments. A builtin or an MCP tool has its own by default."`
	Config      Config            `json:"config" required:"false"`
	Secrets     map[string]string `json:"secrets" required:"false" maxProperties:"50" doc:"What an http tool's placeholders stand for. The values are write-only."`

	uses []catalog.Use // set by prepare
}

// Config is a tool's settings. Each type has some of its own.
type Config struct {
	TimeoutMS        int  `json:"timeout_ms,omitempty" minimum:"1" maximum:"600000" doc:"Of one try."`
	RetryCount       int  `json:"retry_count,omitempty" minimum:"0" maximum:"5" doc:"Only a tool that is safe to repeat is tried again."`
	Idempotent       bool `json:"idempotent,omitempty" doc:"Says that the tool is safe to repeat."`
	RequiresApproval bool `json:"requires_approval,omitempty" doc:"A person must allow each call."`

	Builtin      string   `json:"builtin,omitempty" doc:"Which builtin, if the tool's name does not say."`
	KnowledgeIDs []string `json:"knowledge_ids,omitempty" nullable:"false" maxItems:"20" doc:"For the builtin that searches knowledge bases."`

	Method  string            `json:"method,omitempty" enum:"GET,HEAD,POST,PUT,PATCH,DELETE"`
	URL     string            `json:"url,omitempty" maxLength:"8192"`
	Headers map[string]string `json:"headers,omitempty" maxProperties:"100"`
	Body    json.RawMessage   `json:"body,omitempty"`

	Code string `json:"code,omitempty" maxLength:"262144" doc:"JavaScript that defines main(args)."`

	MCPServerID string `json:"mcp_server_id,omitempty"`
	ToolName    string `json:"tool_name,omitempty" doc:"The server's name for the tool, if it is another."`
}

// Entry is a stored tool.
type Entry = catalog.Entry[Spec, struct{}]

// Use turns an id that [Registry.Resolve] takes into what a Spec's Index needs.
func Use(id string, missing *protocol.Error) catalog.Use {
	if isServer(id) {
		return catalog.Use{Kind: mcpserver.Kind, ID: id, Missing: missing}
	}
	return catalog.Use{Kind: Kind, ID: id, Missing: missing}
}

func isServer(id string) bool { return strings.HasPrefix(id, mcpserver.Kind.Prefix) }

// Index implements [catalog.Spec].
func (s Spec) Index() catalog.Index {
	return catalog.Index{Name: s.Name, DisplayName: s.DisplayName, Type: s.Type, Uses: s.uses}
}

// MapSecrets implements [catalog.Secretive].
func (s *Spec) MapSecrets(replace secret.Replace) {
	secret.MapValues("secrets", s.Secrets, replace)
	s.Config.URL = secret.MapQuery("config.url", s.Config.URL, replace)
	for name, value := range s.Config.Headers {
		if httpcall.CarriesCredential(name, value) {
			s.Config.Headers[name] = replace("config.headers."+name, value)
		}
	}
}

// MissingSecrets returns the placeholders that stand for nothing yet.
func (s Spec) MissingSecrets() []string {
	parameters := tool.OutlineOf(s.Parameters)
	return slices.DeleteFunc(s.Config.template().Placeholders(), func(name string) bool { return s.Secrets[name] != "" || parameters.Declares(name) })
}

func (c Config) template() httpcall.Template {
	return httpcall.Template{Method: c.Method, URL: c.URL, Headers: c.Headers, Body: c.Body}
}

// checkFields refuses the settings of another type, which would be ignored in silence.
func (s Spec) checkFields() error {
	c := s.Config
	for _, f := range []struct {
		name, owner string
		set         bool
	}{
		{"config.builtin", TypeBuiltin, c.Builtin != ""},
		{"config.knowledge_ids", TypeBuiltin, len(c.KnowledgeIDs) > 0},
		{"config.method", TypeHTTP, c.Method != ""},
		{"config.url", TypeHTTP, c.URL != ""},
		{"config.headers", TypeHTTP, len(c.Headers) > 0},
		{"config.body", TypeHTTP, c.Body != nil},
		{"secrets", TypeHTTP, len(s.Secrets) > 0},
		{"config.code", TypeCode, c.Code != ""},
		{"config.mcp_server_id", TypeMCP, c.MCPServerID != ""},
		{"config.tool_name", TypeMCP, c.ToolName != ""},
	} {
		if f.set && f.owner != s.Type {
			return protocol.Errorf(protocol.CodeInvalid, "%s is only for tools of type %s", f.name, f.owner).At(f.name, nil)
		}
	}
	return nil
}

// prepareParameters adds what model providers need of a schema. An empty one is the same as none.
func (s *Spec) prepareParameters() error {
	if s.Parameters == nil {
		return nil
	}
	if len(s.Parameters) > maxParameters {
		return badSchema(protocol.Phrasef("it can be at most %d bytes", maxParameters))
	}
	given, err := tool.ParseArguments(s.Parameters)
	if err != nil || given["type"] != nil && given["type"] != "object" {
		return badSchema(protocol.Phrasef(`it must be a JSON object whose type is "object"`))
	}
	if len(given) == 0 {
		s.Parameters = nil
		return nil
	}
	whole := map[string]any{"type": "object", "properties": map[string]any{}}
	maps.Copy(whole, given)
	s.Parameters = protocol.Marshal(whole)
	if _, err := schema.Compile(s.Parameters); err != nil {
		return badSchema(protocol.Phrasef("%.500s", err.Error()))
	}
	return nil
}

func badSchema(problem protocol.Phrase) error {
	return protocol.Errorf(protocol.CodeToolSchema, "parameters is not a usable JSON Schema: %v", problem).At("parameters", nil)
}
