package larkpal

import (
	"context"

	"github.com/larkpal/larkpal/hub/workflow"
)

func (s *Server) startWorkflows(context.Context, *Config) error {
	s.workflows = workflow.New(workflow.Parts{
		Catalog: s.catalog, Store: s.store, Models: s.models, Tools: s.tools, Agents: s.agents, Knowledge: s.knowledge, Log: s.log,
	})
	s.v1.AddWorkflows(s.workflows)
	return nil
}
