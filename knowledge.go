package larkpal

import "context"

// KnowledgeConfig is the part of a [Config] for knowledge bases.
type KnowledgeConfig struct{}

type knowledgeParts struct{}

func (s *Server) startKnowledge(context.Context, *Config) error { return nil }
