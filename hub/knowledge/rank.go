package knowledge

import (
	"cmp"
	"math"
	"slices"

	"github.com/larkpal/larkpal/hub/knowledge/keyword"
)

// spot is a chunk of a view.
type spot struct{ segment, ordinal int }

type hit struct {
	spot
	score float64
}

// compareHits puts the better first, and of equals the older, so that every node and database gives the same order.
func compareHits(a, b hit) int {
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.segment, b.segment), cmp.Compare(a.ordinal, b.ordinal))
}

// ranking keeps the best few of the hits that it is offered, in order.
type ranking struct {
	limit int
	hits  []hit
	floor float64 // the last one's score, once there are enough
}

func (r *ranking) offer(h hit) {
	if h.score >= r.floor || len(r.hits) < r.limit {
		r.insert(h)
	}
}

func (r *ranking) insert(h hit) {
	at, _ := slices.BinarySearchFunc(r.hits, h, compareHits)
	if at < r.limit {
		r.hits = slices.Insert(r.hits[:min(len(r.hits), r.limit-1)], at, h)
		r.floor = r.hits[len(r.hits)-1].score
	}
}

// match returns the n chunks of some of a view's documents that suit a query best, with scores from 0 to 1.
func (v *view) match(query string, among []int, n int) []hit {
	spans := make([]keyword.Span, len(v.segments))
	for i := range v.segments {
		spans[i] = v.segments[i].span
	}
	matches := v.keywords.Search(query, spans)
	defer matches.Release()
	best := ranking{limit: n}
	for _, at := range among {
		matches.Each(spans[at], func(ordinal int, bm25 float32) { best.offer(hit{spot{at, ordinal}, float64(bm25)}) })
	}
	for i, h := range best.hits {
		best.hits[i].score = matches.Score(float32(h.score))
	}
	return best.hits
}

// fuse scores the chunks that either search has found. Each gets the higher of its
// two scores, and a share of the rest to 1 for as much as both searches agree.
// With no keyword hits, that leaves a cosine on a scale from 0 to 1.
func fuse(byKeyword, byCosine []hit, n int) []hit {
	words := make(map[spot]float64, len(byKeyword))
	for _, h := range byKeyword {
		words[h.spot] = h.score
	}
	best := ranking{limit: n}
	for _, h := range byCosine {
		cosine := min(max(h.score, -1), 1)
		higher := max(words[h.spot], (1+cosine)/2)
		best.offer(hit{h.spot, higher + (1-higher)*words[h.spot]*max(cosine, 0)})
		delete(words, h.spot)
	}
	for at, score := range words {
		best.offer(hit{at, score})
	}
	return best.hits
}

// probabilities puts a rerank model's scores between 0 and 1. If any is outside, they are logits.
func probabilities(scores []float64) []float64 {
	if slices.Min(scores) < 0 || slices.Max(scores) > 1 {
		for i, logit := range scores {
			scores[i] = 1 / (1 + math.Exp(-logit))
		}
	}
	return scores
}
