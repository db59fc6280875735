package openaitest

import (
	"cmp"
	"encoding/json"
	"hash/crc32"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const (
	// Dimensions is the length of a [Vector].
	Dimensions = 256
	// MaxBatch is the most texts that one request may have embedded.
	MaxBatch = 10
)

// Lookup is a request for embeddings, which has Input, or for a ranking.
type Lookup struct {
	Header http.Header `json:"-"`

	Model     string
	Input     []string
	Query     string
	Documents []string
}

var word = regexp.MustCompile(`\p{Han}|[^\p{Han}\p{P}\p{S}\s]+`)

// Vector is the server's embedding of a text, of length 1. Texts that share words, or Chinese characters, lie close.
func Vector(text string) []float32 {
	v := make([]float32, Dimensions)
	for _, w := range append(word.FindAllString(strings.ToLower(text), -1), "") { // the last keeps it from being zero
		v[crc32.ChecksumIEEE([]byte(w))%Dimensions]++
	}
	length := float32(math.Sqrt(dot(v, v)))
	for i := range v {
		v[i] /= length
	}
	return v
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i] * b[i])
	}
	return sum
}

// Lookups returns the requests for embeddings and rankings so far, oldest first.
func (s *Server) Lookups() []Lookup {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.lookups)
}

// OnLookup has steps such as [Wait] or [Fail] played before each answer to a Lookup. nil removes them.
func (s *Server) OnLookup(before func(Lookup) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = before
}

func (s *Server) serveLookup(w http.ResponseWriter, r *http.Request) {
	l := Lookup{Header: r.Header}
	err := json.NewDecoder(r.Body).Decode(&l)
	s.mu.Lock()
	s.lookups = append(s.lookups, l)
	before := s.fault
	s.mu.Unlock()

	var reply Reply
	if before != nil {
		reply = slices.Clip(before(l))
	}
	if err != nil || len(l.Input)+len(l.Documents) == 0 || len(l.Input) > MaxBatch || slices.Contains(l.Input, "") {
		reply = append(reply, Fail(http.StatusBadRequest, "give documents, or an input of 1 to 10 texts that are not empty"))
	}
	append(reply, Respond(http.StatusOK, marshal(l.answer()))).play(&stream{ctx: r.Context(), w: w})
}

// answer is out of order, as a provider's may be.
func (l Lookup) answer() object {
	var items []object
	for i, text := range slices.Backward(l.Input) {
		items = append(items, object{"object": "embedding", "index": i, "embedding": Vector(text)})
	}
	if items != nil {
		return object{"object": "list", "model": l.Model, "data": items}
	}
	for i, text := range l.Documents {
		items = append(items, object{"index": i, "relevance_score": dot(Vector(l.Query), Vector(text))})
	}
	slices.SortStableFunc(items, func(a, b object) int {
		return cmp.Compare(b["relevance_score"].(float64), a["relevance_score"].(float64))
	})
	return object{"model": l.Model, "results": items}
}
