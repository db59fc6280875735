package knowledge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/knowledge/chunk"
	"github.com/larkpal/larkpal/protocol"
)

const (
	defaultTopK = 5
	maxQuery    = 4000 // characters
	// fused is how many chunks each side of a hybrid search puts forward. It is also the greatest top_k.
	fused = 100
	// reranked is how many a rerank model is shown, unless more are wanted.
	reranked = 30
	// maxRestarts bounds how often a search begins again because its documents have changed.
	maxRestarts = 5
)

// Mode is a way of searching.
type Mode string

// The modes.
const (
	Keyword Mode = "keyword"
	Vector  Mode = "vector"
	Hybrid  Mode = "hybrid"
)

// Query is a search.
type Query struct {
	Text      string  `json:"query" maxLength:"4000"`
	TopK      int     `json:"top_k" required:"false" minimum:"1" maximum:"100" doc:"5 by default."`
	Threshold float64 `json:"score_threshold" required:"false" minimum:"0" maximum:"1" doc:"The least score; 0 by default."`
	Mode      Mode    `json:"search_type" required:"false" enum:"keyword,vector,hybrid" doc:"By default hybrid, or keyword while that is not possible."`
	Filters   Fields  `json:"filters" required:"false" maxProperties:"32" doc:"A value or a list of them, by file_type, filename, document_id or a key of the metadata."`
}

func (q Query) limit() int { return cmp.Or(q.TopK, defaultTopK) }

// Result is a chunk that a search has found.
type Result struct {
	ID       string
	Document *Document
	chunk.Passage
	Score float64
}

// Results is what a search has found, best first.
type Results struct {
	Found []Result
	Mode  Mode
	// Notice, if set, says what the search had to do without.
	Notice *protocol.Error
	// Embedding is the time that the query's vector took, and Searching the rest.
	Embedding, Searching time.Duration
}

// Search searches one of a tenant's bases. With a Mode, it does so in that way or fails.
// Without, a model that is missing or failing is only a Notice.
func (s *Service) Search(ctx context.Context, tenant, base string, q Query) (Results, error) {
	began := time.Now()
	if q.Text = strings.TrimSpace(q.Text); q.Text == "" || utf8.RuneCountInString(q.Text) > maxQuery {
		return Results{}, protocol.Errorf(protocol.CodeInvalid, "query must have from 1 to %d characters", maxQuery).At("query", nil)
	}
	e, err := s.bases.Get(ctx, catalog.Scope{Tenant: tenant}, base)
	if err != nil {
		return Results{}, err
	}
	f, err := newFilter(q.Filters)
	if err != nil {
		return Results{}, err
	}
	one := &search{service: s, base: e, query: q, filter: f}
	if err := one.run(ctx); err != nil {
		return Results{}, err
	}
	one.Searching = time.Since(began) - one.Embedding
	return one.Results, nil
}

type search struct {
	service *Service
	base    *entry
	query   Query
	filter  filter
	vector  []float32
	Results
}

func (s *search) run(ctx context.Context) error {
	q, spec := s.query, s.base.Spec
	if s.Mode = cmp.Or(q.Mode, Hybrid); q.Mode == "" && spec.Embedding == "" {
		s.Mode = Keyword
	}
	n := q.limit()
	if spec.Rerank != "" {
		n = max(n, reranked)
	}
	err := s.find(ctx, n)
	if s.Mode == Hybrid && s.doesWithout(ctx, err) {
		s.Mode = Keyword
		err = s.find(ctx, n)
	}
	if err != nil {
		return err
	}
	if spec.Rerank != "" && len(s.Found) > 0 {
		if err := s.rerank(ctx); err != nil && !s.doesWithout(ctx, err) {
			return err
		}
	}
	for i := range s.Found {
		s.Found[i].Score = math.Round(s.Found[i].Score*1e4) / 1e4 // first, so that the threshold applies to what is shown
	}
	s.Found = slices.DeleteFunc(s.Found[:min(len(s.Found), q.limit())], func(r Result) bool { return r.Score < q.Threshold })
	return nil
}

// doesWithout reports whether the search may go on after a failure, of which it then gives notice.
func (s *search) doesWithout(ctx context.Context, err error) bool {
	failure, public := errors.AsType[*protocol.Error](err)
	if !public || failure.Code == protocol.CodeUnavailable || s.query.Mode != "" || ctx.Err() != nil {
		return false
	}
	s.Notice = failure
	return true
}

// find sets Found to the best n chunks of one view.
func (s *search) find(ctx context.Context, n int) error {
	for range maxRestarts {
		v, hits, err := s.rank(ctx, n)
		if err == nil {
			err = s.read(ctx, v, hits)
		}
		if !errors.Is(err, errMoved) {
			return err
		}
	}
	return protocol.Errorf(protocol.CodeUnavailable, "the knowledge base kept changing during the search: try again")
}

