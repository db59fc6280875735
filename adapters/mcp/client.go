package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// patience is how long a discovery may hold up the runs that wait for it.
	patience = 2 * time.Second
	// stepTimeout limits connecting over one transport, and listing.
	stepTimeout  = 15 * time.Second
	maxIdleConns = 64
)

var errUnavailable = errors.New("the MCP server is unavailable")

// Client is a [tool.Source] for one server. It lists the tools anew for each run,
// reconnecting if it must, so the server may start late, restart or change.
type Client struct {
	transports []sdk.Transport // tried in order
	http       *http.Client
	log        *slog.Logger

	ctx   context.Context // ends at Close
	stop  context.CancelFunc
	tasks sync.WaitGroup

	mu      sync.Mutex
	known   state
	pending *discovery // nil unless one is under way
}

// state is the outcome of a discovery.
type state struct {
	session *session // nil while the server is unavailable
	tools   []tool.Tool
	err     error
}

// discovery is one attempt to list the tools, shared by all who ask during it.
type discovery struct {
	began time.Time
	done  chan struct{}
}

// New returns a client of the server at address, which may speak streamable HTTP
// or the older SSE transport. It connects in the background. Close it after use.
func New(address string, log *slog.Logger) (*Client, error) {
	u := protocol.WebURL(strings.TrimSpace(address))
	if u == nil {
		return nil, errors.New("the MCP server's URL must be like https://tools.example.com/mcp")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = maxIdleConns
	c := &Client{
		http:  &http.Client{Transport: transport},
		log:   cmp.Or(log, slog.Default()).With("mcp_server", u.Host),
		known: state{err: errUnavailable},
	}
	c.transports = []sdk.Transport{
		// Nothing that a server could announce on the standalone stream is needed.
		&sdk.StreamableClientTransport{Endpoint: u.String(), HTTPClient: c.http, DisableStandaloneSSE: true},
		&sdk.SSEClientTransport{Endpoint: u.String(), HTTPClient: c.http},
	}
	c.ctx, c.stop = context.WithCancel(context.Background())
	c.discover()
	return c, nil
}

// Tools returns the server's tools. If it is slow to say, they are the ones it had last.
func (c *Client) Tools(ctx context.Context) ([]tool.Tool, error) {
	d := c.discover()
	ctx, cancel := context.WithDeadline(ctx, d.began.Add(patience))
	defer cancel()
	known := c.await(ctx, d)
	return known.tools, known.err
}

// Close ends the calls in progress and disconnects, which can take five seconds
// if the server does not answer. It may be called again.
func (c *Client) Close() error {
	c.mu.Lock()
	c.stop() // under the lock, so that no discovery starts after it
	c.mu.Unlock()
	c.tasks.Wait()

	defer c.http.CloseIdleConnections()
	if last := c.replace(state{err: errUnavailable}); last.session != nil {
		last.session.Close()
	}
	return nil
}

// discover starts a discovery, or joins the one that is under way.
func (c *Client) discover() *discovery {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending != nil {
		return c.pending
	}
	d := &discovery{began: time.Now(), done: make(chan struct{})}
	if c.ctx.Err() != nil {
		close(d.done)
		return d
	}
	c.pending = d
	session := c.known.session
	c.tasks.Go(func() {
		defer close(d.done)
		next := c.refresh(session)
		c.report(c.replace(next), next)
	})
	return d
}

// await returns what is known once d is done or ctx has ended.
func (c *Client) await(ctx context.Context, d *discovery) state {
	select {
	case <-d.done:
	case <-ctx.Done():
	}
	return c.current()
}

func (c *Client) current() state {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.known
}

func (c *Client) replace(next state) (last state) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last, c.known, c.pending = c.known, next, nil
	return last
}

// refresh lists the tools over s, or over a new session if s is nil or broken.
func (c *Client) refresh(s *session) state {
	if s != nil {
		if next := c.list(s); next.err == nil {
			return next
		}
	}
	var failures []string
	for _, transport := range c.transports {
		s, err := c.connect(transport)
		if err == nil {
			return c.list(s)
		}
		failures = append(failures, err.Error())
	}
	return unavailable(strings.Join(failures, "; "))
}

func (c *Client) connect(transport sdk.Transport) (*session, error) {
	ctx, abort := context.WithCancel(c.ctx)
	defer time.AfterFunc(stepTimeout, abort).Stop()
	s, err := connect(ctx, transport)
	if err != nil {
		abort()
		return nil, err
	}
	context.AfterFunc(s.life, abort)
	return s, nil
}

// list gives s up if it fails.
func (c *Client) list(s *session) state {
	ctx, cancel := context.WithTimeout(c.ctx, stepTimeout)
	defer cancel()
	tools, err := c.listTools(ctx, s)
	if err != nil {
		c.tasks.Go(s.Close) // which waits for the calls that are using it
		return unavailable(err.Error())
	}
	return state{session: s, tools: tools}
}

// report logs a change of state.
func (c *Client) report(last, next state) {
	switch {
	case c.ctx.Err() != nil:
	case next.err == nil && next.session != last.session:
		c.log.Info("connected to the MCP server", "tools", len(next.tools))
	case next.err != nil && (last.err == nil || last.err.Error() != next.err.Error()):
		c.log.Warn("no tools until the MCP server answers", "error", next.err)
	}
}

func unavailable(why string) state {
	return state{err: fmt.Errorf("%w: %s", errUnavailable, withoutURLs(why))}
}
