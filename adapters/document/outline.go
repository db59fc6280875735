package document

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/larkpal/larkpal/hub/knowledge/chunk"
)

// maxSection bounds the characters of a section's name, which every chunk of it carries.
const maxSection = 200

// outline gathers a document's headings, paragraphs and tables into passages.
type outline struct {
	passages []chunk.Passage
	page     int
	section  string
	text     strings.Builder
	hasBody  bool // whether text is more than headings
}

// heading begins a section. Headings that follow one another stay with the text below the last.
func (o *outline) heading(title string) {
	if title = oneLine(title); title != "" {
		o.enter(title)
		o.add(title)
	}
}

// enter begins a section without adding its title to the text.
func (o *outline) enter(title string) {
	if o.hasBody {
		o.flush()
	}
	if o.section = title; utf8.RuneCountInString(title) > maxSection {
		o.section = string([]rune(title)[:maxSection])
	}
}

func (o *outline) paragraph(text string) {
	if strings.TrimSpace(text) != "" {
		o.add(strings.Trim(text, "\n"))
		o.hasBody = true
	}
}

func (o *outline) add(text string) {
	if o.text.Len() > 0 {
		o.text.WriteString("\n\n")
	}
	o.text.WriteString(text)
}

// table adds rows, of which the first is taken for the header.
func (o *outline) table(rows [][]string) {
	var lines []string
	wide := false
	for _, cells := range rows {
		if row := strings.Join(cells, " | "); hasText(row) {
			lines, wide = append(lines, strings.Join(strings.Fields(row), " ")), wide || len(cells) > 1
		}
	}
	if !wide || len(lines) < 2 { // it is a frame around text
		for _, cell := range slices.Concat(rows...) {
			o.paragraph(cell)
		}
		return
	}
	if o.hasBody || o.text.String() != o.section { // a lone heading is in the table's section already
		o.flush()
	}
	o.text.Reset()
	o.passages = append(o.passages, chunk.Passage{Header: lines[0], Text: strings.Join(lines[1:], "\n"), Table: true, Section: o.section})
}

func (o *outline) flush() {
	if o.text.Len() > 0 {
		o.passages = append(o.passages, chunk.Passage{Text: o.text.String(), Page: o.page, Section: o.section})
	}
	o.text.Reset()
	o.hasBody = false
}

func (o *outline) done() []chunk.Passage {
	o.flush()
	return o.passages
}

// oneLine makes each run of white space one space. A line break between Chinese characters leaves none.
func oneLine(text string) string {
	var line strings.Builder
	for part := range strings.Lines(text) {
		if part = strings.Join(strings.Fields(part), " "); part != "" {
			line.WriteString(joint(line.String(), part))
			line.WriteString(part)
		}
	}
	return line.String()
}

// joint returns what goes between two pieces of a wrapped line.
func joint(before, after string) string {
	last, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(after)
	if before == "" || isWide(last) && isWide(first) {
		return ""
	}
	return " "
}

// isWide reports whether a character is of a script that is written without spaces.
func isWide(r rune) bool {
	return r >= 0x2e80 && r <= 0x30ff || r >= 0xff00 && r <= 0xff65 || unicode.Is(unicode.Han, r) || strings.ContainsRune("“”‘’…—", r)
}
