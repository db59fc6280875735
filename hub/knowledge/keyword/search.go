package keyword

import (
	"math"
	"slices"
	"sync"
)

// BM25's usual constants.
const (
	saturation   = 1.2
	lengthEffect = 0.75
)

// characterWeight is what a single Chinese character counts beside a pair or a word.
const characterWeight = 0.5

// Matches is how well each text suits a query. Release it after use.
type Matches struct {
	cells  []cell
	live   []bool
	quorum uint32
	whole  float32 // the BM25 of a text of average length that has each term once
}

// cell is one text's part in a search. A word or a pair gives it a quorum of votes and
// a single character one, so that half of a Chinese word does not make a match.
type cell struct {
	score float32
	votes uint32
}

var spareMatches = sync.Pool{New: func() any { return new(Matches) }}

// Search scores the texts of the spans, as if there were no others.
func (x *Index) Search(query string, spans []Span) *Matches {
	wanted := queryTerms(query)
	characters := 0
	for _, t := range wanted {
		if t.isCharacter() {
			characters++
		}
	}
	m := spareMatches.Get().(*Matches)
	m.quorum, m.whole = uint32(characters/2+1), 0

	x.mu.RLock()
	defer x.mu.RUnlock()
	m.cells = zeroed(m.cells, len(x.lengths))
	var texts, length int
	for _, span := range spans {
		texts, length = texts+span.texts, length+span.terms
	}
	count := func(l list) int { return int(l.texts) }
	if texts < len(x.lengths) {
		count = m.counter(spans)
	}
	perTerm := saturation * lengthEffect * float32(texts) / float32(max(length, 1))
	for i, t := range wanted {
		l := x.find(t)
		having := count(l)
		weight, votes := rarity(max(having, 1), texts), m.quorum
		switch {
		case t.isCharacter():
			if weight *= characterWeight; !standsAlone(wanted, i) {
				votes = 1
			}
		case t.gram.isPair() && having == 0:
			continue // it is most likely the end of one word and the start of the next
		}
		m.whole += weight
		m.add(l, x.lengths, weight*(saturation+1), perTerm, votes)
	}
	return m
}

func (t term) isCharacter() bool { return t.word == "" && !t.gram.isPair() }

// standsAlone reports whether a character of the query is a word by itself.
func standsAlone(terms []term, i int) bool {
	character := terms[i].gram
	return !slices.ContainsFunc(terms, func(t term) bool {
		return t.gram.isPair() && (t.gram>>32 == character || t.gram&math.MaxUint32 == character)
	})
}

func rarity(having, of int) float32 {
	return float32(math.Log(1 + (float64(of-having)+0.5)/(float64(having)+0.5)))
}

func (m *Matches) add(l list, lengths []float32, weight, perTerm float32, votes uint32) {
	const fixed = saturation * (1 - lengthEffect)
	cells := m.cells
	for slot, times := range l.all {
		c := &cells[slot]
		c.score += weight * float32(times) / (float32(times) + fixed + perTerm*lengths[slot])
		c.votes += votes
	}
}

// counter returns a function that counts the texts of a list that are in the spans.
func (m *Matches) counter(spans []Span) func(list) int {
	m.live = zeroed(m.live, len(m.cells))
	for _, span := range spans {
		for i := range span.texts {
			m.live[span.first+i] = true
		}
	}
	return func(l list) (n int) {
		for slot := range l.all {
			if m.live[slot] {
				n++
			}
		}
		return n
	}
}

// Each calls found for the texts of a span that match, in order, with their place in it and their BM25.
func (m *Matches) Each(span Span, found func(i int, bm25 float32)) {
	for i, c := range m.cells[span.first : span.first+span.texts] {
		if c.votes >= m.quorum {
			found(i, c.score)
		}
	}
}

// Score puts a BM25 on a scale from 0 to 1, in the same order. An average text that has
// the whole query once gets 0.9, and one that has a little over half of its weight 0.7.
func (m *Matches) Score(bm25 float32) float64 { return 1 - math.Pow(0.1, float64(bm25/m.whole)) }

// Release lets another search use the memory.
func (m *Matches) Release() { spareMatches.Put(m) }

func zeroed[T any](spare []T, n int) []T {
	spare = slices.Grow(spare[:0], n)[:n]
	clear(spare)
	return spare
}
