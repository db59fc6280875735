// Package scenario fetches scenarios from an HTTP service or an MCP server.
package scenario

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/larkpal/larkpal/hub/kit"
	"github.com/larkpal/larkpal/hub/textfile"
	"github.com/larkpal/larkpal/protocol"
)

const (
	timeout   = 5 * time.Second
	cacheLife = 10 * time.Second
	maxCached = 128
)

// Provider is a [kit.ScenarioProvider] that remembers what it found for a short while.
type Provider struct {
	address   *url.URL
	transport *http.Transport
	headers   map[string]string
	// fetch returns a scenario's JSON, or errUnknown.
	fetch func(p *Provider, ctx context.Context, name string) ([]byte, error)

	mu    sync.Mutex
	cache map[string]cached
}

type cached struct {
	scenario *kit.Scenario
	until    time.Time
}

var errUnknown = errors.New("no such scenario")

// New returns a provider of a kind, http or mcp, that sends headers with each request. Close it after use.
func New(kind, address string, headers map[string]string) (*Provider, error) {
	p := &Provider{headers: headers, transport: http.DefaultTransport.(*http.Transport).Clone(), cache: map[string]cached{}}
	switch kind {
	case "http":
		p.fetch = (*Provider).get
	case "mcp":
		p.fetch = (*Provider).readResource
	default:
		return nil, errors.New("the type must be local, http or mcp")
	}
	if p.address = protocol.WebURL(address); p.address == nil {
		return nil, fmt.Errorf("the type %s needs a base URL such as https://agents.example.com/api", kind)
	}
	return p, nil
}

// Close drops the connections that are kept open.
func (p *Provider) Close() error {
	p.transport.CloseIdleConnections()
	return nil
}

// Scenario returns the scenario of that name, which must not be modified, or nil.
func (p *Provider) Scenario(ctx context.Context, name string) (*kit.Scenario, error) {
	if known := p.recall(name); known != nil {
		return known, nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	data, err := p.fetch(p, ctx, name)
	if errors.Is(err, errUnknown) {
		return nil, nil
	}
	if err == nil && len(data) > kit.MaxDocument {
		err = fmt.Errorf("the scenario is larger than %d bytes", kit.MaxDocument)
	}
	var found *kit.Scenario
	if err == nil {
		found, err = kit.ParseScenario(name, textfile.Decode(data))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.address.Host, err)
	}
	p.remember(name, found)
	return found, nil
}

func (p *Provider) recall(name string) *kit.Scenario {
	p.mu.Lock()
	defer p.mu.Unlock()
	if entry := p.cache[name]; time.Now().Before(entry.until) {
		return entry.scenario
	}
	return nil
}

func (p *Provider) remember(name string, s *kit.Scenario) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.cache) >= maxCached {
		clear(p.cache)
	}
	p.cache[name] = cached{s, time.Now().Add(cacheLife)}
}
