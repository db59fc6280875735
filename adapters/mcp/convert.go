package mcp

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/larkpal/larkpal/hub/tool/mcpserver"
)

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
