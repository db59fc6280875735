package larkpal

import (
	"errors"
	"fmt"
	"time"

	"github.com/larkpal/larkpal/adapters/mcp"
	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/tool"
)

// AgentConfig is the part of a [Config] for the larkpal-agent runtime.
type AgentConfig struct {
	AgentBaseURL         string        `env:"LARKPAL_AGENT_LLM_BASE_URL"`
	AgentAPIKey          string        `env:"LARKPAL_AGENT_LLM_API_KEY"`
	AgentModel           string        `env:"LARKPAL_AGENT_LLM_MODEL"`
	AgentOtherModels     string        `env:"LARKPAL_AGENT_OTHER_MODELS"`
	AgentMaxTurns        uint16        `env:"LARKPAL_AGENT_MAX_TURNS"`
	AgentMCPServerURL    string        `env:"LARKPAL_AGENT_MCP_SERVER_URL"`
	AgentApproveTools    string        `env:"LARKPAL_AGENT_APPROVE_TOOLS"`
	AgentAskUser         bool          `env:"LARKPAL_AGENT_ASK_USER"`
	AgentContextTokens   uint32        `env:"LARKPAL_AGENT_CONTEXT_TOKENS"`
	AgentReasoningReplay string        `env:"LARKPAL_AGENT_REASONING_REPLAY"`
	AgentStallTimeout    time.Duration `env:"LARKPAL_AGENT_STALL_TIMEOUT"`
}

func (s *Server) newAgent(cfg *Config) (run.Runtime, error) {
	if s.ownModel == nil {
		return nil, errors.New("larkpal-agent needs LARKPAL_AGENT_LLM_BASE_URL and LARKPAL_AGENT_LLM_MODEL")
	}
	approve := tool.Patterns(splitSetting(cfg.AgentApproveTools, commaOrSpace))
	if err := approve.Check(); err != nil {
		return nil, fmt.Errorf("LARKPAL_AGENT_APPROVE_TOOLS: %w", err)
	}
	loop := agent.Config{
		Model: s.ownModel, OtherModels: splitSetting(cfg.AgentOtherModels, commaOrSpace), ApproveTools: approve, AskUser: cfg.AgentAskUser,
		MaxTurns: int(cfg.AgentMaxTurns), ContextTokens: int(cfg.AgentContextTokens), SystemPromptFile: cfg.personaFile(), Log: s.log,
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
