package claudecode

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/larkpal/larkpal/adapters/egress"
	"github.com/larkpal/larkpal/adapters/sandbox"
	"github.com/larkpal/larkpal/hub/run"
)

var (
	errServerLost = errors.New("the connection to the MCP server failed; the tool may or may not have run")

	// illegal is what the CLI replaces with "_" in a tool's name.
	illegal = regexp.MustCompile(`[^a-zA-Z0-9_-]`)
	anyURL  = regexp.MustCompile(`https?://[^\s"]+`)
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
			tools, err := r.borrow(ctx, p, name, server)
			if err != nil {
				// Servers take keys in every part of a URL.
				r.cfg.Log.Warn("MCP server left out", "server", name, "error", anyURL.ReplaceAllString(err.Error(), "URL"))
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

// borrow opens a session that lasts as long as the process, and returns the tools that the scenario allows.
func (r *Runtime) borrow(ctx context.Context, p *process, name string, server run.MCPServer) (_ toolbox, err error) {
	if name == shellServer {
		return nil, errors.New("that name is reserved")
	}
	// An SSE connection lives only as long as its context, so that cannot have a deadline.
	life, end := context.WithCancel(p.ctx)
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	disarm := context.AfterFunc(ctx, end)

	transport, err := r.transport(life, p, server)
	if err != nil {
		return nil, err
	}
	session, err := mcp.NewClient(identity, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}).Connect(life, transport, nil)
	if err != nil {
		return nil, err
	}
	p.tasks.Go(func() {
		<-life.Done()
		session.Close()
	})
	tools := toolbox{}
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		if p.settings.offers(illegal.ReplaceAllString("mcp__"+name+"__"+tool.Name, "_")) {
			tools[tool.Name] = lentTool{tool, func(ctx context.Context, arguments json.RawMessage) (*mcp.CallToolResult, error) {
				result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool.Name, Arguments: arguments})
				if err != nil {
					err = p.explain(ctx, err)
				}
				return result, err
			}}
		}
	}
	disarm()
	return tools, nil
}

// explain returns what the model may know of a failed call, and notes a lost connection.
func (p *process) explain(ctx context.Context, err error) error {
	const rejectedByTransport = -32005 // made up by the SDK, not sent by a server
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && answer.Code != rejectedByTransport && !errors.Is(err, mcp.ErrConnectionClosed) {
		return errors.New(answer.Message)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	p.lostServer.Store(true)
	return errServerLost
}

func (r *Runtime) transport(life context.Context, p *process, server run.MCPServer) (mcp.Transport, error) {
	if server.Type != "stdio" {
		endpoint, err := url.Parse(server.URL)
		if err != nil {
			return nil, errors.New("its URL is not valid")
		}
		client := &http.Client{Transport: egress.WithHeaders(r.proxy.transport, endpoint, server.Headers)}
		if server.Type == "sse" {
			return &mcp.SSEClientTransport{Endpoint: server.URL, HTTPClient: client}, nil
		}
		return &mcp.StreamableClientTransport{Endpoint: server.URL, HTTPClient: client, DisableStandaloneSSE: true}, nil
	}
	// Not in the working directory, where a launcher such as npx would find what the model has put there.
	home := p.folder.serverHome()
	cmd := r.cfg.Sandbox.Command(life, sandbox.Policy{Host: true, Network: true, Write: []string{home}}, home, append([]string{server.Command}, server.Args...)...)
	cmd.Env = sandbox.Environment(home, os.Getenv("PATH"))
	for name, value := range server.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	child, stdin, stdout, err := sandbox.StartPiped(cmd)
	if err != nil {
		return nil, err
	}
	p.tasks.Go(func() { _ = child.Wait() }) // a server's death shows in its session
	return &mcp.IOTransport{Reader: stdout, Writer: stdin}, nil
}
