package profile

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/model"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

// maxCopies is how many names Duplicate tries by itself.
const maxCopies = 100

// Parts are what agents are made of. All fields are required.
type Parts struct {
	Catalog *catalog.Catalog
	Models  *model.Registry
	// Tools returns the tools that a tenant has under some ids.
	Tools func(ctx context.Context, tenant string, ids []string) ([]tool.Tool, error)
	// Search returns the tool that searches some of a tenant's knowledge bases.
	Search func(tenant string, bases []string) tool.Tool
	Log    *slog.Logger
}

// Agents is all of the tenants' agents. To a scope without Admin, a draft does not exist.
type Agents struct {
	parts  Parts
	stored catalog.Collection[Spec, State]
}

// New returns the agents of a catalog.
func New(parts Parts) *Agents {
	return &Agents{parts, catalog.Open[Spec, State](parts.Catalog, Kind)}
}

// Create stores a draft.
func (a *Agents) Create(ctx context.Context, in catalog.Scope, spec Spec) (*Agent, error) {
	if err := a.settle(ctx, in, &spec); err != nil {
		return nil, err
	}
	return a.stored.Create(ctx, in, Agent{Header: catalog.Header{Status: Draft}, Spec: spec})
}

// Get returns an agent.
func (a *Agents) Get(ctx context.Context, in catalog.Scope, id string) (*Agent, error) {
	found, err := a.stored.Get(ctx, in, id)
	if err == nil && !in.Admin && found.Status != Published {
		return nil, Kind.Missing()
	}
	return found, err
}

// List returns a page of agents.
func (a *Agents) List(ctx context.Context, in catalog.Scope, q catalog.Query) (catalog.Page[*Agent], error) {
	if !in.Admin {
		q = q.Where(catalog.ByStatus, catalog.Equals, Published)
	}
	return a.stored.List(ctx, in, q)
}

// Update stores what edit makes of a draft.
func (a *Agents) Update(ctx context.Context, in catalog.Scope, id string, edit func(Spec) (Spec, error)) (*Agent, error) {
	return a.stored.Update(ctx, in, id, func(e *Agent) (err error) {
		if e.Status == Published {
			return protocol.Errorf(protocol.CodeAgentPublished, "a published agent cannot be changed: unpublish it, or change a duplicate")
		}
		if e.Spec, err = edit(e.Spec); err != nil {
			return err
		}
		return a.settle(ctx, in, &e.Spec)
	})
}

// Delete removes an agent that nothing uses. Its conversations stay.
func (a *Agents) Delete(ctx context.Context, in catalog.Scope, id string) error {
	return a.stored.Delete(ctx, in, id)
}

// Publish opens an agent to users, if it still fits its model. Doing it again changes nothing.
func (a *Agents) Publish(ctx context.Context, in catalog.Scope, id string) (*Agent, error) {
	return a.stored.Update(ctx, in, id, func(e *Agent) error {
		if e.Status == Published {
			return nil
		}
		e.Status, e.State.PublishedAt = Published, time.Now()
		return a.settle(ctx, in, &e.Spec)
	})
}

// Unpublish makes an agent a draft again. Prompts that were accepted are still answered.
func (a *Agents) Unpublish(ctx context.Context, in catalog.Scope, id string) (*Agent, error) {
	return a.stored.Update(ctx, in, id, func(e *Agent) error {
		e.Status, e.State = Draft, State{}
		return nil
	})
}

// Duplicate stores a copy as a draft. Without a name, it takes a free one such as "Helper (2)".
func (a *Agents) Duplicate(ctx context.Context, in catalog.Scope, id, name string) (*Agent, error) {
	original, err := a.stored.Get(ctx, in, id)
	if err != nil {
		return nil, err
	}
	name = strings.TrimSpace(name)
	draft := Agent{Header: catalog.Header{Status: Draft}, Spec: original.Spec}
	for n := 2; ; n++ {
		numbered := fmt.Sprintf("%.*s (%d)", catalog.MaxName-len(" (100)"), original.Spec.Name, n)
		draft.Spec.Name = cmp.Or(name, numbered)
		copied, err := a.stored.Create(ctx, in, draft)
		if !protocol.HasCode(err, protocol.CodeAgentNameTaken) || name != "" || n == maxCopies {
			return copied, err
		}
	}
}

func (a *Agents) settle(ctx context.Context, in catalog.Scope, spec *Spec) error {
	if err := spec.settle(); err != nil {
		return err
	}
	m, err := a.model(ctx, in.Tenant, spec.Model)
	if err != nil {
		return err
	}
	spec.Model = m.ID
	return spec.fit(m)
}

func (a *Agents) model(ctx context.Context, tenant, ref string) (*model.Model, error) {
	m, err := a.parts.Models.Find(ctx, tenant, ref, model.Chat)
	if protocol.HasCode(err, protocol.CodeModelNotFound) {
		return nil, noModel(ref)
	}
	return m, err
}
