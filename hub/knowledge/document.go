package knowledge

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/textfile"
	"github.com/larkpal/larkpal/protocol"
)

// Bounds on an upload.
const (
	MaxFileSize = 50 << 20
	UploadTime  = 15 * time.Minute

	maxFilename = 255 // characters
	pieceSize   = 1 << 20
)

const documentPrefix = "doc_"

// FileTypes are the formats that can be uploaded, by their usual extensions.
var FileTypes = []string{"pdf", "docx", "md", "txt", "html", "csv"}

var otherExtensions = map[string]string{"htm": "html", "markdown": "md", "tsv": "csv"}

// Status says whether a document's last indexing is over, and how it ended.
type Status string

// The statuses.
const (
	Processing Status = "processing"
	Completed  Status = "completed"
	Failed     Status = "failed"
)

// Stage is a step of indexing.
type Stage string

// The stages, in order.
const (
	Queued   Stage = "queued"
	Parsing  Stage = "parsing"
	Indexing Stage = "indexing"
	Done     Stage = "done"
)

// Document is a file in a base.
type Document struct {
	ID, Base           string
	Uploader           protocol.User
	Filename, FileType string
	Size               int
	Metadata           Fields

	Status   Status
	Stage    Stage
	Progress int // per cent
	Error    *protocol.Error

	// Live is the number of the generation that searches see, or 0. It stays through a reindexing, also one that fails.
	Live int64
	Contents
	// Mirrored says that [ChunkStore.Nearest] can search the live generation.
	Mirrored bool

	CreatedAt, UpdatedAt time.Time
}

// Contents describes a generation.
type Contents struct {
	Chunks, Pages int
	// Textless lists the pages that gave not one letter, as when they are scanned.
	Textless []int
	// Model identifies what made the vectors, if there are any.
	Model      string
	Dimensions int
}

// Outcome is how a job ended.
type Outcome struct {
	Contents
	// Recipe stands for the base's settings that the job went by.
	Recipe string
	Error  *protocol.Error
}

func (d *Document) generation() Generation { return Generation{d.ID, d.Live} }

// Upload is a file that has been stored, but is not yet in its base.
type Upload struct {
	service  *Service
	document Document
	accepted bool
}

// Receive stores a file as it reads it. Close the Upload, whether or not you accept it.
func (s *Service) Receive(ctx context.Context, from protocol.User, base, filename string, file io.Reader) (*Upload, error) {
	if _, err := s.bases.Get(ctx, catalog.Scope{Tenant: from.Tenant}, base); err != nil {
		return nil, err
	}
	u := &Upload{service: s, document: Document{ID: protocol.NewID(documentPrefix), Base: base, Uploader: from}}
	if err := u.document.name(filename); err != nil {
		return nil, err
	}
	if err := s.Store.BeginUpload(ctx, u.document.ID, 2*UploadTime); err != nil {
		return nil, err
	}
	if err := u.copy(ctx, file); err != nil {
		u.Close()
		return nil, err
	}
	return u, nil
}

