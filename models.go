package larkpal

import (
	"cmp"
	"context"
	"fmt"

	"github.com/larkpal/larkpal/adapters/openai"
	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/hub/model"
)

type modelParts struct {
	ownModel *openai.Client // the environment's, if it has one
	models   *model.Registry
}

func (s *Server) startModels(_ context.Context, cfg *Config) (err error) {
	var environment *model.Environment
	if cfg.AgentBaseURL != "" && cfg.AgentModel != "" {
		s.ownModel, err = openai.New(openai.Config{
			BaseURL: cfg.AgentBaseURL, APIKey: cfg.AgentAPIKey, Model: cfg.AgentModel,
			ReasoningReplay: cfg.AgentReasoningReplay, StallTimeout: cfg.AgentStallTimeout,
		})
		if err != nil {
			return fmt.Errorf("larkpal-agent's model: %w", err)
		}
		s.onClose(func() error { s.ownModel.Close(); return nil })
		environment = &model.Environment{Client: s.ownModel, RequestTokens: cmp.Or(int(cfg.AgentContextTokens), agent.DefaultContextTokens)}
	}
	providers := openai.NewProviders(s.egress, cfg.AgentStallTimeout)
	s.onClose(providers.Close)
	s.models = model.NewRegistry(s.catalog, providers.Connect, environment)
	s.v1.AddModels(s.models)
	return nil
}
