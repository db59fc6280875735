package knowledge

import (
	"context"
	"math"

	"github.com/viterin/vek/vek32"

	"github.com/larkpal/larkpal/protocol"
)

// maxDimensions is the most that pgvector takes.
const maxDimensions = 16000

// embed returns a vector of length 1 for each text, all with the same number of dimensions.
func (s *Service) embed(ctx context.Context, tenant, model string, texts []string) ([][]float32, error) {
	embedder, err := s.Models.Embedder(ctx, tenant, model)
	if protocol.HasCode(err, protocol.CodeUnavailable) {
		return nil, err
	}
	var vectors [][]float32
	if err == nil {
		vectors, err = embedder.Embed(ctx, texts)
	}
	if err != nil {
		return nil, protocol.Errorf(protocol.CodeEmbeddingFailed, "embedding failed: %v", protocol.Public(err))
	}
	for _, v := range vectors {
		if len(v) == 0 || len(v) > maxDimensions || !normalise(v) {
			return nil, protocol.Errorf(protocol.CodeEmbeddingFailed, "the embedding model returned a vector that is empty, all zeros, or of more than %d dimensions", maxDimensions)
		}
	}
	return vectors, nil
}

// normalise scales a vector to length 1, if it has a direction.
func normalise(v []float32) bool {
	length := vek32.Norm(v)
	vek32.DivNumber_Inplace(v, length)
	return length > 0 && length <= math.MaxFloat32
}

func otherDimensions(now, before int) error {
	return protocol.Errorf(protocol.CodeEmbeddingFailed,
		"the embedding model returned %d dimensions, and earlier %d: if its provider has changed it, reindex the knowledge base", now, before)
}

// nearest returns the n chunks of some of a view's documents that are closest to a vector.
func (s *Service) nearest(ctx context.Context, v *view, among []int, vector []float32, n int) ([]hit, error) {
	best := ranking{limit: n}
	var mirrored []Generation
	positions := map[string]int{}
	for _, at := range among {
		seg := &v.segments[at]
		switch {
		case seg.Dimensions != len(vector):
			return nil, otherDimensions(len(vector), seg.Dimensions)
		case seg.vectors != nil:
			scan(&best, at, 0, seg.vectors, vector)
		case seg.Mirrored && s.Store.Mirrors():
			mirrored, positions[seg.ID] = append(mirrored, seg.generation()), at
		default:
			if err := eachVectorPage(ctx, s.Store, seg.Document, func(first int, page []float32) { scan(&best, at, first, page, vector) }); err != nil {
				return nil, err
			}
		}
	}
	if mirrored == nil {
		return best.hits, nil
	}
	neighbours, err := s.Store.Nearest(ctx, mirrored, vector, n)
	if err != nil {
		return nil, err
	}
	for _, found := range neighbours {
		best.offer(hit{spot{positions[found.Document], found.Ordinal}, float64(found.Cosine)})
	}
	// A generation that was swept meanwhile has simply given no rows.
	return best.hits, s.checkCurrent(ctx, v, mirrored)
}

// checkCurrent returns errMoved unless some of a view's generations are still live.
func (s *Service) checkCurrent(ctx context.Context, v *view, generations []Generation) error {
	now, err := s.view(ctx, v.base, needs{})
	if err != nil || now.version == v.version {
		return err
	}
	live := now.byGeneration()
	for _, g := range generations {
		if _, ok := live[g]; !ok {
			return errMoved
		}
	}
	return nil
}

// scan offers the vectors of a segment's chunks from first on. As all have length 1, a dot product is a cosine.
func scan(best *ranking, segment, first int, vectors, query []float32) {
	for ordinal := first; len(vectors) > 0; ordinal, vectors = ordinal+1, vectors[len(query):] {
		best.offer(hit{spot{segment, ordinal}, float64(vek32.Dot(vectors[:len(query)], query))})
	}
}

// eachVectorPage reads a document's live vectors, into one buffer again and again.
func eachVectorPage(ctx context.Context, store Store, d *Document, take func(first int, page []float32)) (err error) {
	var page []float32
	for first := 0; first < d.Chunks; first += pageSize {
		if page, err = store.AppendVectors(ctx, page[:0], Place{d.generation(), first}, pageSize); err != nil {
			return err
		}
		if len(page) != min(pageSize, d.Chunks-first)*d.Dimensions {
			return errMoved
		}
		take(first, page)
	}
	return nil
}
