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
	"slices"
	"time"

	"github.com/larkpal/larkpal/adapters/sandbox"
	"github.com/larkpal/larkpal/hub/knowledge/chunk"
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
		err = gob.NewDecoder(bytes.NewReader(output)).Decode(&passages)
		return passages, err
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
	text, err := decode(file)
	if err != nil {
		return nil, err
	}
	switch r.FileType {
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
