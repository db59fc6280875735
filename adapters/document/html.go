package document

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/larkpal/larkpal/hub/knowledge/chunk"
)

// parseHTML keeps all that a reader would see, since a page that someone uploads may be anything but an article.
func parseHTML(text string) ([]chunk.Passage, error) {
	root, err := html.ParseWithOptions(strings.NewReader(text), html.ParseOptionEnableScripting(false))
	if err != nil {
		return nil, errors.New("the page's elements are nested too deeply: save it as PDF or text")
	}
	var p page
	p.children(root)
	p.endParagraph()
	return p.done(), nil
}

type page struct {
	outline
	lines []string        // of the paragraph being read
	line  strings.Builder // as it is in the source
}

func (p *page) children(n *html.Node) {
	for child := range n.ChildNodes() {
		switch child.Type {
		case html.TextNode:
			p.line.WriteString(clean(child.Data))
		case html.ElementNode:
			p.element(child)
		}
	}
}

func (p *page) element(n *html.Node) {
	switch n.DataAtom {
	case atom.Script, atom.Style, atom.Template, atom.Iframe, atom.Noembed, atom.Noframes, atom.Rt, atom.Rp:
	case atom.Title:
		if n.Namespace == "" {
			p.heading(textOf(n))
		}
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		p.endParagraph()
		p.heading(strings.TrimSuffix(textOf(n), "¶")) // which links to the heading
	case atom.Pre:
		p.endParagraph()
		p.paragraph(verbatim(n))
	case atom.Table:
		p.endParagraph()
		p.tableAt(n)
	case atom.Br, atom.Li, atom.Dt, atom.Dd, atom.Option, atom.Div:
		p.endLine()
		p.children(n)
		p.endLine()
	case atom.P, atom.Ul, atom.Ol, atom.Dl, atom.Blockquote, atom.Section, atom.Article, atom.Aside, atom.Header, atom.Footer, atom.Nav, atom.Main,
		atom.Figure, atom.Figcaption, atom.Details, atom.Summary, atom.Form, atom.Fieldset, atom.Address, atom.Center, atom.Hr, atom.Caption, atom.Td, atom.Th:
		p.endParagraph()
		p.children(n)
		p.endParagraph()
	default:
		p.children(n)
	}
}

func (p *page) tableAt(table *html.Node) {
	for n := range table.Descendants() {
		if slices.Contains([]atom.Atom{atom.Table, atom.H1, atom.H2, atom.H3}, n.DataAtom) { // it only lays the page out
			p.children(table)
			return
		}
	}
	var rows [][]cell
	for n := range table.Descendants() {
		switch n.DataAtom {
		case atom.Caption:
			p.paragraph(textOf(n))
		case atom.Tr:
			rows = append(rows, nil)
		case atom.Td, atom.Th:
			if last := len(rows) - 1; last >= 0 {
				rows[last] = append(rows[last], cellOf(n))
			}
		}
	}
	p.table(layOut(rows))
}

func cellOf(n *html.Node) cell {
	c := cell{paragraphs: []string{textOf(n)}}
	for _, a := range n.Attr {
		switch a.Key {
		case "colspan":
			c.beside = extra(a.Val)
		case "rowspan":
			c.below = extra(a.Val)
		}
	}
	return c
}

func (p *page) endLine() {
	if line := oneLine(p.line.String()); line != "" {
		p.lines = append(p.lines, line)
	}
	p.line.Reset()
}

func (p *page) endParagraph() {
	p.endLine()
	p.paragraph(strings.Join(p.lines, "\n"))
	p.lines = nil
}

// textOf returns what a reader sees of an element.
func textOf(n *html.Node) string {
	var inner page
	inner.children(n)
	inner.endParagraph()
	var parts []string
	for _, passage := range inner.done() {
		parts = append(parts, passage.Header, passage.Text)
	}
	return strings.TrimSpace(strings.Join(parts, "\n"))
}

func verbatim(pre *html.Node) string {
	var text strings.Builder
	for n := range pre.Descendants() {
		if n.Type == html.TextNode {
			text.WriteString(n.Data)
		} else if n.DataAtom == atom.Br {
			text.WriteByte('\n')
		}
	}
	return clean(text.String())
}
