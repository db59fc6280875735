package larkpal

import (
	"context"
	"errors"

	"github.com/larkpal/larkpal/hub/run"
)

// ClaudeConfig is the part of a [Config] for the claude-code runtime.
type ClaudeConfig struct {
	AnthropicAPIKey string `env:"ANTHROPIC_API_KEY"`
}

func (s *Server) newClaude(context.Context, *Config) (run.Runtime, error) {
	return nil, errors.New("this program has no claude-code runtime: set LARKPAL_RUNTIME to larkpal-agent or demo")
}
