package larkpal

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/larkpal/larkpal/adapters/egress"
	"github.com/larkpal/larkpal/adapters/sandbox"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/hub/kit"
)

// confine sets up what keeps requests and child processes from reaching too far. The sandbox is tried at its first use.
func (s *Server) confine(ctx context.Context, cfg *Config) error {
	s.egress = egress.New(auth.Operator.TenantKey, cfg.TenantNetworks)
	s.onClose(s.egress.Close)
	s.sandbox = sync.OnceValues(func() (*sandbox.Sandbox, error) { return s.openSandbox(context.WithoutCancel(ctx), cfg) })
	return nil
}

// openSandbox returns nil if the machine has none.
func (s *Server) openSandbox(ctx context.Context, cfg *Config) (*sandbox.Sandbox, error) {
	secrets := []string{cfg.scratchDir(), cfg.Workspace, ".env"}
	if cfg.Home != "" {
		secrets = append(secrets, filepath.Join(cfg.Home, ".claude", "mcp-servers.json"))
	}
	for _, plugin := range cfg.plugins() {
		secrets = append(secrets, filepath.Join(plugin, kit.PluginManifest))
	}
	box, err := sandbox.Open(ctx, cfg.ClaudeBwrapPath, secrets...)
	if err != nil {
		s.log.WarnContext(ctx, "there is no sandbox, so stdio MCP servers can read the workspace, and only LARKPAL_CC_SHELL_USERS have a shell", "error", err)
		if err := sandbox.Conceal(); err != nil {
			return nil, fmt.Errorf("hide the server's keys from MCP servers: %w", err)
		}
	}
	return box, nil
}
