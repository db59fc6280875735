package document

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/responses"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/text/unicode/norm"

	"github.com/larkpal/larkpal/hub/knowledge/chunk"
)

// startPDFium returns an engine that sees no files, and lasts as long as the process.
func startPDFium(cacheDir string) (pdfium.Pdfium, error) {
	cache, err := wazero.NewCompilationCacheWithDir(cacheDir)
	if err != nil {
		return nil, err
	}
	pool, err := webassembly.Init(webassembly.Config{
		MaxIdle: 1, MaxTotal: 1, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
		RuntimeConfig: wazero.NewRuntimeConfig().WithCompilationCache(cache).WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling),
	})
	if err != nil {
		return nil, err
	}
	return pool.GetInstanceWithContext(context.Background())
}

func parsePDF(file []byte, cacheDir string) ([]chunk.Passage, error) {
	const damaged = "the file is damaged, or is not a PDF: export it again"
	if !bytes.Contains(file[:min(len(file), 2048)], []byte("%PDF")) { // which spares starting the engine
		return nil, errors.New(damaged)
	}
	engine, err := startPDFium(cacheDir)
	if err != nil {
		return nil, fmt.Errorf("the server's PDF engine did not start: %w", err)
	}
	opened, err := engine.OpenDocument(&requests.OpenDocument{File: &file})
	switch {
	case errors.Is(err, pdferrors.ErrPassword), errors.Is(err, pdferrors.ErrSecurity):
		return nil, errors.New("the PDF needs a password: upload a copy without one")
	case err != nil:
		return nil, errors.New(damaged)
	}
	count, err := engine.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil {
		return nil, errors.New(damaged)
	}
	titles := map[int][]string{}
	if marks, err := engine.GetBookmarks(&requests.GetBookmarks{Document: opened.Document}); err == nil { // the text is of use without them
		collectTitles(titles, marks.Bookmarks)
	}
	var o outline
	for i := range count.PageCount {
		page, err := engine.GetPageText(&requests.GetPageText{Page: requests.Page{ByIndex: &requests.PageByIndex{Document: opened.Document, Index: i}}})
		if err != nil {
			return nil, fmt.Errorf("page %d of the PDF is damaged: export it again", i+1)
		}
		o.page = i + 1
		addPage(&o, page.Text, titles[i])
	}
	return append(o.passages, chunk.Passage{Page: count.PageCount}), checkLegible(o.passages)
}

// collectTitles notes the bookmarks by the page that they lead to.
func collectTitles(byPage map[int][]string, marks []responses.GetBookmarksBookmark) {
	for _, mark := range marks {
		if to := cmp.Or(mark.DestInfo, cmp.Or(mark.ActionInfo, new(responses.ActionInfo)).DestInfo); to != nil {
			byPage[to.PageIndex] = append(byPage[to.PageIndex], oneLine(clean(mark.Title)))
		}
		collectTitles(byPage, mark.Children)
	}
}

// addPage adds a page's text. A section begins at the line that holds its title, or else where the one before it did.
func addPage(o *outline, text string, titles []string) {
	lines := strings.Split(clean(strings.Map(plainForm, hyphenation.Replace(text))), "\n")
	widest := 0
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
		widest = max(widest, width(lines[i]))
	}
	for _, title := range titles {
		at := slices.IndexFunc(lines, func(line string) bool { return isTitle(line, title) })
		if at < 0 {
			o.enter(title)
			continue
		}
		o.paragraph(unwrap(lines[:at], widest))
		o.enter(title)
		o.add(lines[at])
		lines = lines[at+1:]
	}
	o.paragraph(unwrap(lines, widest))
	o.flush()
}

// hyphenation joins a word that PDFium has found split at the end of a line.
var hyphenation = strings.NewReplacer("\x02\r\n", "", "\x02", "")

// plainForm replaces the radicals that many fonts name in place of the characters that they look like.
func plainForm(r rune) rune {
	if 0x2f00 <= r && r <= 0x2fdf {
		return []rune(norm.NFKC.String(string(r)))[0]
	}
	return r
}

// isTitle allows for a number before the title, and for other spacing.
func isTitle(line, title string) bool {
	const longestNumber = 12 // bytes
	number, ok := strings.CutSuffix(strings.ReplaceAll(line, " ", ""), strings.ReplaceAll(title, " ", ""))
	return ok && title != "" && len(number) <= longestNumber
}

// unwrap joins each line that reaches well across the page to the next. A shorter one was ended on purpose.
func unwrap(lines []string, widest int) string {
	var text strings.Builder
	for i, line := range lines {
		if i > 0 && line != "" && 3*width(lines[i-1]) > 2*widest {
			text.WriteString(joint(lines[i-1], line))
		} else {
			text.WriteByte('\n')
		}
		text.WriteString(line)
	}
	return text.String()
}

func width(line string) (columns int) {
	for _, r := range line {
		if columns++; isWide(r) {
			columns++
		}
	}
	return columns
}

func checkLegible(passages []chunk.Passage) error {
	var letters, unknown int
	for _, p := range passages {
		for _, r := range p.Text {
			if unicode.IsLetter(r) || unicode.IsNumber(r) {
				letters++
			} else if r == unicode.ReplacementChar || unicode.Is(unicode.Co, r) {
				unknown++
			}
		}
	}
	switch {
	case unknown > letters:
		return errors.New("the PDF's fonts do not say which characters they show: run OCR on it, or export it again")
	case letters == 0:
		return errors.New("the PDF has no text, as when its pages are scanned pictures: run OCR on it first")
	}
	return nil
}
