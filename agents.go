package larkpal

import (
	"context"

	"github.com/larkpal/larkpal/hub/agent/profile"
)

type agentParts struct{ agents *profile.Agents }

func (s *Server) startAgents(context.Context, *Config) error {
	s.agents = profile.New(profile.Parts{Catalog: s.catalog, Models: s.models, Tools: s.tools.Resolve, Search: s.knowledge.Tool, Log: s.log})
	s.specialists = append(s.specialists, s.agents)
	s.v1.AddAgents(s.agents, s.tools)
	return nil
}

func (s *Server) serveChat(context.Context, *Config) error {
	s.v1.AddChat(s.runs)
	return nil
}
