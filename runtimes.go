package larkpal

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/larkpal/larkpal/adapters/mcp"
	"github.com/larkpal/larkpal/adapters/openai"
	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/hub/demo"
	"github.com/larkpal/larkpal/hub/run"
)

// newRuntime returns the runtime that the configuration asks for.
func (s *Server) newRuntime(cfg *Config) (run.Runtime, error) {
	switch name := cfg.RuntimeName; {
	case cfg.Runtime != nil:
		return cfg.Runtime, nil
	case name == "larkpal-agent", name == "" && cfg.AgentBaseURL != "":
		return s.newAgent(cfg)
	case name == "demo", name == "":
		return demo.Runtime{}, nil
	default:
		return nil, fmt.Errorf("LARKPAL_RUNTIME is %q, but this program has only larkpal-agent and demo", name)
	}
}

func (s *Server) newAgent(cfg *Config) (run.Runtime, error) {
	if cfg.AgentBaseURL == "" || cfg.AgentModel == "" {
		return nil, errors.New("larkpal-agent needs LARKPAL_AGENT_LLM_BASE_URL and LARKPAL_AGENT_LLM_MODEL")
	}
	model, err := openai.New(openai.Config{
		BaseURL: cfg.AgentBaseURL, APIKey: cfg.AgentAPIKey, Model: cfg.AgentModel,
		ReasoningReplay: cfg.AgentReasoningReplay, StallTimeout: cfg.AgentStallTimeout,
	})
	if err != nil {
		return nil, fmt.Errorf("larkpal-agent's model: %w", err)
	}
	s.onClose(func() error { model.Close(); return nil })

	loop := agent.Config{Model: model, MaxTurns: cfg.AgentMaxTurns, ContextTokens: cfg.AgentContextTokens, Log: s.log}
	if cfg.Home != "" {
		loop.SystemPromptFile = filepath.Join(cfg.Home, ".claude", "CLAUDE.md")
	}
	if cfg.AgentMCPServerURL != "" {
		tools, err := mcp.New(cfg.AgentMCPServerURL, s.log)
		if err != nil {
			return nil, fmt.Errorf("LARKPAL_AGENT_MCP_SERVER_URL: %w", err)
		}
		s.onClose(tools.Close)
		loop.Tools = tools
	}
	return agent.New(loop), nil
}
