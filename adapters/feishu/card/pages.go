package card

import (
	"iter"
	"regexp"
	"strings"
)

const (
	// MaxPages is the most messages that one answer takes.
	MaxPages = 4
	// pageBudget leaves a third of a card's 30 KB for what surrounds the text.
	pageBudget = 19_000
	// headerBudget bounds what a page repeats of a table. A line that fits beside it is never broken.
	headerBudget = 3000
	lineBudget   = pageBudget - headerBudget - 100
	maxTables    = 3
)

var (
	fenceOpening = regexp.MustCompile("^(\\s*)(`{3,20}|~{3,20})([^`]{0,100})$")
	tableRule    = regexp.MustCompile(`^[\s>]*\|?\s*:?-+:?\s*(\|\s*:?-+:?\s*)*\|?\s*$`)
)

// page is one message's share of an answer.
type page struct {
	markdown string // which Feishu takes, and which notifies nobody
	source   string // the same text as it was written
}

// pages is an answer, fitted to cards.
type pages struct {
	list []page
	// reshaped says that a table is shown as code, and cut that the answer goes on after the last page.
	reshaped, cut bool
}

// pager builds pages line by line. The work is bounded by the pages, not by the answer.
type pager struct {
	pages
	limit            int
	markdown, source strings.Builder
	spent, tables    int

	// The block that is open: what a new page must begin with to continue it, and what ends it.
	reopen, closing string
	indent          string
	inTable         bool
}

// paginate returns at least one page, and at most limit.
func paginate(answer string, limit int) pages {
	p := &pager{limit: limit}
	for line, next := range linePairs(answer) {
		if p.addLine(line, next); p.cut {
			return p.pages
		}
	}
	p.endPage()
	return p.pages
}

// linePairs yields each line with the one after it.
func linePairs(text string) iter.Seq2[string, string] {
	return func(yield func(line, next string) bool) {
		for text != "" {
			line, rest, _ := strings.Cut(text, "\n")
			next, _, _ := strings.Cut(rest, "\n")
			if text = rest; !yield(strings.TrimSuffix(line, "\r"), next) {
				return
			}
		}
	}
}

func (p *pager) addLine(line, next string) {
	if p.inTable && !strings.Contains(line, "|") {
		p.endTable()
	}
	fence := ""
	if !p.inTable {
		fence = p.closing
	}
	short := len(line) <= headerBudget
	switch trimmed := strings.TrimSpace(line); {
	case fence != "" && strings.HasPrefix(trimmed, fence) && strings.Trim(trimmed, fence[:1]) == "":
		p.write(fence, line)
		p.reopen, p.closing, p.indent = "", "", ""
	case p.closing != "":
		p.add(strings.TrimPrefix(line, p.indent), safeCode)
	case short && fenceOpening.MatchString(line):
		parts := fenceOpening.FindStringSubmatch(line)
		p.add(parts[2]+parts[3], safeCode) // Feishu knows a fence only at the start of a line
		p.indent, p.reopen, p.closing = parts[1], safeCode(parts[2]+parts[3]), parts[2]
	case !p.inTable && short && len(next) <= headerBudget && strings.Contains(line, "|") && strings.Contains(next, "|") && tableRule.MatchString(next):
		p.beginTable(line, next)
	default:
		p.add(line, safeProse)
	}
}

func (p *pager) beginTable(header, rule string) {
	top := safeProse(header) + "\n" + rule
	p.makeRoom(cost(top) + len("\n````\n"))
	if p.tables++; p.tables > maxTables || cost(top) > headerBudget {
		p.write("````", "")
		p.reshaped, p.inTable, p.reopen, p.closing = true, true, "````", "````"
		p.add(header, safeCode)
		return
	}
	p.add(header, safeProse)
	p.inTable, p.reopen = true, top
}

func (p *pager) endTable() {
	if p.closing != "" {
		p.write(p.closing, "")
	}
	p.inTable, p.reopen, p.closing = false, "", ""
}

// add writes a line, in pieces if it is long.
func (p *pager) add(line string, safe func(string) string) {
	for !p.cut {
		piece, markdown := firstPiece(line, safe)
		p.makeRoom(max(cost(markdown), cost(piece)))
		p.write(markdown, piece)
		if line = line[len(piece):]; line == "" {
			return
		}
	}
}

// firstPiece returns as much of a line as a page is sure to take, and its Markdown.
func firstPiece(line string, safe func(string) string) (piece, markdown string) {
	for budget := lineBudget; ; budget /= 2 {
		piece = head(line, budget)
		if space := strings.LastIndexByte(piece, ' '); piece != line && space > len(piece)/2 {
			piece = piece[:space+1]
		}
		if markdown = safe(piece); cost(markdown) <= lineBudget {
			return piece, markdown
		}
	}
}

func (p *pager) write(markdown, source string) {
	p.markdown.WriteString(markdown + "\n")
	p.source.WriteString(source + "\n")
	p.spent += max(cost(markdown), cost(source)) + runeCost('\n')
}

// makeRoom turns the page if it cannot take that many more bytes.
func (p *pager) makeRoom(bytes int) {
	if p.spent+bytes <= pageBudget || p.cut {
		return
	}
	p.endPage()
	if p.cut = len(p.list) == p.limit; p.reopen != "" {
		p.write(p.reopen, "")
	}
	if p.tables = 0; p.inTable {
		p.tables = 1
	}
}

func (p *pager) endPage() {
	p.markdown.WriteString(p.closing)
	p.list = append(p.list, page{strings.TrimRight(p.markdown.String(), "\n"), strings.TrimRight(p.source.String(), "\n")})
	p.markdown.Reset()
	p.source.Reset()
	p.spent = 0
}
