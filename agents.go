package larkpal

import "context"

type agentParts struct{}

func (s *Server) startAgents(context.Context, *Config) error { return nil }

func (s *Server) serveChat(context.Context, *Config) error { return nil }
