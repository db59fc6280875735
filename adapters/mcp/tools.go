package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/mcpserver"
)

func (c *Client) listTools(ctx context.Context, s *session) ([]tool.Tool, error) {
	listed, err := s.Tools(ctx)
	if len(listed) > tool.MaxOffered {
		c.log.Warn("the MCP server has too many tools; the rest are left out", "limit", tool.MaxOffered)
		listed = listed[:tool.MaxOffered]
	}
	var tools []tool.Tool
	for _, t := range listed {
		tools = append(tools, tool.Tool{
			Name: tool.LegalName(t.Name), OriginalName: t.Name, Description: t.Description, Parameters: t.Parameters,
			Call: func(ctx context.Context, arguments json.RawMessage) (string, error) {
				return c.call(ctx, t.Name, arguments)
			},
		})
	}
	return tools, err
}

func (c *Client) call(ctx context.Context, name string, arguments json.RawMessage) (string, error) {
	s := c.current().session
	if s == nil {
		if s = c.await(ctx, c.discover()).session; s == nil {
			return "", errUnavailable
		}
	}
	result, err := s.Call(ctx, name, arguments)
	switch {
	case err == nil && result.IsError:
		return "", errors.New(result.Text)
	case err == nil || ctx.Err() != nil || c.ctx.Err() != nil:
		return result.Text, err
	}
	c.log.Warn("MCP tool call failed", "tool", name, "error", err)
	c.await(ctx, c.discover()) // so that the model's next try has a session that works
	return "", errors.New("the connection to the MCP server failed; the tool may or may not have run")
}

// parameters adds what providers need of a schema and MCP lets a server leave out.
func parameters(listed any) json.RawMessage {
	schema := map[string]any{"type": "object", "properties": map[string]any{}}
	given, _ := listed.(map[string]any)
	maps.Copy(schema, given)
	return remarshal(schema)
}

func newResult(from *sdk.CallToolResult) mcpserver.Result {
	result := mcpserver.Result{Content: make([]json.RawMessage, len(from.Content)), IsError: from.IsError, Text: resultText(from)}
	for i, part := range from.Content {
		result.Content[i] = remarshal(part)
	}
	if from.StructuredContent != nil {
		result.Structured = remarshal(from.StructuredContent)
	}
	return result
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
