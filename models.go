package larkpal

import (
	"cmp"
	"context"
	"fmt"

	"github.com/larkpal/larkpal/adapters/openai"
	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/hub/model"
)

func (s *Server) openOwnModel(cfg *Config) (err error) {
	if cfg.AgentBaseURL == "" || cfg.AgentModel == "" {
		return nil
	}
	s.ownModel, err = openai.New(openai.Config{
		BaseURL: cfg.AgentBaseURL, APIKey: cfg.AgentAPIKey, Model: cfg.AgentModel,
		ReasoningReplay: cfg.AgentReasoningReplay, StallTimeout: cfg.AgentStallTimeout,
	})
	if err != nil {
		return fmt.Errorf("larkpal-agent's model: %w", err)
	}
	s.onClose(func() error { s.ownModel.Close(); return nil })
	return nil
}

func (s *Server) startModels(_ context.Context, cfg *Config) error {
	if err := s.openOwnModel(cfg); err != nil {
		return err
	}
	var environment *model.Environment
	if s.ownModel != nil {
		environment = &model.Environment{Client: s.ownModel, RequestTokens: cmp.Or(int(cfg.AgentContextTokens), agent.DefaultContextTokens)}
	}
	providers := openai.NewProviders(s.egress, cfg.AgentStallTimeout)
	s.onClose(providers.Close)
	s.models = model.NewRegistry(s.catalog, providers.Connect, environment)
	s.v1.AddModels(s.models)
	return nil
}
