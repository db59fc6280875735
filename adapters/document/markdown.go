package document

import (
	"regexp"
	"strings"

	"github.com/larkpal/larkpal/hub/knowledge/chunk"
)

var (
	atxHeading  = regexp.MustCompile(`^ {0,3}#{1,6}[ \t　]+(.*?)(?:[ \t]+#+)?[ \t]*$`)
	underline   = regexp.MustCompile(`^ {0,3}(?:=+|-{2,})[ \t]*$`)
	codeFence   = regexp.MustCompile("^[ \t]*(`{3,}|~{3,})([^`]*)$")
	tableRule   = regexp.MustCompile(`^[ \t|:-]*(?:-[ \t:]*\||\|[ \t:]*-)[ \t|:-]*$`)
	inlineImage = regexp.MustCompile(`data:image/[a-z+]+;base64,[A-Za-z0-9+/=]+`)
)

// parseMarkdown finds the headings and tables, and leaves the rest as it was written.
func parseMarkdown(text string) []chunk.Passage {
	var m markdown
	for line := range strings.SplitSeq(inlineImage.ReplaceAllString(text, ""), "\n") {
		m.read(strings.TrimRight(line, " \t"))
	}
	m.endBlock()
	return m.done()
}

type markdown struct {
	outline
	lines []string // of the block being read
	fence string   // that opened the code being read
}

func (m *markdown) read(line string) {
	fence := codeFence.FindStringSubmatch(line)
	switch title := atxHeading.FindStringSubmatch(line); {
	case m.fence != "":
		if m.lines = append(m.lines, line); fence != nil && strings.HasPrefix(fence[1], m.fence) && strings.TrimSpace(fence[2]) == "" {
			m.endBlock()
		}
	case fence != nil:
		m.endBlock()
		m.lines, m.fence = append(m.lines, line), fence[1]
	case title != nil:
		m.endBlock()
		m.heading(title[1])
	case len(m.lines) == 1 && underline.MatchString(line):
		m.heading(m.lines[0])
		m.lines = nil
	case strings.TrimSpace(line) == "":
		m.endBlock()
	case len(m.lines) > 1 && tableRule.MatchString(line) && !tableRule.MatchString(m.lines[1]): // a table straight below a paragraph
		header := m.lines[len(m.lines)-1]
		m.lines = m.lines[:len(m.lines)-1]
		m.endBlock()
		m.lines = []string{header, line}
	default:
		m.lines = append(m.lines, line)
	}
}

func (m *markdown) endBlock() {
	if m.fence == "" && len(m.lines) > 2 && tableRule.MatchString(m.lines[1]) {
		var rows [][]string
		for _, line := range m.lines {
			rows = append(rows, strings.Split(strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(line), "|"), "|"), "|"))
		}
		m.table(rows)
	} else {
		m.paragraph(strings.Join(m.lines, "\n"))
	}
	m.lines, m.fence = nil, ""
}