func (d *Document) name(filename string) error {
	filename = textfile.Decode([]byte(filename)) // Windows' tools send it in GBK
	d.Filename = strings.TrimSpace(filename[strings.LastIndexAny(filename, `/\`)+1:])
	if utf8.RuneCountInString(d.Filename) > maxFilename || strings.ContainsFunc(d.Filename, unicode.IsControl) {
		return protocol.Errorf(protocol.CodeInvalid, "a file's name must be one line of at most %d characters", maxFilename).At("file", nil)
	}
	if d.FileType = fileType(path.Ext(d.Filename)); !slices.Contains(FileTypes, d.FileType) {
		return protocol.Errorf(protocol.CodeDocumentFormat, "%q is not in a supported format: save it as one of .%s", d.Filename, strings.Join(FileTypes, ", .")).At("file", d.Filename)
	}
	return nil
}

func fileType(extension string) string {
	extension = strings.ToLower(strings.TrimPrefix(extension, "."))
	if usual, ok := otherExtensions[extension]; ok {
		return usual
	}
	return extension
}

// TooLarge refuses a file of more than [MaxFileSize] bytes.
func TooLarge() *protocol.Error {
	return protocol.Errorf(protocol.CodeDocumentTooLarge, "a document can be at most %d MB", MaxFileSize>>20).At("file", nil)
}

func (u *Upload) copy(ctx context.Context, file io.Reader) error {
	for d := &u.document; ; {
		piece, err := io.ReadAll(io.LimitReader(file, pieceSize))
		switch {
		case err != nil:
			return errors.Join(protocol.Errorf(protocol.CodeInvalid, "the upload was cut off"), err)
		case d.Size+len(piece) > MaxFileSize:
			return TooLarge()
		case len(piece) == 0:
			return nil
		}
		if err := u.service.Store.AddPiece(ctx, d.ID, d.Size, piece); err != nil {
			return err
		}
		d.Size += len(piece)
	}
}

// Accept puts the file into its base, where some node will index it.
func (u *Upload) Accept(ctx context.Context, metadata Fields) (*Document, error) {
	u.document.Metadata = metadata
	d, err := u.service.Store.FinishUpload(ctx, &u.document)
	if err == nil && d == nil {
		err = Kind.Missing()
	}
	if err != nil {
		return nil, err
	}
	u.accepted = true
	u.service.queued(d)
	return d, nil
}

// Close drops the file unless it was accepted.
func (u *Upload) Close() {
	if s := u.service; !u.accepted && s.Store.DeleteDocument(s.life, u.document.ID) == nil { // or else it expires
		s.litter.Wake()
	}
}

// Document returns a document of the base that is the scope's Parent, or of any if it has none.
func (s *Service) Document(ctx context.Context, in catalog.Scope, id string) (d *Document, err error) {
	if err := s.checkParent(ctx, in); err != nil {
		return nil, err
	}
	if protocol.IsID(documentPrefix, id) {
		d, err = s.Store.Document(ctx, in.Tenant, id)
	}
	if err == nil && (d == nil || in.Parent != "" && d.Base != in.Parent) {
		return nil, protocol.Errorf(protocol.CodeDocumentNotFound, "no such document")
	}
	return d, err
}

// Documents lists those that Document finds.
func (s *Service) Documents(ctx context.Context, in catalog.Scope, q catalog.Query) (catalog.Page[*Document], error) {
	if err := s.checkParent(ctx, in); err != nil {
		return catalog.Page[*Document]{}, err
	}
	return s.Store.Documents(ctx, in.Tenant, in.Parent, q)
}

func (s *Service) checkParent(ctx context.Context, in catalog.Scope) (err error) {
	if in.Parent != "" {
		_, err = s.bases.Get(ctx, catalog.Scope{Tenant: in.Tenant}, in.Parent)
	}
	return err
}

// DeleteDocument removes a document, and stops its indexing.
func (s *Service) DeleteDocument(ctx context.Context, in catalog.Scope, id string) error {
	if _, err := s.Document(ctx, in, id); err != nil {
		return err
	}
	defer s.litter.Wake()
	return s.Store.DeleteDocument(ctx, id)
}

// Reindex queues a document again. Searches see its old chunks until all the new ones are there.
func (s *Service) Reindex(ctx context.Context, in catalog.Scope, id string) (*Document, error) {
	if _, err := s.Document(ctx, in, id); err != nil {
		return nil, err
	}
	d, err := s.Store.Requeue(ctx, id)
	if err == nil && d == nil {
		err = protocol.Errorf(protocol.CodeDocumentBusy, "the document is still being processed")
	}
	if err != nil {
		return nil, err
	}
	s.queued(d)
	return d, nil
}

func (s *Service) queued(d *Document) {
	s.announce(d)
	s.work.Wake()
}

// announce tells the uploader how a document stands.
func (s *Service) announce(d *Document) {
	s.Hub.Publish(d.Uploader, &protocol.Event{Kind: protocol.KindDocument, Document: &protocol.DocumentProgress{
		ID: d.ID, Base: d.Base, Filename: d.Filename, Status: string(d.Status), Stage: string(d.Stage), Progress: d.Progress, Chunks: d.Chunks, Error: d.Error,
	}})
}
