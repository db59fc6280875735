package larkpal

import (
	"context"

	"github.com/larkpal/larkpal/hub/agent/profile"
)

func (s *Server) startAgents(context.Context, *Config) error {
	s.agents = profile.New(profile.Parts{Catalog: s.catalog, Models: s.models, Tools: s.tools.Resolve, Search: s.knowledge.Tool, Log: s.log})
	s.v1.AddAgents(s.agents, s.tools)
	return nil
}
