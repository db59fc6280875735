package model

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/protocol"
)

type entry = catalog.Entry[Spec, struct{}]

// Models keeps the models of the provider that is a scope's Parent.
// Where it takes an id, the provider's name for the model works too.
type Models struct {
	providers Providers
	stored    catalog.Collection[Spec, struct{}]
}

// Create stores a model without contacting its provider.
func (m Models) Create(ctx context.Context, in catalog.Scope, spec Spec) (*Model, error) {
	provider, err := m.provider(ctx, in)
	if err != nil {
		return nil, err
	}
	if err := spec.settle(provider.Spec); err != nil {
		return nil, err
	}
	return fromEntry(m.stored.Create(ctx, in, entry{Header: catalog.Header{Status: Active}, Spec: spec}))
}

// Get returns a model.
func (m Models) Get(ctx context.Context, in catalog.Scope, id string) (*Model, error) {
	if _, err := m.provider(ctx, in); err != nil {
		return nil, err
	}
	return m.lookUp(ctx, in, id, catalog.Query{})
}

// List returns a page of the provider's models.
func (m Models) List(ctx context.Context, in catalog.Scope, q catalog.Query) (catalog.Page[*Model], error) {
	if _, err := m.provider(ctx, in); err != nil {
		return catalog.Page[*Model]{}, err
	}
	return m.list(ctx, in, q)
}

// Count returns how many models a provider has.
func (m Models) Count(ctx context.Context, of *Provider) (int, error) {
	page, err := m.stored.List(ctx, catalog.Scope{Tenant: of.Tenant, Parent: of.ID}, catalog.Query{})
	return page.Total, err
}

// Update stores what edit makes of a model.
func (m Models) Update(ctx context.Context, in catalog.Scope, id string, edit func(Spec) (Spec, error)) (*Model, error) {
	provider, err := m.provider(ctx, in)
	if err != nil {
		return nil, err
	}
	found, err := m.lookUp(ctx, in, id, catalog.Query{})
	if err != nil {
		return nil, err
	}
	return fromEntry(m.stored.Update(ctx, in, found.ID, func(e *entry) (err error) {
		before := e.Spec
		if e.Spec, err = edit(before); err != nil {
			return err
		}
		if err := e.Spec.settle(provider.Spec); err != nil {
			return err
		}
		return e.Spec.checkChange(before)
	}))
}

// Delete removes a model that nothing uses.
func (m Models) Delete(ctx context.Context, in catalog.Scope, id string) error {
	found, err := m.Get(ctx, in, id)
	if err != nil {
		return err
	}
	return m.stored.Delete(ctx, in, found.ID)
}

func (m Models) provider(ctx context.Context, in catalog.Scope) (*Provider, error) {
	return m.providers.Get(ctx, catalog.Scope{Tenant: in.Tenant}, in.Parent)
}

// lookUp returns the model with an id, or else the oldest with that name among those that the query finds.
func (m Models) lookUp(ctx context.Context, in catalog.Scope, ref string, among catalog.Query) (*Model, error) {
	if protocol.IsID(Kind.Prefix, ref) {
		return fromEntry(m.stored.Get(ctx, in, ref))
	}
	if strings.ContainsRune(ref, 0) || !utf8.ValidString(ref) {
		return nil, Kind.Missing()
	}
	among.Size, among.SortBy = 1, catalog.ByCreation
	named, err := m.list(ctx, in, among.Where(catalog.ByName, catalog.Equals, ref))
	switch {
	case err != nil:
		return nil, err
	case len(named.Items) == 0:
		return nil, Kind.Missing()
	}
	return named.Items[0], nil
}

func (m Models) list(ctx context.Context, in catalog.Scope, q catalog.Query) (catalog.Page[*Model], error) {
	page, err := m.stored.List(ctx, in, q)
	if err != nil {
		return catalog.Page[*Model]{}, err
	}
	return catalog.MapPage(page, func(e *entry) (*Model, error) { return fromEntry(e, nil) })
}

func fromEntry(e *entry, err error) (*Model, error) {
	if err != nil {
		return nil, err
	}
	return &Model{e.Header, e.Spec}, nil
}

// matches applies filters on text to a model that is not in the store.
func (m *Model) matches(filters []catalog.Filter) bool {
	fields := map[string]string{catalog.ByName: m.Name, catalog.ByDisplayName: m.DisplayName, catalog.ByType: string(m.Type), catalog.ByStatus: m.Status}
	return !slices.ContainsFunc(filters, func(f catalog.Filter) bool {
		wanted, _ := f.Value.(string)
		if f.Op == catalog.Contains {
			return !strings.Contains(strings.ToLower(fields[f.Field]), strings.ToLower(wanted))
		}
		return f.Op != catalog.Equals || fields[f.Field] != wanted
	})
}
