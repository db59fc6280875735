package main

import (
	"bytes"
	"encoding/json"
	"hash/crc64"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	chunksPerDocument = 500
	// A paragraph of this many characters fills more than half of a chunk, so each becomes one.
	paragraphLength = 400
	vocabularySize  = 50_000
	queryCount      = 200
)

// corpus is made-up text whose characters and words follow Zipf's law. Its documents are Chinese and English by turns.
type corpus struct{ chunks, documents, queries []string }

func newCorpus(size int) (c corpus) {
	random := rand.New(rand.NewPCG(1, 2))
	languages := []language{newLanguage(random, 0x4e00, 5000, 1, 3, "", "。"), newLanguage(random, 'a', 26, 2, 9, " ", ". ")}
	var sentences [][]string
	for i := range size {
		l := languages[i/chunksPerDocument%2]
		var text strings.Builder
		for utf8.RuneCountInString(text.String()) < paragraphLength {
			words := l.sentence()
			if text.Len() == 0 {
				sentences = append(sentences, words)
			}
			text.WriteString(strings.Join(words, l.space) + l.stop)
		}
		c.chunks = append(c.chunks, strings.TrimSpace(text.String()))
	}
	for document := range slices.Chunk(c.chunks, chunksPerDocument) {
		c.documents = append(c.documents, strings.Join(document, "\n\n"))
	}
	for range queryCount {
		i := random.IntN(size)
		c.queries = append(c.queries, strings.Join(sentences[i][:2+random.IntN(6)], languages[i/chunksPerDocument%2].space))
	}
	return c
}

type language struct {
	words       []string
	pick        *rand.Zipf
	space, stop string
}

func newLanguage(random *rand.Rand, first rune, letters uint64, shortest, longest int, space, stop string) language {
	l := language{pick: rand.NewZipf(random, 1.01, 2.7, vocabularySize-1), space: space, stop: stop}
	letter := rand.NewZipf(random, 1.01, 20, letters-1)
	for range vocabularySize {
		word := make([]rune, shortest+random.IntN(longest-shortest+1))
		for i := range word {
			word[i] = first + rune(letter.Uint64())
		}
		l.words = append(l.words, string(word))
	}
	return l
}

func (l language) sentence() []string {
	words := make([]string, 10)
	for i := range words {
		words[i] = l.words[l.pick.Uint64()]
	}
	return words
}

const (
	dimensions  = 768
	vectorParts = 4
)

// embedder is an embedding model that costs next to nothing. A text's hash picks the
// parts of its vector from some that were made and encoded beforehand.
type embedder struct {
	parts   [256][]float32
	encoded [256][]byte
}

func newEmbedder() *embedder {
	e, random := new(embedder), rand.New(rand.NewPCG(3, 4))
	for i := range e.parts {
		part := make([]float32, dimensions/vectorParts)
		for j := range part {
			part[j] = float32(random.NormFloat64())
		}
		length := float32(math.Sqrt(vectorParts * float64(plainDot(part, part)))) // so that a whole vector has length 1
		for j := range part {
			part[j] /= length
		}
		encoded, _ := json.Marshal(part) // they are finite
		e.parts[i], e.encoded[i] = part, bytes.Trim(encoded, "[]")
	}
	return e
}

func partsOf[T any](text string, parts *[256]T) (picked []T) {
	hash := crc64.Checksum([]byte(text), crc64.MakeTable(crc64.ECMA))
	for i := range vectorParts {
		picked = append(picked, parts[byte(hash>>(8*i))])
	}
	return picked
}

func (e *embedder) vector(text string) []float32 { return slices.Concat(partsOf(text, &e.parts)...) }

func (e *embedder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var asked struct{ Input []string }
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	items := make([][]byte, len(asked.Input))
	for i, text := range asked.Input {
		items[i] = slices.Concat([]byte(`{"embedding":[`), bytes.Join(partsOf(text, &e.encoded), []byte(",")), []byte(`]}`))
	}
	_, _ = w.Write(slices.Concat([]byte(`{"data":[`), bytes.Join(items, []byte(",")), []byte(`]}`))) // the server reports a failure
}

func plainDot(a, b []float32) (sum float32) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}
