package keyword

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
	"golang.org/x/text/unicode/norm"
)

// maxWord bounds the bytes of a word that count. Longer ones are hashes and the like.
const maxWord = 64

// term is a word, or in a script without spaces, one character or two neighbours.
type term struct {
	word string
	gram gram
}

// gram holds a character, and above it the one before, if it is a pair.
type gram uint64

func (g gram) isPair() bool { return g>>32 != 0 }

// fold removes the differences of case, width and ligatures.
func fold(text string) string {
	return strings.Map(func(r rune) rune {
		if isCommonHan(r) { // which spares a search of the case tables
			return r
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(text))
}

func isCommonHan(r rune) bool { return 0x4e00 <= r && r <= 0x9fff }

func isUnspaced(r rune) bool {
	return isCommonHan(r) || r >= 0xe00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}

// terms yields those of a folded text.
func terms(text string) iter.Seq[term] {
	return func(yield func(term) bool) {
		var previous rune
		start := -1 // of the word being read
		endWord := func(end int) bool {
			word := text[start:min(end, start+maxWord)]
			start = -1
			return yield(term{word: word})
		}
		for i, r := range text {
			unspaced := isUnspaced(r)
			if !unspaced && (unicode.IsLetter(r) || unicode.IsDigit(r) || r > unicode.MaxLatin1 && unicode.IsMark(r)) {
				if previous = 0; start < 0 {
					start = i
				}
				continue
			}
			if start >= 0 && !endWord(i) {
				return
			}
			switch {
			case unspaced:
				if !yield(term{gram: gram(r)}) || previous != 0 && !yield(term{gram: gram(previous)<<32 | gram(r)}) {
					return
				}
				previous = r
			case r != '\n' || text[max(i-1, 0)] == '\n': // a line may be wrapped in the middle of a word
				previous = 0
			}
		}
		if start >= 0 {
			endWord(len(text))
		}
	}
}

func stem(word string) string { return english.Stem(word, false) }

// asking matches the Chinese words that make a question of a sentence, and that its answer lacks.
var asking = regexp.MustCompile(`请问|如何|怎么样|怎么|怎样|为什么|什么是|是什么|什么|为何|是否|是谁|有哪些|哪[些个里儿]?|是多少|多少|[吗呢]([\pP\s]|$)`)

// queryTerms returns the distinct terms of a query, stemmed. It leaves out
// question words and English stop words, unless there is nothing else.
func queryTerms(query string) []term {
	query = fold(query)
	found := slices.DeleteFunc(slices.Collect(terms(asking.ReplaceAllString(query, " "))), func(t term) bool { return english.IsStopWord(t.word) })
	if len(found) == 0 {
		found = slices.Collect(terms(query))
	}
	seen := map[term]bool{}
	distinct := found[:0]
	for _, t := range found {
		if t.word = stem(t.word); !seen[t] {
			seen[t], distinct = true, append(distinct, t)
		}
	}
	return distinct
}
