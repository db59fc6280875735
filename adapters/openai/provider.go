package openai

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/larkpal/larkpal/adapters/egress"
	"github.com/larkpal/larkpal/hub/model"
)

// Where DashScope serves what its compatible mode lacks.
const (
	qwenRerank       = "/compatible-api/v1/reranks"
	qwenNativeRerank = "/api/v1/services/rerank/text-rerank/text-rerank"
	qwenNativeImage  = "/api/v1/services/aigc/multimodal-generation/generation"
)

// Providers makes the clients of registered models, which share its connections.
type Providers struct {
	guard        *egress.Clients
	stallTimeout time.Duration

	mu         sync.Mutex
	transports map[*http.Client]*http.Transport // by the guard's client that each is made from
}

// NewProviders returns Providers whose clients reach what the guard lets their tenant reach.
func NewProviders(guard *egress.Clients, stallTimeout time.Duration) *Providers {
	return &Providers{guard: guard, stallTimeout: stallTimeout, transports: map[*http.Client]*http.Transport{}}
}

// Connect is a [model.Connector].
func (p *Providers) Connect(to model.Target) (model.Client, error) {
	provider, m := to.Provider.Config, to.Model
	return New(Config{
		BaseURL: deploymentURL(provider, m.Name), APIKey: provider.APIKey, Headers: provider.Headers,
		Model: m.Name, Type: m.Type, Path: cmp.Or(provider.Paths[m.Type], qwenPath(to)), Transport: p.transport(to.Tenant),
		ReasoningReplay: m.Config.ReasoningReplay, Unstreamed: !*m.Config.Stream, Dimensions: m.Config.Dimensions,
		ExtraBody: m.Config.ExtraBody, Impatient: to.Impatient, StallTimeout: p.stallTimeout,
	})
}

func (p *Providers) transport(tenant string) *http.Transport {
	client := p.guard.Client(tenant)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.transports[client] == nil {
		p.transports[client] = forStreams(client.Transport)
	}
	return p.transports[client]
}

// Close releases idle connections.
func (p *Providers) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, transport := range p.transports {
		transport.CloseIdleConnections()
	}
	return nil
}

// deploymentURL returns the base URL, in Azure's older form if the provider has an API version.
func deploymentURL(provider model.ProviderConfig, deployment string) string {
	u, err := url.Parse(provider.BaseURL)
	if err != nil || provider.APIVersion == "" {
		return provider.BaseURL
	}
	if !strings.Contains(u.Path, azureDeployments) {
		root, _, _ := strings.Cut(u.Path, "/openai")
		u.Path = strings.TrimSuffix(root, "/") + azureDeployments + deployment
	}
	u.RawQuery = url.Values{"api-version": {provider.APIVersion}}.Encode()
	return u.String()
}

func qwenPath(to model.Target) string {
	switch m := to.Model; {
	case to.Provider.Type != model.Qwen:
		return ""
	case m.Type == model.Rerank && strings.HasPrefix(m.Name, "qwen3-rerank"):
		return qwenRerank
	case m.Type == model.Rerank:
		return qwenNativeRerank
	case m.Type == model.Image:
		return qwenNativeImage
	default:
		return ""
	}
}
