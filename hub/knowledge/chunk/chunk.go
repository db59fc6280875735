// Package chunk cuts a document's text into pieces of a size fit for searching,
// at the strongest bound that there is: a paragraph, a sentence, a line, a clause or a word.
package chunk

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Passage is a stretch of a document on one page and under one heading. So is a chunk.
type Passage struct {
	Text    string
	Page    int // from 1; 0 in a format without pages
	Section string

	// Table says that each line is a row, which is cut only if it fills a chunk alone.
	Table bool
	// Header is a table's first row, with which each of its chunks begins.
	Header string
}

// Split yields chunks of at most size characters. Each repeats at most overlap
// characters of the one before it in the same passage, and overlap is at most half of size.
func Split(passages []Passage, size, overlap int) iter.Seq[Passage] {
	return func(yield func(Passage) bool) {
		for _, p := range passages {
			c := cutter{size: size, overlap: overlap, table: p.Table}
			lead, text := "", strings.TrimSpace(p.Header+"\n"+p.Text)
			if n := utf8.RuneCountInString(p.Header) + 1; p.Header != "" && p.Text != "" && n <= size/2 {
				lead, text, c.size, c.overlap = p.Header+"\n", p.Text, size-n, min(overlap, (size-n)/2)
			}
			for piece := range c.pieces(text) {
				if !yield(Passage{Text: lead + piece, Page: p.Page, Section: p.Section}) {
					return
				}
			}
		}
	}
}

type cutter struct {
	size, overlap int
	table         bool
}

func (c cutter) pieces(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for start, covered := 0, 0; covered < len(text); {
			start = len(text) - len(strings.TrimLeftFunc(text[start:], unicode.IsSpace))
			end, strength := c.cut(text, start, covered)
			if strings.TrimSpace(text[covered:end]) == "" {
				start, covered = end, end
				continue
			}
			if !yield(strings.TrimSpace(text[start:end])) {
				return
			}
			if covered = end; c.table && strength == paragraph {
				start = end
			} else {
				start = c.backUp(text, start, end)
			}
		}
	}
}

// cut returns where the chunk that begins at start ends: after what is covered
// already, and unless a row ends there, not so early that the chunk is a scrap.
func (c cutter) cut(text string, start, covered int) (end int, strongest bound) {
	for at, n := start, 1; n <= c.size; n++ {
		_, width := utf8.DecodeRuneInString(text[at:])
		if at += width; at == len(text) {
			return at, paragraph
		}
		if at <= covered {
			continue
		}
		strength := c.boundAt(text, at)
		if strength >= strongest && (n > c.size/3 || c.table && strength == paragraph) {
			end, strongest = at, strength
		}
	}
	return end, strongest
}

// backUp returns where the next chunk begins: at the first of the strongest bounds within the overlap.
func (c cutter) backUp(text string, start, end int) (next int) {
	next = end
	strongest := character
	at := start + len(strings.TrimRightFunc(text[start:end], unicode.IsSpace))
	for range c.overlap {
		_, width := utf8.DecodeLastRuneInString(text[:at])
		if at -= width; at <= start {
			break
		}
		if strength := min(c.boundAt(text, at), sentence); strength >= strongest {
			next, strongest = at, strength
		}
	}
	return next
}

// bound is how well a place suits a cut.
type bound int

const (
	none bound = iota // in a word, or before punctuation
	character
	word
	clause
	line
	sentence
	paragraph
)

const (
	closers     = `"')]”’）》」』】`
	chineseEnds = "。！？…"
	chineseRest = "，、；："
)

// boundAt judges the place before text[at].
func (c cutter) boundAt(text string, at int) bound {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	switch {
	case unicode.IsSpace(before):
		return none // the bound is where the space began
	case unicode.IsSpace(after):
		return c.boundAtSpace(text[:at], text[at:])
	case before < utf8.RuneSelf && after < utf8.RuneSelf:
		return none
	case unicode.Is(unicode.Han, before) && unicode.Is(unicode.Han, after):
		return character
	case strings.ContainsRune(chineseEnds+chineseRest+closers+".,;:!?", after):
		return none
	}
	switch mark := lastMark(text[:at]); {
	case strings.ContainsRune(chineseEnds+"!?", mark):
		return sentence
	case strings.ContainsRune(chineseRest+",;", mark):
		return clause
	case unicode.Is(unicode.Han, after):
		return character
	}
	return none
}

func (c cutter) boundAtSpace(before, after string) bound {
	rest := strings.TrimLeftFunc(after, unicode.IsSpace)
	breaks := strings.Count(after[:len(after)-len(rest)], "\n")
	switch mark := lastMark(before); {
	case breaks > 1, breaks == 1 && c.table:
		return paragraph
	case strings.ContainsRune(chineseEnds+"!?", mark), mark == '.' && isFullStop(before, rest):
		return sentence
	case breaks == 1:
		return line
	case strings.ContainsRune(chineseRest+",;:", mark):
		return clause
	}
	return word
}

// lastMark returns the text's last character, or the one before the quotation marks and brackets that close there.
func lastMark(text string) rune {
	const window = 12 // bytes, so that a run of brackets is not read again at each of them
	mark, _ := utf8.DecodeLastRuneInString(strings.TrimRight(text[max(len(text)-window, 0):], closers))
	return mark
}

// isFullStop tells a dot that ends a sentence from those of "Dr. Li", "J. Smith", "e.g. this" and "2. Item".
func isFullStop(before, after string) bool {
	if next, _ := utf8.DecodeRuneInString(after); unicode.IsLower(next) {
		return false
	}
	const window = 8 // bytes, which is more than any of those has
	before = before[max(len(before)-window, 0):]
	last := before[strings.LastIndexAny(before, " \n")+1:]
	switch last {
	case "Mr.", "Mrs.", "Ms.", "Dr.", "Prof.", "St.", "No.", "Fig.", "vs.", "e.g.", "i.e.", "U.S.":
		return false
	}
	return len(last) > len("J.")
}
