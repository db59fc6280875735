package knowledge

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/model"
	"github.com/larkpal/larkpal/protocol"
)

const (
	active = "active"

	defaultChunkSize = 512
	defaultOverlap   = 50
)

// Spec is what an admin writes of a base.
type Spec struct {
	Name        string      `json:"name"`
	Description string      `json:"description" required:"false" maxLength:"2000"`
	Embedding   string      `json:"embedding_model" required:"false" maxLength:"200" doc:"A model's id, or its provider's name for it. Until there is such a model, only keyword search works."`
	Rerank      string      `json:"rerank_model" required:"false" maxLength:"200" doc:"The same, for a model that puts the best results in order."`
	Chunks      ChunkConfig `json:"chunk_config" required:"false"`
}

// ChunkConfig says how documents are cut. Sizes are in characters.
type ChunkConfig struct {
	Strategy string `json:"strategy" required:"false" enum:"recursive"`
	Size     int    `json:"chunk_size" required:"false" minimum:"50" maximum:"8000" doc:"In characters; 512 by default."`
	Overlap  *int   `json:"chunk_overlap" required:"false" minimum:"0" doc:"At most half of chunk_size; 50 by default."`
}

// stored is a Spec and the ids of the models that it named when it was saved.
type stored struct {
	Spec
	Models []string `json:"models"`
}

func (s stored) Index() catalog.Index {
	index := catalog.Index{Name: s.Name}
	for _, id := range s.Models {
		index.Uses = append(index.Uses, model.Uses(id, nil)...)
	}
	return index
}

type entry = catalog.Entry[stored, struct{}]

// Base is a knowledge base.
type Base struct {
	catalog.Header
	Spec
	Totals
	// Embeds says that its embedding model exists.
	Embeds bool
}

// Create stores a base.
func (s *Service) Create(ctx context.Context, in catalog.Scope, spec Spec) (*Base, error) {
	settled, err := s.settle(ctx, in.Tenant, spec)
	if err != nil {
		return nil, err
	}
	return s.described(ctx)(s.bases.Create(ctx, in, entry{Header: catalog.Header{Status: active}, Spec: settled}))
}

// Get returns a base.
func (s *Service) Get(ctx context.Context, in catalog.Scope, id string) (*Base, error) {
	return s.described(ctx)(s.bases.Get(ctx, in, id))
}

// List returns a page of a tenant's bases.
func (s *Service) List(ctx context.Context, in catalog.Scope, q catalog.Query) (catalog.Page[*Base], error) {
	page, err := s.bases.List(ctx, in, q)
	if err != nil {
		return catalog.Page[*Base]{}, err
	}
	return catalog.MapPage(page, func(e *entry) (*Base, error) { return s.described(ctx)(e, nil) })
}

// Update stores what edit makes of a base, and reindexes it if its embedding model or chunks are to differ.
func (s *Service) Update(ctx context.Context, in catalog.Scope, id string, edit func(Spec) (Spec, error)) (*Base, error) {
	e, err := s.bases.Update(ctx, in, id, func(e *entry) error {
		spec, err := edit(e.Spec.Spec)
		if err == nil {
			e.Spec, err = s.settle(ctx, in.Tenant, spec)
		}
		return err
	})
	if err == nil {
		err = s.reconcile(context.WithoutCancel(ctx), in.Tenant, id)
	}
	return s.described(ctx)(e, err)
}

// Delete removes a base and its documents, unless an agent or a tool uses it.
func (s *Service) Delete(ctx context.Context, in catalog.Scope, id string) error {
	if err := s.bases.Delete(ctx, in, id); err != nil {
		return err
	}
	s.cache.drop(id)
	s.litter.Wake()
	return nil
}

// ReindexBase queues all of a base's documents again.
func (s *Service) ReindexBase(ctx context.Context, in catalog.Scope, id string) (*Base, error) {
	base, err := s.Get(ctx, in, id)
	if err != nil {
		return nil, err
	}
	defer s.work.Wake()
	return base, s.Store.RequeueBase(ctx, id, "no document's recipe")
}

// described returns what turns the results of a call to the catalog into a Base.
func (s *Service) described(ctx context.Context) func(*entry, error) (*Base, error) {
	return func(e *entry, err error) (*Base, error) {
		if err != nil {
			return nil, err
		}
		r, err := s.recipeOf(ctx, e)
		if err != nil {
			return nil, err
		}
		totals, err := s.Store.Totals(ctx, e.ID)
		return &Base{e.Header, e.Spec.Spec, totals, r.model != ""}, err
	}
}

// settle fills in the defaults, and refuses what could never work. The name of an
// embedding model that is yet to be added is not such a thing.
func (s *Service) settle(ctx context.Context, tenant string, spec Spec) (stored, error) {
	spec.Name, spec.Embedding, spec.Rerank = strings.TrimSpace(spec.Name), strings.TrimSpace(spec.Embedding), strings.TrimSpace(spec.Rerank)
	c := &spec.Chunks
	c.Strategy, c.Size = "recursive", cmp.Or(c.Size, defaultChunkSize)
	if c.Overlap = cmp.Or(c.Overlap, new(min(defaultOverlap, c.Size/10))); *c.Overlap > c.Size/2 {
		return stored{}, protocol.Errorf(protocol.CodeInvalid, "chunk_overlap can be at most half of chunk_size").At("chunk_config.chunk_overlap", *c.Overlap)
	}
	settled := stored{Spec: spec}
	for _, use := range []struct {
		field, ref string
		typ        model.Type
	}{{"embedding_model", spec.Embedding, model.Embedding}, {"rerank_model", spec.Rerank, model.Rerank}} {
		if use.ref == "" {
			continue
		}
		switch found, err := s.Models.Find(ctx, tenant, use.ref, use.typ); {
		case err == nil:
			settled.Models = append(settled.Models, found.ID)
		case !protocol.HasCode(err, protocol.CodeModelNotFound):
			return stored{}, err
		case use.typ == model.Rerank || strings.HasPrefix(use.ref, model.Kind.Prefix):
			return stored{}, protocol.Public(err).At(use.field, use.ref)
		}
	}
	return settled, nil
}

// recipe is all that a document's chunks depend on besides its file.
type recipe struct {
	size, overlap int
	model         string // the embedding model's id, if it exists
}

func (r recipe) String() string { return fmt.Sprintf("%d/%d/%s", r.size, r.overlap, r.model) }

func (s *Service) recipeOf(ctx context.Context, base *entry) (recipe, error) {
	r := recipe{size: base.Spec.Chunks.Size, overlap: *base.Spec.Chunks.Overlap}
	if base.Spec.Embedding == "" {
		return r, nil
	}
	switch found, err := s.Models.Find(ctx, base.Tenant, base.Spec.Embedding, model.Embedding); {
	case err == nil:
		r.model = found.ID
	case !protocol.HasCode(err, protocol.CodeModelNotFound):
		return r, err
	}
	return r, nil
}

func (s *Service) recipe(ctx context.Context, tenant, base string) (recipe, error) {
	e, err := s.bases.Get(ctx, catalog.Scope{Tenant: tenant}, base)
	if err != nil {
		return recipe{}, err
	}
	return s.recipeOf(ctx, e)
}

// reconcile queues the documents that were indexed by another recipe than the base has now.
func (s *Service) reconcile(ctx context.Context, tenant, base string) error {
	r, err := s.recipe(ctx, tenant, base)
	if err != nil {
		return err
	}
	defer s.work.Wake()
	return s.Store.RequeueBase(ctx, base, r.String())
}
