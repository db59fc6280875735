package mcp

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/larkpal/larkpal/hub/tool"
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
