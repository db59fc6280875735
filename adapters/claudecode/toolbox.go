package claudecode

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/larkpal/larkpal/hub/tool/mcpserver"
	"github.com/larkpal/larkpal/protocol"
)

const (
	maxToolTime = 10 * time.Minute
	mcpRevision = "2025-06-18"
)

// toolbox is a set of tools, by name, that the hub lends to the CLI. The CLI
// takes it for an MCP server, whose messages travel in its control requests.
type toolbox map[string]lentTool

type lentTool struct {
	mcpserver.Tool
	call func(ctx context.Context, arguments json.RawMessage) (mcpserver.Result, error)
}

// toolResult is a result as MCP writes it.
type toolResult struct {
	Content    []json.RawMessage `json:"content"`
	Structured json.RawMessage   `json:"structuredContent,omitempty"`
	IsError    bool              `json:"isError,omitempty"`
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
		response["result"] = object{"protocolVersion": mcpRevision, "capabilities": object{"tools": object{}}, "serverInfo": object{"name": "larkpal", "version": "1"}}
	case r.Method == "tools/list":
		tools := []object{}
		for _, name := range slices.Sorted(maps.Keys(b)) {
			t := b[name]
			tools = append(tools, object{"name": name, "description": t.Description, "inputSchema": t.Parameters, "annotations": object{"readOnlyHint": t.ReadOnly}})
		}
		response["result"] = object{"tools": tools}
	case r.Method == "tools/call" && known:
		ctx, cancel := context.WithTimeout(ctx, maxToolTime)
		defer cancel()
		result, err := tool.call(ctx, r.Params.Arguments)
		if err != nil {
			result = textResult(err.Error(), true)
		}
		response["result"] = toolResult{result.Content, result.Structured, result.IsError}
	default:
		response["error"] = object{"code": jsonrpc.CodeMethodNotFound, "message": "not found"}
	}
	return response
}

func textResult(text string, failed bool) mcpserver.Result {
	return mcpserver.Result{Content: []json.RawMessage{protocol.Marshal(textBlock(text))}, IsError: failed}
}
