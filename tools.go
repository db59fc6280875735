package larkpal

import (
	"context"
	"errors"
	"net/netip"
	"net/url"
	"path/filepath"
	"time"

	"github.com/larkpal/larkpal/adapters/egress"
	"github.com/larkpal/larkpal/adapters/mcp"
	"github.com/larkpal/larkpal/adapters/script"
	"github.com/larkpal/larkpal/adapters/webtool"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/hub/tool/builtin"
	"github.com/larkpal/larkpal/hub/tool/httpcall"
	"github.com/larkpal/larkpal/hub/tool/mcpserver"
	"github.com/larkpal/larkpal/hub/tool/registry"
)

const mcpSweepInterval = time.Second

// ToolConfig is the part of a [Config] for tools and MCP servers.
type ToolConfig struct {
	SearXNGURL     string         `env:"LARKPAL_SEARXNG_URL"`
	FetchNetworks  []netip.Prefix `env:"LARKPAL_FETCH_NETWORKS"`
	MCPIdleTimeout time.Duration  `env:"LARKPAL_MCP_IDLE_TIMEOUT" envDefault:"10m"`
}

func (s *Server) startTools(_ context.Context, cfg *Config) (err error) {
	var searxng *url.URL
	if cfg.SearXNGURL != "" {
		if searxng, err = url.Parse(cfg.SearXNGURL); err != nil || httpcall.Origin(cfg.SearXNGURL) == "" {
			return errors.New("LARKPAL_SEARXNG_URL must be a URL such as http://localhost:8080")
		}
	}
	if cfg.MCPIdleTimeout <= 0 {
		return errors.New("LARKPAL_MCP_IDLE_TIMEOUT must be more than 0")
	}
	home, err := filepath.Abs(filepath.Join(cfg.Workspace, ".mcp"))
	if err != nil {
		return err
	}
	dialer := mcp.Dialer{Egress: s.egress, Sandbox: s.sandbox, Home: home}
	servers := mcpserver.New(s.catalog, dialer.Dial, cfg.MCPIdleTimeout, s.log)
	s.onClose(servers.Close)
	s.every(mcpSweepInterval, servers.Sweep)

	web := egress.Policy(cfg.FetchNetworks).Transport()
	s.onClose(func() error { web.CloseIdleConnections(); return nil })

	s.tools = registry.New(registry.Parts{Catalog: s.catalog, Servers: servers, Send: webtool.Sender(s.egress), Scripts: script.New(), Log: s.log})
	s.tools.AddBuiltin(builtin.CurrentTime)
	s.tools.AddBuiltin(builtin.Calculator)
	s.tools.AddBuiltin(webtool.Fetch(web))
	s.tools.AddBuiltin(webtool.Search(s.egress.Client(auth.Operator.TenantKey), searxng))
	s.tools.AddBuiltin(s.knowledgeBuiltin())
	s.v1.AddTools(s.tools)
	s.v1.AddMCPServers(servers)
	return nil
}
