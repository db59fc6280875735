package model

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/protocol"
)

// maxClients bounds the clients that are kept. They hold little but what they have learnt of a provider's quirks.
const maxClients = 1024

// Registry is all of the tenants' models. It is safe for concurrent use.
//
// A ref is a model's id, or what its provider calls it. Of several with that name, it means the oldest.
type Registry struct {
	Providers Providers
	Models    Models

	connect     Connector
	environment *Environment

	mu      sync.Mutex
	clients map[string]keptClient // by the model's id
}

type keptClient struct {
	Client
	target Target
}

// Environment is the chat model that the server was started with. Every tenant may use it.
type Environment struct {
	Client Client
	// RequestTokens is the size that requests are trimmed to.
	RequestTokens int
}

// NewRegistry returns a registry. environment may be nil.
func NewRegistry(c *catalog.Catalog, connect Connector, environment *Environment) *Registry {
	providers := Providers{catalog.Open[ProviderSpec, struct{}](c, ProviderKind)}
	return &Registry{
		Providers: providers, Models: Models{providers, catalog.Open[Spec, struct{}](c, Kind)},
		connect: connect, environment: environment, clients: map[string]keptClient{},
	}
}

// Find returns a tenant's model of one type, or of any if that is empty.
// If there is none, the error has [protocol.CodeModelNotFound].
func (r *Registry) Find(ctx context.Context, tenant, ref string, typ Type) (*Model, error) {
	var among catalog.Query
	if typ != "" {
		among = among.Where(catalog.ByType, catalog.Equals, string(typ))
	}
	found, err := r.environment.model(tenant), error(nil)
	if own := found; own == nil || ref != DefaultID {
		found, err = r.Models.lookUp(ctx, catalog.Scope{Tenant: tenant}, ref, among)
		if protocol.HasCode(err, protocol.CodeModelNotFound) && own != nil && ref == own.Name {
			found, err = own, nil
		}
	}
	if err == nil && typ != "" && found.Type != typ {
		return nil, protocol.Errorf(protocol.CodeModelNotFound, "the type of the model %s is %s, not %s", found.Name, found.Type, typ)
	}
	return found, err
}

// List returns a page of all of a tenant's models. The environment's comes first, whatever the order.
func (r *Registry) List(ctx context.Context, tenant string, q catalog.Query) (catalog.Page[*Model], error) {
	in, own := catalog.Scope{Tenant: tenant}, r.environment.model(tenant)
	if own == nil || !own.matches(q.Filters) {
		return r.Models.list(ctx, in, q)
	}
	from := q.Offset()
	q.Page, q.Size = 1, from+q.Size
	stored, err := r.Models.list(ctx, in, q)
	all := slices.Insert(stored.Items, 0, own)
	return catalog.Page[*Model]{Items: all[min(from, len(all)):min(q.Size, len(all))], Total: stored.Total + 1}, err
}

// Chat returns a chat model, which is an [agent.Model].
func (r *Registry) Chat(ctx context.Context, tenant, ref string) (*Chatter, error) {
	found, client, err := r.open(ctx, tenant, ref, Chat)
	if err != nil {
		return nil, err
	}
	return &Chatter{found, client}, nil
}

// Embedder returns an embedding model.
func (r *Registry) Embedder(ctx context.Context, tenant, ref string) (Embedder, error) {
	found, client, err := r.open(ctx, tenant, ref, Embedding)
	if err != nil {
		return nil, err
	}
	return batcher{client, cmp.Or(found.Config.BatchSize, defaultBatchSize)}, nil
}

// Reranker returns a rerank model.
func (r *Registry) Reranker(ctx context.Context, tenant, ref string) (Reranker, error) {
	_, client, err := r.open(ctx, tenant, ref, Rerank)
	return client, err
}

// open reads the model and its provider each time, since another node may have changed them.
func (r *Registry) open(ctx context.Context, tenant, ref string, typ Type) (*Model, Client, error) {
	found, err := r.Find(ctx, tenant, ref, typ)
	if err != nil {
		return nil, nil, err
	}
	if found.ID == DefaultID {
		return found, r.environment.Client, nil
	}
	target, err := r.target(ctx, found)
	if err != nil {
		return nil, nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if kept, ok := r.clients[found.ID]; ok && reflect.DeepEqual(kept.target, target) {
		return found, kept.Client, nil
	}
	client, err := r.connect(target)
	if err != nil {
		return nil, nil, err
	}
	if len(r.clients) >= maxClients {
		clear(r.clients)
	}
	r.clients[found.ID] = keptClient{client, target}
	return found, client, nil
}

func (r *Registry) target(ctx context.Context, m *Model) (Target, error) {
	provider, err := r.Providers.Get(ctx, catalog.Scope{Tenant: m.Tenant}, m.Parent)
	if err != nil {
		return Target{}, err
	}
	revealed, err := r.Providers.Reveal(provider)
	return Target{Tenant: m.Tenant, Provider: revealed, Model: m.Spec}, err
}

// model returns nil if the environment configures none. Nobody has said what it can do, so everything is tried.
func (e *Environment) model(tenant string) *Model {
	if e == nil {
		return nil
	}
	return &Model{catalog.Header{ID: DefaultID, Tenant: tenant, Status: Active}, Spec{
		Name: e.Client.Name(), DisplayName: e.Client.Name(), Type: Chat, ContextWindow: e.RequestTokens,
		Config: Config{Stream: new(true), ToolCall: new(true), Vision: true},
	}}
}