func (s *search) rank(ctx context.Context, n int) (*view, []hit, error) {
	model, err := s.model(ctx)
	if err != nil {
		return nil, nil, err
	}
	v, err := s.service.view(ctx, s.base.ID, needs{keywords: s.Mode != Vector, vectors: s.Mode != Keyword})
	if err != nil {
		return nil, nil, err
	}
	among := make([]int, 0, len(v.segments))
	for i := range v.segments {
		if s.filter.passes(v.segments[i].Document) {
			among = append(among, i)
		}
	}
	if s.Mode == Keyword {
		return v, v.match(s.query.Text, among, n), nil
	}
	var byKeyword []hit
	depth := n
	if s.Mode == Hybrid {
		depth, byKeyword = fused, v.match(s.query.Text, among, fused)
	}
	byCosine, err := s.nearest(ctx, v, among, model, depth)
	return v, fuse(byKeyword, byCosine, n), err
}

// model returns the id of the embedding model, if the search needs one.
func (s *search) model(ctx context.Context) (string, error) {
	if s.Mode == Keyword {
		return "", nil
	}
	r, err := s.service.recipeOf(ctx, s.base)
	switch named := s.base.Spec.Embedding; {
	case err != nil || r.model != "":
		return r.model, err
	case named == "":
		return "", protocol.Errorf(protocol.CodeInvalid, "only keyword search works, since this knowledge base has no embedding_model").At("search_type", s.Mode)
	default:
		return "", protocol.Errorf(protocol.CodeInvalid,
			"only keyword search works, since no provider has an embedding model named %q: add it, or change the embedding_model", named).At("search_type", s.Mode)
	}
}

func (s *search) nearest(ctx context.Context, v *view, among []int, model string, n int) ([]hit, error) {
	embedded := slices.DeleteFunc(slices.Clone(among), func(at int) bool { return v.segments[at].Model != model })
	if lacking := len(among) - len(embedded); lacking > 0 {
		if err := s.catchUp(ctx, v, lacking, len(embedded) > 0); err != nil {
			return nil, err
		}
	}
	if len(embedded) == 0 {
		return nil, nil
	}
	if s.vector == nil {
		began := time.Now()
		vectors, err := s.service.embed(ctx, s.base.Tenant, model, []string{s.query.Text})
		if s.Embedding = time.Since(began); err != nil {
			return nil, err
		}
		s.vector = vectors[0]
	}
	return s.service.nearest(ctx, v, embedded, s.vector, n)
}

// catchUp deals with documents that have no vectors from the base's model, as when that has only
// just been added. Those that could not get any are left out, so that they do not block the others.
func (s *search) catchUp(ctx context.Context, v *view, lacking int, others bool) error {
	if err := s.service.reconcile(ctx, s.base.Tenant, s.base.ID); err != nil {
		return err
	}
	waiting, err := s.service.Store.Documents(ctx, s.base.Tenant, s.base.ID, catalog.Query{}.Where(catalog.ByStatus, catalog.Equals, string(Processing)))
	if err != nil {
		return err
	}
	if waiting.Total > 0 {
		return protocol.Errorf(protocol.CodeDocumentBusy, "the documents are being reindexed for the embedding model, and until then only keyword search works")
	}
	if version, err := s.service.Store.Version(ctx, v.base); err != nil || version != v.version {
		return cmp.Or(err, errMoved)
	}
	if s.Notice = protocol.Errorf(protocol.CodeEmbeddingFailed, "%d of the documents have no vectors, since their reindexing failed", lacking); !others {
		return s.Notice
	}
	return nil
}

// read fetches the text of the hits.
func (s *search) read(ctx context.Context, v *view, hits []hit) error {
	places := make([]Place, len(hits))
	for i, h := range hits {
		places[i] = Place{v.segments[h.segment].generation(), h.ordinal}
	}
	passages, err := s.service.Store.PassagesAt(ctx, places)
	if err != nil {
		return err
	}
	if len(passages) < len(places) {
		return errMoved
	}
	s.Found = make([]Result, len(hits))
	for i, p := range places {
		id := fmt.Sprintf("chunk_%s_%d_%d", strings.TrimPrefix(p.Document, documentPrefix), p.Number, p.Ordinal)
		s.Found[i] = Result{id, v.segments[hits[i].segment].Document, passages[p], hits[i].score}
	}
	return nil
}

func (s *search) rerank(ctx context.Context) error {
	reranker, err := s.service.Models.Reranker(ctx, s.base.Tenant, s.base.Spec.Rerank)
	if err != nil {
		return err
	}
	texts := make([]string, len(s.Found))
	for i, r := range s.Found {
		texts[i] = searchable(r.Passage)
	}
	scores, err := reranker.Rerank(ctx, s.query.Text, texts)
	if err != nil {
		return err
	}
	for i, score := range probabilities(scores) {
		s.Found[i].Score = score
	}
	sortResults(s.Found)
	return nil
}

func sortResults(found []Result) {
	slices.SortStableFunc(found, func(a, b Result) int { return cmp.Compare(b.Score, a.Score) })
}
