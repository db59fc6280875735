package claudecode

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"sync"

	"github.com/larkpal/larkpal/adapters/mcp"
	"github.com/larkpal/larkpal/hub/tool/mcpserver"
	"github.com/larkpal/larkpal/hub/tool/secret"
)

var (
	errServerLost = errors.New("the connection to the MCP server failed; the tool may or may not have run")

	// illegal is what the CLI replaces with "_" in a tool's name.
	illegal = regexp.MustCompile(`[^a-zA-Z0-9_-]`)
)

// connect returns the tools of the kit's MCP servers. The hub is their client,
// so that their commands, URLs and headers never reach the CLI. A server that
// fails is left out.
func (r *Runtime) connect(ctx context.Context, p *process) map[string]toolbox {
	lent := map[string]toolbox{}
	var mu sync.Mutex
	var all sync.WaitGroup
	for name, server := range p.settings.kit.MCPServers {
		all.Go(func() {
			spec := mcpserver.Spec{Name: name, Transport: server.Type, Config: mcpserver.Config{
				Command: server.Command, Args: server.Args, Env: maps.Clone(server.Env), URL: server.URL, Headers: maps.Clone(server.Headers),
			}}
			tools, err := r.borrow(ctx, p, spec)
			if err != nil {
				r.cfg.Log.Warn("MCP server left out", "server", name, "error", secret.NewRedactor(&spec).Text(err.Error()))
				return
			}
			mu.Lock()
			defer mu.Unlock()
			lent[name] = tools
		})
	}
	all.Wait()
	return lent
}

// borrow makes a connection that lasts as long as the process, and returns the tools that the scenario allows.
func (r *Runtime) borrow(ctx context.Context, p *process, spec mcpserver.Spec) (toolbox, error) {
	if spec.Name == shellServer {
		return nil, errors.New("that name is reserved")
	}
	// A connection lives only as long as its context, so that cannot have a deadline.
	life, end := context.WithCancel(p.ctx)
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	disarm := context.AfterFunc(ctx, end)

	server, err := r.dial(life, p, spec)
	if err != nil {
		return nil, err
	}
	p.tasks.Go(func() {
		<-life.Done()
		server.Close()
	})
	listed, err := server.Tools(ctx)
	if err != nil {
		return nil, err
	}
	disarm()
	tools := toolbox{}
	for _, tool := range listed {
		if p.settings.offers(illegal.ReplaceAllString("mcp__"+spec.Name+"__"+tool.Name, "_")) {
			tools[tool.Name] = p.lend(server, tool)
		}
	}
	return tools, nil
}

func (r *Runtime) dial(ctx context.Context, p *process, spec mcpserver.Spec) (mcpserver.Connection, error) {
	if spec.Transport != mcpserver.Stdio {
		return mcp.Reach(ctx, http.Client{Transport: r.proxy.transport}, spec)
	}
	// Not in the working directory, where a launcher such as npx would find what the model has put there.
	return mcp.Launch(ctx, r.cfg.Sandbox, p.folder.serverHome(), spec.Config)
}

// lend returns a server's tool. A call that finds the connection lost has the process replaced.
func (p *process) lend(server mcpserver.Connection, tool mcpserver.Tool) lentTool {
	return lentTool{tool, func(ctx context.Context, arguments json.RawMessage) (mcpserver.Result, error) {
		result, err := server.Call(ctx, tool.Name, arguments)
		if err != nil && ctx.Err() == nil {
			p.lostServer.Store(true)
			err = errServerLost
		}
		return result, err
	}}
}
