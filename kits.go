package larkpal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/larkpal/larkpal/adapters/scenario"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/gateway"
	"github.com/larkpal/larkpal/hub/kit"
)

const skillSweepInterval = time.Hour

// KitConfig is the part of a [Config] for skills, scenarios, plugins and MCP servers.
type KitConfig struct {
	Plugins      string `env:"LARKPAL_PLUGINS"`
	UsersTenants string `env:"LARKPAL_USERS_TENANTS"`

	ScenarioProviderConfig  string `env:"LARKPAL_AGENT_SCENARIO_PROVIDER_CONFIG"`
	ScenarioProviderType    string `env:"LARKPAL_AGENT_SCENARIO_PROVIDER_TYPE"`
	ScenarioProviderBaseURL string `env:"LARKPAL_AGENT_SCENARIO_PROVIDER_BASE_URL"`
	ScenarioDirs            string `env:"LARKPAL_AGENT_SCENARIO_DIRS"`
}

func (c *KitConfig) plugins() []string {
	return splitSetting(c.Plugins, ","+string(os.PathListSeparator))
}

func (s *Server) startKits(_ context.Context, cfg *Config) (err error) {
	vault := kit.NewVault(s.store, s.secrets.cipher)
	parts := kit.Config{
		Home: cfg.Home, Workspace: cfg.Workspace, UsersTenants: splitSetting(cmp.Or(cfg.UsersTenants, auth.Operator.TenantKey), ","),
		Plugins: cfg.plugins(), Skills: s.store, Vault: vault, Log: s.log,
	}
	if parts.ScenarioDirs, parts.Scenarios, err = s.openScenarios(cfg); err != nil {
		return err
	}
	outfitter, err := kit.New(parts)
	if err != nil {
		return err
	}
	s.outfitter = outfitter
	skills := &gateway.Skills{Gate: s.gate(), Library: outfitter.Skills()}
	credentials := &gateway.Credentials{Gate: s.gate(), Vault: vault}
	s.apis = append(s.apis, skills.Mount, credentials.Mount)

	s.every(skillSweepInterval, outfitter.Skills().Sweep)
	return nil
}

// openScenarios returns the folders of a local provider, or else a remote one.
func (s *Server) openScenarios(cfg *Config) ([]string, kit.ScenarioProvider, error) {
	settings, source, err := cfg.scenarioSettings()
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", source, err)
	}
	if settings.Type == "local" {
		return settings.Dirs, nil, nil
	}
	if settings.Type == "mcp" {
		settings.BaseURL = cmp.Or(settings.BaseURL, cfg.AgentMCPServerURL)
	}
	provider, err := scenario.New(settings.Type, settings.BaseURL, settings.Headers)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", source, err)
	}
	s.onClose(provider.Close)
	return nil, provider, nil
}

type scenarioSettings struct {
	Type    string            `json:"type"`
	BaseURL string            `json:"baseURL"`
	Dirs    []string          `json:"dirs"`
	Headers map[string]string `json:"headers"`
}

// scenarioSettings lays the JSON variable over the separate ones. It also returns what to name in an error.
func (c *KitConfig) scenarioSettings() (settings scenarioSettings, source string, err error) {
	settings = scenarioSettings{BaseURL: c.ScenarioProviderBaseURL, Dirs: splitSetting(c.ScenarioDirs, string(os.PathListSeparator))}
	if c.ScenarioProviderConfig == "" {
		implied := "local"
		if settings.BaseURL != "" {
			implied = "http"
		}
		settings.Type = cmp.Or(c.ScenarioProviderType, implied)
		return settings, "LARKPAL_AGENT_SCENARIO_PROVIDER_TYPE and LARKPAL_AGENT_SCENARIO_PROVIDER_BASE_URL", nil
	}
	decoder := json.NewDecoder(strings.NewReader(c.ScenarioProviderConfig))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&settings) != nil || decoder.More() {
		err = errors.New(`it must be JSON such as {"type":"http","baseURL":"https://…"}, whose other fields can be dirs and headers`)
	}
	return settings, "LARKPAL_AGENT_SCENARIO_PROVIDER_CONFIG", err
}
