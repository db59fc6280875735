package v1

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/tool/registry"
	"github.com/larkpal/larkpal/protocol"
)

type toolView struct {
	Header
	registry.Spec
	MissingSecrets []string `json:"missing_secrets" nullable:"false" doc:"The placeholders that are neither parameters nor secrets."`
}

type builtinView struct {
	Name           string          `json:"name"`
	DisplayName    string          `json:"display_name"`
	Description    string          `json:"description"`
	Parameters     json.RawMessage `json:"parameters"`
	NeedsKnowledge bool            `json:"needs_knowledge_ids"`
}

type builtinList struct {
	Items []builtinView `json:"items" nullable:"false"`
}

type toolArguments struct {
	Arguments json.RawMessage `json:"arguments" required:"false"`
}

type toolTestView struct {
	Status     string `json:"status" enum:"success"`
	Output     any    `json:"output" doc:"JSON if the tool returns that, and otherwise its text."`
	DurationMS int64  `json:"duration_ms"`
}

var toolListing = listRules{
	Exact: []string{catalog.ByType, catalog.ByStatus}, Text: []string{catalog.ByName, catalog.ByDisplayName}, Times: catalogTimes,
	Choices: map[string][]string{catalog.ByType: {registry.TypeBuiltin, registry.TypeHTTP, registry.TypeCode, registry.TypeMCP}},
	Sorts:   []string{catalog.ByCreation, catalog.ByUpdate, catalog.ByName, catalog.ByType},
}

func newToolView(ctx context.Context, tools *registry.Registry, e *registry.Entry) (toolView, error) {
	spec, err := tools.Effective(ctx, e)
	return toolView{newHeader(e.Header), spec, orEmpty(spec.MissingSecrets())}, err
}

// AddTools adds the routes of tools.
func (a *API) AddTools(tools *registry.Registry) {
	resource[registry.Spec, *registry.Entry, toolView]{
		Path: "/tools/{tool_id}", Name: "Tool", Noun: "tool", Service: tools,
		Codes:   []protocol.Code{protocol.CodeToolNotFound, protocol.CodeToolNameTaken, protocol.CodeToolSchema, protocol.CodeMCPNotFound},
		Listing: toolListing,
		View: func(ctx context.Context, _ *request, e *registry.Entry) (toolView, error) {
			return newToolView(ctx, tools, e)
		},
	}.Add(a)

	handle(a, operation{Method: http.MethodGet, Path: "/builtin-tools", ID: "listBuiltinTools", Summary: "List what a builtin tool can be"},
		func(context.Context, *request, none) (list builtinList, _ error) {
			for _, b := range tools.Builtins() {
				list.Items = append(list.Items, builtinView{b.Name, b.DisplayName, b.Description, b.Parameters, b.Knowledge != nil})
			}
			return list, nil
		})

	handle(a, operation{
		Method: http.MethodPost, Path: "/tools/{tool_id}/actions/test", ID: "testTool", Summary: "Call a tool",
		Codes: []protocol.Code{protocol.CodeToolNotFound, protocol.CodeToolTimeout, protocol.CodeToolFailed, protocol.CodeMCPUnreachable, protocol.CodeMCPTimeout},
	}, func(ctx context.Context, r *request, in toolArguments) (toolTestView, error) {
		defer api.LiftWriteTimeout(r.w, time.Minute)()
		began := time.Now()
		output, err := tools.Test(ctx, r.Scope(), r.Var("tool_id"), in.Arguments)
		view := toolTestView{"success", output, time.Since(began).Milliseconds()}
		if json.Valid([]byte(output)) {
			view.Output = json.RawMessage(output)
		}
		return view, err
	})
}
