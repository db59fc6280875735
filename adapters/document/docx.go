package document

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/larkpal/larkpal/hub/knowledge/chunk"
)

// maxUnzipped bounds one part of a Word file. Reading stops at the size that a part declares.
const maxUnzipped = 512 << 20

var (
	// compoundFile begins the files of Word 97, and the encrypted ones of any version.
	compoundFile = []byte("\xd0\xcf\x11\xe0")
	mainPart     = regexp.MustCompile(`^word/document\d*\.xml$`)
	headingStyle = regexp.MustCompile(`(?i)^(heading ?\d|title|标题 ?\d?)$`)

	errDamagedDOCX = errors.New("the file is damaged, or is not a Word document: open it and save it again as .docx")
)

func parseDOCX(file []byte) ([]chunk.Passage, error) {
	if bytes.HasPrefix(file, compoundFile) {
		return nil, errors.New("the file needs a password, or is in the old .doc format: save it as .docx without a password")
	}
	archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, errDamagedDOCX
	}
	parts := map[string]*zip.File{}
	for _, part := range archive.File {
		parts[mainPart.ReplaceAllString(strings.ReplaceAll(part.Name, `\`, "/"), "word/document.xml")] = part
	}
	if parts["word/document.xml"] == nil {
		return nil, errDamagedDOCX
	}
	w := word{headings: map[string]bool{}}
	for _, name := range []string{"styles", "document", "footnotes", "endnotes"} {
		if part := parts["word/"+name+".xml"]; part != nil {
			if err := w.read(part); err != nil {
				return nil, err
			}
			w.flush()
			w.section = ""
		}
	}
	if len(w.passages) == 0 {
		return nil, errors.New("the document has no text: if it holds pictures of text, run OCR on them first")
	}
	return w.passages, nil
}

// word reads WordprocessingML. Text boxes put paragraphs inside paragraphs, and cells tables inside tables.
type word struct {
	outline
	headings   map[string]bool // by the id of a style
	style      string          // being defined
	paragraphs []*wordParagraph
	tables     [][][]cell
}

type wordParagraph struct {
	text    strings.Builder
	heading bool
}

func (w *word) read(part *zip.File) error {
	if part.UncompressedSize64 > maxUnzipped {
		return fmt.Errorf("the document's text unzips to more than %d MB: split it into smaller ones", maxUnzipped>>20)
	}
	content, err := part.Open()
	if err != nil {
		return errDamagedDOCX
	}
	defer content.Close()
	for decoder := xml.NewDecoder(content); err == nil; {
		var token xml.Token
		switch token, err = decoder.Token(); t := token.(type) {
		case xml.StartElement:
			err = w.open(decoder, t)
		case xml.EndElement:
			w.close(t.Name.Local)
		}
	}
	if !errors.Is(err, io.EOF) {
		return errDamagedDOCX
	}
	return nil
}

func (w *word) open(decoder *xml.Decoder, e xml.StartElement) error {
	switch e.Name.Local {
	case "Fallback", "del", "moveFrom", "tabs", "rt", "pPrChange", "tcPrChange": // a second copy, what was deleted, tab stops, pinyin, old formats
		return decoder.Skip()
	case "t": // a field's code is in instrText
		var text string
		err := decoder.DecodeElement(&text, &e)
		w.write(text)
		return err
	case "tab":
		w.write("\t")
	case "br", "cr":
		w.write("\n")
	case "noBreakHyphen":
		w.write("-")
	case "p":
		w.paragraphs = append(w.paragraphs, new(wordParagraph))
	case "tbl":
		w.tables = append(w.tables, nil)
	case "tr":
		if n := len(w.tables); n > 0 {
			w.tables[n-1] = append(w.tables[n-1], nil)
		}
	case "tc":
		if row := w.row(); row != nil {
			*row = append(*row, cell{})
		}
	case "gridSpan":
		if c := w.cell(); c != nil {
			c.beside = extra(attribute(e, "val"))
		}
	case "vMerge":
		if c := w.cell(); c != nil {
			c.continues = attribute(e, "val") != "restart"
		}
	default:
		w.noteStyle(e)
	}
	return nil
}

// noteStyle finds out which styles and paragraphs are headings. Only a style's name is the same in every language.
func (w *word) noteStyle(e xml.StartElement) {
	value, heading := attribute(e, "val"), false
	switch e.Name.Local {
	case "style":
		w.style = attribute(e, "styleId")
	case "name", "pStyle":
		heading = w.headings[value] || headingStyle.MatchString(value)
	case "outlineLvl":
		heading = value != "9"
	}
	if n := len(w.paragraphs); heading && n > 0 {
		w.paragraphs[n-1].heading = true
	} else if heading && w.style != "" {
		w.headings[w.style] = true
	}
}

func attribute(e xml.StartElement, name string) string {
	if i := slices.IndexFunc(e.Attr, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return e.Attr[i].Value
	}
	return ""
}

func (w *word) write(text string) {
	if n := len(w.paragraphs); n > 0 {
		w.paragraphs[n-1].text.WriteString(text)
	}
}

func (w *word) close(element string) {
	switch element {
	case "style":
		w.style = ""
	case "p":
		p := pop(&w.paragraphs)
		switch text := clean(p.text.String()); {
		case w.addToCell(text):
		case p.heading:
			w.heading(text)
		default:
			w.paragraph(text)
		}
	case "tbl":
		if rows := layOut(pop(&w.tables)); !w.addToCell(strings.Join(slices.Concat(rows...), " ")) {
			w.table(rows)
		}
	}
}

// row returns the table row being read, or nil.
func (w *word) row() *[]cell {
	if len(w.tables) == 0 || len(w.tables[len(w.tables)-1]) == 0 {
		return nil
	}
	rows := w.tables[len(w.tables)-1]
	return &rows[len(rows)-1]
}

// cell returns the one being read, or nil.
func (w *word) cell() *cell {
	if row := w.row(); row != nil && len(*row) > 0 {
		return &(*row)[len(*row)-1]
	}
	return nil
}

// addToCell reports whether a cell is being read, which then takes the text.
func (w *word) addToCell(text string) bool {
	c := w.cell()
	if c != nil {
		c.paragraphs = append(c.paragraphs, text)
	}
	return c != nil
}

func pop[T any](stack *[]T) T {
	last := len(*stack) - 1
	top := (*stack)[last]
	*stack = (*stack)[:last]
	return top
}
