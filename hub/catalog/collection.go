package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/larkpal/larkpal/protocol"
)

const (
	// MaxName bounds the characters of a name.
	MaxName = 200
	// maxUsersNamed is how many users the refusal of a deletion names.
	maxUsersNamed = 10
)

// Collection is the resources of one kind. It is safe for concurrent use, and
// each Entry that it returns is the caller's own. Another tenant's id is an unknown id.
type Collection[T Spec, S any] struct {
	catalog *Catalog
	kind    *Kind
}

// Open returns the collection of a kind.
func Open[T Spec, S any](c *Catalog, kind *Kind) Collection[T, S] { return Collection[T, S]{c, kind} }

// Create stores a new resource in the scope. Of e's Header it reads only the Status.
func (c Collection[T, S]) Create(ctx context.Context, in Scope, e Entry[T, S]) (*Entry[T, S], error) {
	e.Header, e.sealed = Header{ID: protocol.NewID(c.kind.Prefix), Tenant: in.Tenant, Parent: in.Parent, Status: e.Status}, nil
	return c.save(ctx, &e, 0)
}

// Get returns a resource.
func (c Collection[T, S]) Get(ctx context.Context, in Scope, id string) (*Entry[T, S], error) {
	record, err := c.record(ctx, in, id)
	if err != nil {
		return nil, err
	}
	return c.decode(record)
}

// List returns a page of the scope's resources.
func (c Collection[T, S]) List(ctx context.Context, in Scope, q Query) (Page[*Entry[T, S]], error) {
	records, err := c.catalog.store.Resources(ctx, in.Tenant, c.kind.Name, in.Parent, q)
	if err != nil {
		return Page[*Entry[T, S]]{}, err
	}
	return MapPage(records, c.decode)
}

// Update stores what change makes of a resource's Spec, State and Status. If
// someone else's change comes between, it calls change again with their result.
func (c Collection[T, S]) Update(ctx context.Context, in Scope, id string, change func(*Entry[T, S]) error) (*Entry[T, S], error) {
	for {
		record, err := c.record(ctx, in, id)
		if err != nil {
			return nil, err
		}
		e, err := c.decode(record)
		if err != nil {
			return nil, err
		}
		if err := change(e); err != nil {
			return nil, err
		}
		if e, err = c.save(ctx, e, record.Revision); !errors.Is(err, ErrStale) {
			return e, err
		}
	}
}

// Delete removes a resource and its children, or says who still uses them.
func (c Collection[T, S]) Delete(ctx context.Context, in Scope, id string) error {
	if _, err := c.record(ctx, in, id); err != nil {
		return err
	}
	users, err := c.catalog.store.DeleteResource(ctx, id, maxUsersNamed)
	if len(users) == 0 {
		return err
	}
	names := make([]string, len(users))
	for i, u := range users {
		names[i] = fmt.Sprintf("%q (%s)", u.Name, u.ID)
	}
	return protocol.Errorf(protocol.CodeConflict, "this %v is in use by %s", c.kind.Noun, strings.Join(names, ", "))
}

// Reveal returns a copy of an entry's Spec with its secrets. Keep it out of answers, errors and logs.
func (c Collection[T, S]) Reveal(e *Entry[T, S]) (T, error) {
	spec, err := clone(e.Spec)
	if err == nil {
		err = c.catalog.open(e.ID, &spec, e.sealed)
	}
	return spec, err
}

func (c Collection[T, S]) record(ctx context.Context, in Scope, id string) (*Record, error) {
	if !protocol.IsID(c.kind.Prefix, id) {
		return nil, c.kind.Missing()
	}
	record, err := c.catalog.store.Resource(ctx, in.Tenant, c.kind.Name, id)
	if err == nil && (record == nil || in.Parent != "" && record.Parent != in.Parent) {
		return nil, c.kind.Missing()
	}
	return record, err
}

func (c Collection[T, S]) decode(r *Record) (*Entry[T, S], error) {
	e := &Entry[T, S]{Header: r.Header, sealed: r.Sealed}
	if err := errors.Join(json.Unmarshal(r.Spec, &e.Spec), json.Unmarshal(r.State, &e.State)); err != nil {
		return nil, fmt.Errorf("read %s: %w", r.ID, err)
	}
	return e, nil
}

func (c Collection[T, S]) save(ctx context.Context, e *Entry[T, S], revision int64) (*Entry[T, S], error) {
	index := e.Spec.Index()
	index.Name, index.NameField = strings.TrimSpace(index.Name), cmp.Or(index.NameField, "name")
	if err := index.check(); err != nil {
		return nil, err
	}
	spec, err := clone(e.Spec) // sealing would otherwise mask the caller's maps
	if err != nil {
		return nil, err
	}
	record := &Record{Header: e.Header, Kind: c.kind.Name, Revision: revision, State: protocol.Marshal(e.State)}
	if record.Sealed, err = c.catalog.seal(e.ID, &spec, e.sealed); err != nil {
		return nil, err
	}
	record.Spec = protocol.Marshal(spec)

	err = c.catalog.store.SaveResource(ctx, record, index)
	switch unmet, isUnmet := errors.AsType[UnmetUse](err); {
	case isUnmet:
		return nil, unmet.refusal()
	case errors.Is(err, ErrNameTaken):
		return nil, protocol.Errorf(c.kind.NameTaken, "another %v is already named %q", c.kind.Noun, index.Name).At(index.NameField, index.Name)
	case errors.Is(err, ErrNoParent):
		return nil, protocol.Errorf(protocol.CodeNotFound, "what this %v belongs to has been deleted", c.kind.Noun)
	case err != nil:
		return nil, err
	}
	return c.decode(record)
}

func (i Index) check() error {
	if i.Name == "" {
		return protocol.Errorf(protocol.CodeInvalid, "%s must not be blank", i.NameField).At(i.NameField, "")
	}
	for _, use := range i.Uses {
		if !protocol.IsID(use.Kind.Prefix, use.ID) {
			return use.refusal()
		}
	}
	return cmp.Or(checkName(i.NameField, i.Name), checkName("display_name", i.DisplayName))
}

func checkName(field, name string) error {
	if utf8.RuneCountInString(name) > MaxName || strings.ContainsFunc(name, unicode.IsControl) {
		return protocol.Errorf(protocol.CodeInvalid, "%s must be one line of at most %d characters", field, MaxName).At(field, nil)
	}
	return nil
}

func (u Use) refusal() error { return cmp.Or(u.Missing, u.Kind.Missing()) }

func clone[T any](value T) (copied T, err error) {
	err = json.Unmarshal(protocol.Marshal(value), &copied)
	return copied, err
}
