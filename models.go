package larkpal

import "context"

type modelParts struct{}

func (s *Server) startModels(context.Context, *Config) error { return nil }
