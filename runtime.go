package larkpal

import (
	"context"
	"fmt"

	"github.com/larkpal/larkpal/hub/demo"
	"github.com/larkpal/larkpal/hub/run"
)

// newRuntime returns the runtime that the configuration asks for.
func (s *Server) newRuntime(ctx context.Context, cfg *Config) (run.Runtime, error) {
	switch name := cfg.RuntimeName; {
	case cfg.Runtime != nil:
		return cfg.Runtime, nil
	case name == "claude-code", name == "" && cfg.AnthropicAPIKey != "":
		return s.newClaude(ctx, cfg)
	case name == "larkpal-agent", name == "" && cfg.AgentBaseURL != "":
		return s.newAgent(cfg)
	case name == "demo", name == "":
		return demo.Runtime{}, nil
	default:
		return nil, fmt.Errorf("LARKPAL_RUNTIME is %q, which is not claude-code, larkpal-agent or demo", name)
	}
}
