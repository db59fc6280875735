// Package document reads the text of PDF, Word, Markdown, HTML, CSV and plain files.
// A file may be built to exhaust its reader, so each is read in a capped child process.
package document

import (
	"bufio"
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/larkpal/larkpal/adapters/sandbox"
	"github.com/larkpal/larkpal/hub/knowledge/chunk"
	"github.com/larkpal/larkpal/hub/textfile"
	"github.com/larkpal/larkpal/protocol"
)

// DefaultLimits are well above what a real file of 50 MB takes.
var DefaultLimits = sandbox.Limits{Time: 10 * time.Minute, Memory: 2 << 30, Output: 200 << 20}

// Parser reads files. All fields are required.
type Parser struct {
	// CacheDir is an absolute path at which the compiled PDF engine is kept.
	CacheDir string
	Limits   sandbox.Limits
}

// request is what the child reads, ahead of the file.
type request struct {
	FileType, CacheDir string
	Size               int
}

var parsing = sandbox.Job{Name: "document", Main: serve}

func init() { parsing.Serve() }

// Parse returns a file's text, of which there is some. A PDF's last passage is on its last page.
// Unless ctx ends, a failure is a [*protocol.Error] that says what to do.
func (p Parser) Parse(ctx context.Context, fileType string, file []byte) (passages []chunk.Passage, err error) {
	var head bytes.Buffer
	if err := gob.NewEncoder(&head).Encode(request{fileType, p.CacheDir, len(file)}); err != nil {
		return nil, err
	}
	output, err := parsing.Run(ctx, p.Limits, io.MultiReader(&head, bytes.NewReader(file)))
	refusal, refused := errors.AsType[sandbox.Refusal](err)
	switch {
	case err == nil:
		return passages, gob.NewDecoder(bytes.NewReader(output)).Decode(&passages)
	case ctx.Err() != nil:
		return nil, err
	case refused:
		return nil, unreadable("%s", refusal)
	case errors.Is(err, sandbox.ErrTime):
		return nil, unreadable("reading the file took more than %v: split it into smaller ones", p.Limits.Time)
	case errors.Is(err, sandbox.ErrMemory):
		return nil, unreadable("reading the file took more than %d MB of memory: split it into smaller ones", p.Limits.Memory>>20)
	case errors.Is(err, sandbox.ErrOutput):
		return nil, unreadable("the file holds more than %d MB of text: split it into smaller ones", p.Limits.Output>>20)
	default:
		return nil, unreadable("the reader stopped on this file (%v): save it again, or reindex it to try once more", err)
	}
}

func unreadable(format string, args ...any) error {
	return protocol.Errorf(protocol.CodeDocumentUnreadable, format, args...)
}

func serve(input io.Reader, output io.Writer) error {
	in, req := bufio.NewReader(input), request{} // gob would otherwise read ahead into a buffer of its own
	if err := gob.NewDecoder(in).Decode(&req); err != nil {
		return err
	}
	file := make([]byte, req.Size)
	if _, err := io.ReadFull(in, file); err != nil {
		return err
	}
	passages, err := req.parse(file)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(passages, func(p chunk.Passage) bool { return hasText(p.Text) || hasText(p.Header) }) {
		return errors.New("the file has no text")
	}
	return gob.NewEncoder(output).Encode(passages)
}

func (r request) parse(file []byte) ([]chunk.Passage, error) {
	switch {
	case len(file) == 0:
		return nil, errors.New("the file is empty")
	case r.FileType == "pdf":
		return parsePDF(file, r.CacheDir)
	case r.FileType == "docx":
		return parseDOCX(file)
	}
	text, credible := textfile.DecodeChecked(file)
	// A few NULs are strays from a database or a crash. More are those of a binary file.
	text = strings.Replace(strings.TrimRight(text, "\x00"), "\x00", "", 1+len(file)/10_000)
	if !credible || !textfile.IsText(text) || strings.HasPrefix(text, "%PDF-") {
		return nil, errors.New("the file is not text in UTF-8, GBK, or UTF-16 with a byte order mark: " +
			"if it has another encoding, such as Windows-1252 or Big5, save it as UTF-8, and otherwise check its extension")
	}
	switch text = clean(text); r.FileType {
	case "md":
		return parseMarkdown(text), nil
	case "html":
		return parseHTML(text)
	case "csv":
		return parseCSV(text)
	default:
		return []chunk.Passage{{Text: text}}, nil
	}
}

func hasText(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) })
}

// colourCode is what a log keeps of a terminal's colours.
var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// clean ends lines with "\n" alone, and drops characters that cannot be seen but would split a word.
func clean(text string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '\n', '\t':
			return r
		case '\r', '\v', '\f', '\u0085', '\u2028', '\u2029':
			return '\n'
		case '\u00a0':
			return ' '
		case '\u00ad', '\u200b', '\u2060', '\ufeff', '\ufffe', '\uffff':
			return -1
		}
		if unicode.IsControl(r) {
			return -1
		}
		return r
	}, colourCode.ReplaceAllString(strings.ReplaceAll(text, "\r\n", "\n"), ""))
}
