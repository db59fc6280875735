package larkpal

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/larkpal/larkpal/adapters/claudecode"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

// ClaudeConfig is the part of a [Config] for the claude-code runtime.
type ClaudeConfig struct {
	AnthropicAPIKey  string `env:"ANTHROPIC_API_KEY"`
	AnthropicBaseURL string `env:"ANTHROPIC_BASE_URL" envDefault:"https://api.anthropic.com"`
	ClaudePath       string `env:"LARKPAL_CC_PATH" envDefault:"claude"`

	ClaudeModel     string  `env:"CLAUDE_MODEL"`
	ClaudeModels    string  `env:"LARKPAL_CC_MODELS"`
	ClaudeMaxTurns  uint16  `env:"LARKPAL_CC_MAX_TURNS" envDefault:"100"`
	ClaudeMaxBudget float64 `env:"LARKPAL_CC_MAX_BUDGET_USD"`

	ClaudeMaxProcesses    uint16 `env:"LARKPAL_CC_MAX_PROCESSES" envDefault:"16"`
	ClaudeIdleSeconds     uint32 `env:"LARKPAL_CC_IDLE_TIMEOUT"`
	ClaudeWatchdogSeconds uint32 `env:"LARKPAL_CC_WATCHDOG" envDefault:"300"`

	ClaudeApproveTools string `env:"LARKPAL_CC_APPROVE_TOOLS" envDefault:"Bash"`
	ClaudeBwrapPath    string `env:"LARKPAL_CC_BWRAP_PATH" envDefault:"bwrap"`
	ClaudeShellNetwork bool   `env:"LARKPAL_CC_SHELL_NETWORK"`
	ClaudeShellUsers   string `env:"LARKPAL_CC_SHELL_USERS"`
}

func (s *Server) newClaude(ctx context.Context, cfg *Config) (run.Runtime, error) {
	settings, err := cfg.claudeSettings()
	if err != nil {
		return nil, err
	}
	settings.Log, settings.StateDir, settings.PersonaFile = s.log, filepath.Join(cfg.Workspace, ".claude-code"), cfg.personaFile()
	if settings.Sandbox, err = s.sandbox(); err != nil {
		return nil, err
	}
	runtime, err := claudecode.New(ctx, settings)
	if err != nil {
		return nil, fmt.Errorf("the claude-code runtime cannot start (is LARKPAL_CC_PATH right?): %w", err)
	}
	return runtime, nil
}

func (c *ClaudeConfig) claudeSettings() (claudecode.Config, error) {
	s := claudecode.Config{
		Path: c.ClaudePath, APIKey: c.AnthropicAPIKey,
		Model: c.ClaudeModel, Models: splitSetting(c.ClaudeModels, commaOrSpace), MaxTurns: int(c.ClaudeMaxTurns), MaxBudgetUSD: c.ClaudeMaxBudget,
		MaxProcesses: int(c.ClaudeMaxProcesses),
		IdleTimeout:  time.Duration(c.ClaudeIdleSeconds) * time.Second, Watchdog: time.Duration(c.ClaudeWatchdogSeconds) * time.Second,
		Ask: splitSetting(c.ClaudeApproveTools, commaOrSpace), ShellNetwork: c.ClaudeShellNetwork,
	}
	var errs faults
	require := errs.require
	s.BaseURL, _ = url.Parse(c.AnthropicBaseURL)
	require(s.APIKey != "", "the claude-code runtime needs ANTHROPIC_API_KEY")
	require(s.BaseURL != nil && s.BaseURL.Host != "" && (s.BaseURL.Scheme == "http" || s.BaseURL.Scheme == "https"),
		"ANTHROPIC_BASE_URL must be a URL such as https://api.anthropic.com")
	require(tool.Patterns(s.Models).Check() == nil, "LARKPAL_CC_MODELS must list names, or patterns such as claude-haiku-*")
	require(tool.Patterns(s.Ask).Check() == nil, "LARKPAL_CC_APPROVE_TOOLS must list names, or patterns such as mcp__wiki__*")
	require(s.MaxBudgetUSD >= 0, "LARKPAL_CC_MAX_BUDGET_USD must not be negative")
	require(s.MaxProcesses > 0, "LARKPAL_CC_MAX_PROCESSES must be 1 or more")
	require(s.Watchdog > 0, "LARKPAL_CC_WATCHDOG must be 1 or more")
	for _, name := range splitSetting(c.ClaudeShellUsers, ",") {
		tenant, openID, _ := strings.Cut(name, "/")
		require(tenant != "" && openID != "", "LARKPAL_CC_SHELL_USERS must list users as tenantKey/openId")
		s.ShellUsers = append(s.ShellUsers, protocol.User{Tenant: tenant, OpenID: openID})
	}
	return s, errors.Join(errs...)
}
