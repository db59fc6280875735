package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/larkpal/larkpal/hub/tool"
)

func (c *Client) listTools(ctx context.Context, s *session) ([]tool.Tool, error) {
	var tools []tool.Tool
	for listed, err := range s.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		name := tool.LegalName(listed.Name)
		if slices.ContainsFunc(tools, func(t tool.Tool) bool { return t.Name == name }) {
			continue
		}
		if len(tools) == tool.MaxOffered {
			c.log.Warn("the MCP server has too many tools; the rest are left out", "limit", tool.MaxOffered)
			break
		}
		tools = append(tools, tool.Tool{
			Name: name, OriginalName: listed.Name, Description: listed.Description, Parameters: parameters(listed.InputSchema),
			Call: func(ctx context.Context, arguments json.RawMessage) (string, error) {
				return c.call(ctx, &sdk.CallToolParams{Name: listed.Name, Arguments: arguments})
			},
		})
	}
	return tools, nil
}

// parameters adds what providers need of a schema and MCP lets a server leave out.
func parameters(listed any) json.RawMessage {
	schema := map[string]any{"type": "object", "properties": map[string]any{}}
	given, _ := listed.(map[string]any)
	maps.Copy(schema, given)
	return remarshal(schema)
}

// call never sends a call twice, since a tool whose answer was lost may have acted.
func (c *Client) call(ctx context.Context, params *sdk.CallToolParams) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()

	s := c.current().session
	if s == nil {
		if s = c.await(ctx, c.discover()).session; s == nil {
			return "", errUnavailable
		}
	}
	result, err := s.CallTool(ctx, params)
	switch {
	case err == nil && result.IsError:
		return "", errors.New(resultText(result))
	case err == nil:
		return resultText(result), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	}
	const rejectedByTransport = -32005 // made up by the SDK, not sent by a server
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && answer.Code != rejectedByTransport {
		return "", errors.New(answer.Message)
	}
	c.log.Warn("MCP tool call failed", "tool", params.Name, "error", withoutURLs(err.Error()))
	c.await(ctx, c.discover()) // so that the model's next try has a session that works
	return "", errors.New("the connection to the MCP server failed; the tool may or may not have run")
}

// resultText returns a result as text, with a note in place of each part that has none.
func resultText(result *sdk.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		switch part := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, part.Text)
		case *sdk.ImageContent:
			parts = append(parts, omitted(part.MIMEType, part.Data))
		case *sdk.AudioContent:
			parts = append(parts, omitted(part.MIMEType, part.Data))
		case *sdk.ResourceLink:
			parts = append(parts, fmt.Sprintf("[%s](%s)", part.Name, part.URI))
		case *sdk.EmbeddedResource:
			if r := part.Resource; r != nil && len(r.Blob) > 0 {
				parts = append(parts, omitted(r.MIMEType, r.Blob))
			} else if r != nil {
				parts = append(parts, r.Text)
			}
		}
	}
	if len(parts) == 0 && result.StructuredContent != nil {
		return string(remarshal(result.StructuredContent))
	}
	return strings.Join(parts, "\n")
}

func omitted(mimeType string, data []byte) string {
	return fmt.Sprintf("[%d bytes of %s, not shown]", len(data), mimeType)
}

// remarshal encodes what was decoded from JSON, which cannot fail.
func remarshal(decoded any) []byte {
	data, _ := json.Marshal(decoded)
	return data
}
