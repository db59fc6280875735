package workflow

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/larkpal/larkpal/hub/agent/profile"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/knowledge"
	"github.com/larkpal/larkpal/hub/model"
	"github.com/larkpal/larkpal/hub/tool/registry"
	"github.com/larkpal/larkpal/protocol"
)

// Parts are what workflows are made of. All fields are required.
type Parts struct {
	Catalog   *catalog.Catalog
	Store     Store
	Models    *model.Registry
	Tools     *registry.Registry
	Agents    *profile.Agents
	Knowledge *knowledge.Service
	Log       *slog.Logger
}

// Store keeps what the catalog and the runs do not. Each method is atomic.
type Store interface {
	// KeepVersion stores a published version. Doing it again changes nothing.
	KeepVersion(ctx context.Context, workflow string, v *Version) error
	// PublishedVersion returns a tenant's live version or one that KeepVersion stored, or nil.
	PublishedVersion(ctx context.Context, tenant, workflow string, number int) (*Version, error)

	// DeleteWorkflow removes a workflow with its executions, unless any has not ended.
	DeleteWorkflow(ctx context.Context, id string) (deleted bool, err error)

	// Executions lists those of a workflow that a user has started.
	Executions(ctx context.Context, user protocol.User, workflow string, q catalog.Query) (catalog.Page[protocol.ExecutionSummary], error)
	// Execution returns a user's run with every step that it has committed, or [protocol.CodeNotFound].
	Execution(ctx context.Context, user protocol.User, run string) (*protocol.Run, error)
}

// Workflows is all of the tenants' workflows. To a scope without Admin, a draft does not exist.
type Workflows struct {
	parts  Parts
	stored catalog.Collection[Versions, struct{}]
}

// New returns the workflows of a catalog.
func New(parts Parts) *Workflows {
	return &Workflows{parts, catalog.Open[Versions, struct{}](parts.Catalog, Kind)}
}

// Create stores a draft, which may be unfinished but not wrong.
func (w *Workflows) Create(ctx context.Context, in catalog.Scope, spec Spec) (*Workflow, error) {
	if err := w.settle(ctx, in, &spec); err != nil {
		return nil, err
	}
	return w.stored.Create(ctx, in, Workflow{Header: catalog.Header{Status: Draft}, Spec: Versions{Draft: &Version{Spec: spec, Number: 1}}})
}

// Get returns a workflow.
func (w *Workflows) Get(ctx context.Context, in catalog.Scope, id string) (*Workflow, error) {
	found, err := w.stored.Get(ctx, in, id)
	switch {
	case err != nil || in.Admin:
		return found, err
	case found.Spec.Live == nil:
		return nil, Kind.Missing()
	default:
		return withoutDraft(found)
	}
}

// List returns a page of workflows.
func (w *Workflows) List(ctx context.Context, in catalog.Scope, q catalog.Query) (catalog.Page[*Workflow], error) {
	if in.Admin {
		return w.stored.List(ctx, in, q)
	}
	q = q.Where(catalog.ByType, catalog.Equals, Published)
	for i, f := range q.Filters {
		if f.Field == catalog.ByStatus { // to a user, all that can be executed is published
			q.Filters[i].Field = catalog.ByType
		}
	}
	page, err := w.stored.List(ctx, in, q)
	if err != nil {
		return page, err
	}
	return catalog.MapPage(page, withoutDraft)
}

// withoutDraft keeps only the draft's name, by which lists know the workflow.
func withoutDraft(e *Workflow) (*Workflow, error) {
	e.Spec.Live.Name = e.Spec.Newest().Name
	e.Status, e.Spec.Draft = Published, nil
	return e, nil
}

// Update stores what edit makes of the newest version. If that is published, the result is a new draft.
func (w *Workflows) Update(ctx context.Context, in catalog.Scope, id string, edit func(Spec) (Spec, error)) (*Workflow, error) {
	return w.stored.Update(ctx, in, id, func(e *Workflow) error {
		spec, err := edit(e.Spec.Newest().Spec)
		if err != nil {
			return err
		}
		if err := w.settle(ctx, in, &spec); err != nil {
			return err
		}
		switch live := e.Spec.Live; {
		case live == nil:
			e.Spec.Draft.Spec = spec
		case bytes.Equal(protocol.Marshal(spec), protocol.Marshal(live.Spec)):
			e.Status, e.Spec.Draft = Published, nil
		default:
			e.Status, e.Spec.Draft = Draft, &Version{Spec: spec, Number: live.Number + 1}
		}
		return nil
	})
}

func (w *Workflows) settle(ctx context.Context, in catalog.Scope, spec *Spec) error {
	spec.Name = strings.TrimSpace(spec.Name)
	spec.Graph.settle()
	faults, err := w.Validate(ctx, in, spec.Graph)
	if err != nil {
		return err
	}
	return faults.mistakes().refusal()
}

// Validate returns all that keeps a graph from being published.
func (w *Workflows) Validate(ctx context.Context, in catalog.Scope, g Graph) (Faults, error) {
	p := compile(g)
	for _, l := range p.lookups {
		switch err := l.find(ctx, &w.parts, in); {
		case err == nil:
		case protocol.HasCode(err, l.kind.NotFound):
			p.faults = append(p.faults, l.missing)
		default:
			return nil, err
		}
	}
	return p.faults, nil
}

// Publish makes the draft the version that executions use from now on. Doing it again changes nothing.
func (w *Workflows) Publish(ctx context.Context, in catalog.Scope, id string) (*Workflow, error) {
	return w.stored.Update(ctx, in, id, func(e *Workflow) error {
		draft, live := e.Spec.Draft, e.Spec.Live
		if draft == nil {
			return nil
		}
		faults, err := w.Validate(ctx, in, draft.Graph)
		if err == nil {
			err = faults.refusal()
		}
		if err == nil && live != nil {
			err = w.parts.Store.KeepVersion(ctx, id, live) // first, so that it is always in one place or both
		}
		draft.PublishedAt = time.Now()
		e.Status, e.Spec = Published, Versions{Live: draft}
		return err
	})
}

// Version returns one of a workflow's published versions.
func (w *Workflows) Version(ctx context.Context, in catalog.Scope, id string, number int) (v *Version, err error) {
	if protocol.IsID(Kind.Prefix, id) {
		v, err = w.parts.Store.PublishedVersion(ctx, in.Tenant, id, number)
	}
	if v == nil && err == nil {
		err = protocol.Errorf(protocol.CodeWorkflowNotFound, "no such workflow, or it has no such published version")
	}
	return v, err
}

// Delete removes a workflow with its versions and executions, once those have ended.
func (w *Workflows) Delete(ctx context.Context, in catalog.Scope, id string) error {
	if _, err := w.stored.Get(ctx, in, id); err != nil {
		return err
	}
	deleted, err := w.parts.Store.DeleteWorkflow(ctx, id)
	if !deleted && err == nil {
		err = protocol.Errorf(protocol.CodeWorkflowExecuting, "the workflow is being executed: wait for its executions to end, or cancel them")
	}
	return err
}
