package larkpal

import "context"

type workflowParts struct{}

func (s *Server) startWorkflows(context.Context, *Config) error { return nil }

func (s *Server) serveWorkflows(context.Context, *Config) error { return nil }
