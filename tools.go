package larkpal

import "context"

// ToolConfig is the part of a [Config] for tools and MCP servers.
type ToolConfig struct{}

type toolParts struct{}

func (s *Server) startTools(context.Context, *Config) error { return nil }
