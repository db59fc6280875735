package larkpal

import "context"

// KitConfig is the part of a [Config] for skills, scenarios, plugins and MCP servers.
type KitConfig struct{}

func (s *Server) startKits(context.Context, *Config) error { return nil }
