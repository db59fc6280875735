// Package keyword ranks texts for a query with BM25. It needs no dictionary for
// Chinese: the terms there are characters and pairs of them.
package keyword

import (
	"strings"
	"sync"
)

// Index is an inverted index in memory. Texts are only ever added, and a search names
// those that still count, so its result does not depend on what else was added or
// in which order. It is safe for concurrent use, by one adder at a time.
type Index struct {
	mu      sync.RWMutex
	lists   []list
	grams   map[gram]int32   // places in lists
	stems   map[string]int32 // the same
	words   map[string]int32 // the same, before stemming, which is slow
	lengths []float32        // of each text, in terms
	size    int
	touched []int32 // the lists of the text being added
}

// Span is texts that were added one after the other. The zero Span is empty.
type Span struct{ first, texts, terms int }

// Len returns the number of texts.
func (s Span) Len() int { return s.texts }

// New returns an empty index.
func New() *Index {
	return &Index{grams: map[gram]int32{}, stems: map[string]int32{}, words: map[string]int32{}}
}

// Len returns the number of texts that were ever added.
func (x *Index) Len() int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return len(x.lengths)
}

// Size estimates the bytes that the index takes.
func (x *Index) Size() int {
	const perList, perKey = 50, 40
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.size + perList*len(x.lists) + perKey*(len(x.grams)+len(x.stems)+len(x.words)) + 4*len(x.lengths)
}

// Add adds a text to a span that is empty, or the last to have been added to.
func (x *Index) Add(to *Span, text string) {
	text = fold(text)
	x.mu.Lock()
	defer x.mu.Unlock()
	length := 0
	for t := range terms(text) {
		place := x.place(t)
		if x.lists[place].pending++; x.lists[place].pending == 1 {
			x.touched = append(x.touched, place)
		}
		length++
	}
	slot := uint32(len(x.lengths))
	for _, place := range x.touched {
		l := &x.lists[place]
		x.size -= 2 * cap(l.postings)
		l.add(slot)
		x.size += 2 * cap(l.postings)
	}
	x.touched, x.lengths = x.touched[:0], append(x.lengths, float32(length))
	*to = Span{int(slot) - to.texts, to.texts + 1, to.terms + length}
}

// place returns where a term's list is, which it makes if need be.
func (x *Index) place(t term) int32 {
	if t.word == "" {
		return placeIn(x, x.grams, t.gram)
	}
	place, ok := x.words[t.word]
	if !ok {
		word := strings.Clone(t.word) // which would keep its whole text alive
		place = placeIn(x, x.stems, stem(word))
		x.words[word] = place
	}
	return place
}

func placeIn[K comparable](x *Index, places map[K]int32, key K) int32 {
	place, ok := places[key]
	if !ok {
		place = int32(len(x.lists))
		places[key], x.lists = place, append(x.lists, list{})
	}
	return place
}

// find returns the list of a stemmed term, which may be empty.
func (x *Index) find(t term) list {
	place, ok := x.grams[t.gram]
	if t.word != "" {
		place, ok = x.stems[t.word]
	}
	if !ok {
		return list{}
	}
	return x.lists[place]
}
