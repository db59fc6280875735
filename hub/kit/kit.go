// Package kit puts together what a run gets besides its runtime's own abilities:
// a scenario, skills, and MCP servers with the user's credentials.
//
// Plugins and folders of scenarios are read once, at the start, and all else for each
// run. A credential's value goes into its own user's kits, and nowhere else.
package kit

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/larkpal/larkpal/hub/kit/skill"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const skillsFolder = ".skills"

// Config says where the parts of a kit come from.
type Config struct {
	// Home holds .claude/mcp-servers.json. It may be empty.
	Home string
	// Workspace holds users' MCP files and the unpacked skills.
	Workspace string
	// UsersTenants are the tenants whose users' files are in users/, not under tenants/.
	UsersTenants []string
	// Plugins and ScenarioDirs are folders.
	Plugins, ScenarioDirs []string
	// Scenarios, unless it is nil, is asked for those that no folder has.
	Scenarios ScenarioProvider

	Skills skill.Store
	Vault  *Vault
	Log    *slog.Logger
}

// Outfitter is a [run.Outfitter]. It reads the MCP files and the store for each
// run, so a change to them counts from the next run, on every node.
type Outfitter struct {
	cfg    Config
	local  *contributions
	skills *skill.Library
}

// New reads the plugins and the folders of scenarios. An error names the file at fault.
func New(cfg Config) (*Outfitter, error) {
	local, err := loadContributions(cfg.Plugins, cfg.ScenarioDirs)
	if err != nil {
		return nil, err
	}
	unpacked, err := filepath.Abs(filepath.Join(cfg.Workspace, skillsFolder))
	if err != nil {
		return nil, err
	}
	return &Outfitter{cfg, local, skill.NewLibrary(cfg.Skills, unpacked, local.skills)}, nil
}

// Skills returns the library from which kits get theirs.
func (o *Outfitter) Skills() *skill.Library { return o.skills }

// Check refuses an unknown scenario.
func (o *Outfitter) Check(ctx context.Context, options protocol.Options) error {
	_, err := o.scenario(ctx, options)
	return err
}

// Kit returns a kit that shares no memory with any other.
func (o *Outfitter) Kit(ctx context.Context, user protocol.User, prompt protocol.Prompt) (run.Kit, error) {
	scenario, err := o.scenario(ctx, prompt.Options)
	if err != nil {
		return run.Kit{}, err
	}
	servers, err := o.servers(ctx, user, prompt.UserID)
	if err != nil {
		return run.Kit{}, err
	}
	skills, err := o.skills.Unpacked(ctx)
	if err != nil {
		return run.Kit{}, err
	}
	return run.Kit{
		SystemPrompt: scenario.SystemPrompt, Tools: slices.Clone(scenario.Tools), MaxTurns: scenario.MaxTurns,
		Skills: skills, MCPServers: servers,
	}, nil
}

// servers returns a user's MCP servers, without those that need a credential which the user lacks.
func (o *Outfitter) servers(ctx context.Context, user protocol.User, userID string) (map[string]run.MCPServer, error) {
	declared, err := o.declaredServers(ctx, user, userID)
	if err != nil || len(declared) == 0 {
		return nil, err
	}
	var needed []string
	for _, s := range declared {
		needed = append(needed, s.credentials()...)
	}
	credentials, err := o.cfg.Vault.reveal(ctx, user, needed)
	if err != nil {
		return nil, err
	}
	servers := map[string]run.MCPServer{}
	for name, s := range declared {
		missing := slices.DeleteFunc(s.credentials(), func(name string) bool { return credentials[name] != "" })
		if len(missing) > 0 {
			o.cfg.Log.InfoContext(ctx, "an MCP server is left out, as the user lacks its credentials",
				"server", name, "credentials", missing, "tenant", user.Tenant, "open_id", user.OpenID)
			continue
		}
		servers[name] = s.filled(credentials)
	}
	return servers, nil
}
