package v1

import (
	"context"
	"net/http"
	"time"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/tool/mcpserver"
	"github.com/larkpal/larkpal/protocol"
)

type mcpServerView struct {
	Header
	mcpserver.Spec
	ToolsCount  int    `json:"tools_count"`
	ConnectedAt Time   `json:"connected_at" nullable:"true"`
	LastError   string `json:"last_error" doc:"Why the status is error."`
}

type mcpToolsView struct {
	Tools []mcpserver.Tool `json:"tools" nullable:"false"`
	Total int              `json:"total"`
}

type mcpResultView struct {
	mcpserver.Result
	DurationMS int64 `json:"duration_ms"`
}

func newMCPServerView(s *mcpserver.Server) mcpServerView {
	return mcpServerView{newHeader(s.Header), s.Spec, len(s.State.Tools), Time(s.State.ConnectedAt), s.State.LastError}
}

func newMCPToolsView(s *mcpserver.Server) mcpToolsView {
	return mcpToolsView{orEmpty(s.State.Tools), len(s.State.Tools)}
}

const mcpServerPath = "/mcp-servers/{mcp_server_id}"

var mcpCodes = []protocol.Code{protocol.CodeMCPNotFound, protocol.CodeMCPUnreachable, protocol.CodeMCPTimeout}

// AddMCPServers adds the routes of MCP servers.
func (a *API) AddMCPServers(servers *mcpserver.Servers) {
	resource[mcpserver.Spec, *mcpserver.Server, mcpServerView]{
		Path: mcpServerPath, Name: "MCPServer", Noun: "MCP server", Service: servers, Codes: mcpCodes[:1],
		Listing: listRules{
			Exact: []string{catalog.ByStatus, "transport"}, Text: []string{catalog.ByName}, Times: catalogTimes,
			Choices: map[string][]string{
				catalog.ByStatus: {mcpserver.Connected, mcpserver.Connecting, mcpserver.Disconnected, mcpserver.Failed},
				"transport":      {mcpserver.Stdio, mcpserver.SSE, mcpserver.HTTP},
			},
			Sorts: []string{catalog.ByCreation, catalog.ByUpdate, catalog.ByName, catalog.ByStatus}, Renames: map[string]string{"transport": catalog.ByType},
		},
		View: func(_ context.Context, _ *request, s *mcpserver.Server) (mcpServerView, error) {
			return newMCPServerView(s), nil
		},
	}.Add(a)

	addMCPAction(a, mcpOp(http.MethodPost, "/actions/connect", "connectMCPServer", "Connect to an MCP server"), servers.Connect, newMCPServerView)
	addMCPAction(a, mcpOp(http.MethodPost, "/actions/disconnect", "disconnectMCPServer", "Disconnect from an MCP server"), servers.Disconnect, newMCPServerView)
	addMCPAction(a, mcpOp(http.MethodPost, "/actions/refresh-tools", "refreshMCPTools", "Ask an MCP server for its tools"), servers.Refresh, newMCPToolsView)
	addMCPAction(a, mcpOp(http.MethodGet, "/tools", "listMCPTools", "List the tools that an MCP server had last"), servers.Get, newMCPToolsView)

	invoke := mcpOp(http.MethodPost, "/tools/{tool_name}/invoke", "invokeMCPTool", "Call a tool of an MCP server")
	invoke.Codes = append([]protocol.Code{protocol.CodeToolNotFound}, mcpCodes...)
	handle(a, invoke, func(ctx context.Context, r *request, in toolArguments) (mcpResultView, error) {
		defer api.LiftWriteTimeout(r.w, time.Minute)()
		began := time.Now()
		result, err := servers.Invoke(ctx, r.Scope(), r.Var("mcp_server_id"), r.Var("tool_name"), in.Arguments)
		return mcpResultView{result, time.Since(began).Milliseconds()}, err
	})
}

func mcpOp(method, path, id, summary string) operation {
	return operation{Method: method, Path: mcpServerPath + path, ID: id, Summary: summary, Codes: mcpCodes}
}

func addMCPAction[V any](a *API, op operation, act func(context.Context, catalog.Scope, string) (*mcpserver.Server, error), view func(*mcpserver.Server) V) {
	handle(a, op, func(ctx context.Context, r *request, _ none) (v V, err error) {
		defer api.LiftWriteTimeout(r.w, time.Minute)()
		server, err := act(ctx, r.Scope(), r.Var("mcp_server_id"))
		if err != nil {
			return v, err
		}
		return view(server), nil
	})
}
