package larkpal

import (
	"context"

	"github.com/larkpal/larkpal/hub/workflow"
)

type workflowParts struct{ workflows *workflow.Workflows }

func (s *Server) startWorkflows(context.Context, *Config) error {
	s.workflows = workflow.New(workflow.Parts{
		Catalog: s.catalog, Store: s.store, Models: s.models, Tools: s.tools, Agents: s.agents, Knowledge: s.knowledge, Log: s.log,
	})
	s.specialists = append(s.specialists, s.workflows)
	s.v1.AddWorkflows(s.workflows)
	return nil
}

func (s *Server) serveWorkflows(context.Context, *Config) error {
	s.v1.AddExecutions(s.workflows, s.runs)
	return nil
}
