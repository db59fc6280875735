package claudecode

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxToolTime = 10 * time.Minute
	mcpRevision = "2025-06-18"
)

var identity = &mcp.Implementation{Name: "larkpal", Version: "1"}

// toolbox is a set of tools, by name, that the hub lends to the CLI. The CLI
// takes it for an MCP server, whose messages travel in its control requests.
type toolbox map[string]lentTool

type lentTool struct {
	*mcp.Tool
	call func(ctx context.Context, arguments json.RawMessage) (*mcp.CallToolResult, error)
}

// rpc is a JSON-RPC request to a toolbox.
type rpc struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"params"`
}

func (b toolbox) serve(ctx context.Context, r rpc) object {
	response := object{"jsonrpc": "2.0", "id": r.ID}
	switch tool, known := b[r.Params.Name]; {
	case r.ID == nil: // the CLI waits for an answer even to a notification
		response["id"], response["result"] = 0, object{}
	case r.Method == "initialize":
		response["result"] = object{"protocolVersion": mcpRevision, "capabilities": object{"tools": object{}}, "serverInfo": identity}
	case r.Method == "tools/list":
		tools := []*mcp.Tool{}
		for _, name := range slices.Sorted(maps.Keys(b)) {
			tools = append(tools, b[name].Tool)
		}
		response["result"] = object{"tools": tools}
	case r.Method == "tools/call" && known:
		ctx, cancel := context.WithTimeout(ctx, maxToolTime)
		defer cancel()
		result, err := tool.call(ctx, r.Params.Arguments)
		if err != nil {
			result = textResult(err.Error(), true)
		}
		response["result"] = result
	default:
		response["error"] = object{"code": jsonrpc.CodeMethodNotFound, "message": "not found"}
	}
	return response
}

func textResult(text string, failed bool) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: failed}
}
