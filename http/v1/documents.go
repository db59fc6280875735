package v1

import (
	"bytes"
	"context"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"time"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/limit"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/knowledge"
	"github.com/larkpal/larkpal/protocol"
)

const (
	maxMetadata = 8 << 10
	// maxUpload leaves room for the form around the file.
	maxUpload = knowledge.MaxFileSize + 64<<10
)

type documentView struct {
	Header
	Base     string           `json:"knowledge_base_id"`
	Filename string           `json:"filename"`
	FileType string           `json:"file_type"`
	Size     int              `json:"file_size"`
	Metadata knowledge.Fields `json:"metadata"`
	Stage    knowledge.Stage  `json:"stage" enum:"queued,parsing,indexing,done"`
	Progress int              `json:"progress" doc:"Per cent."`
	Chunks   int              `json:"chunk_count"`
	Pages    int              `json:"page_count" doc:"0 unless it is a PDF."`
	Textless []int            `json:"pages_without_text" nullable:"false" doc:"Pages of a PDF that gave no words, as when they are scanned or blank."`
	Error    *protocol.Error  `json:"error" doc:"Why its status is failed, or null."`
}

type uploadForm struct {
	File     string `json:"file" format:"binary"`
	Metadata string `json:"metadata" required:"false" doc:"A JSON object, by which searches can filter."`
}

func newDocumentView(d *knowledge.Document, err error) (documentView, error) {
	if err != nil {
		return documentView{}, err
	}
	header := Header{d.ID, string(d.Status), Time(d.CreatedAt), Time(d.UpdatedAt)}
	return documentView{header, d.Base, d.Filename, d.FileType, d.Size, d.Metadata, d.Stage, d.Progress, d.Chunks, d.Pages, append([]int{}, d.Textless...), d.Error}, nil
}

func (a *API) addDocuments(bases *knowledge.Service) {
	// Each route also works without its base.
	op := func(method, path, id, summary string, status int, codes ...protocol.Code) operation {
		return operation{
			Method: method, Path: basePath + path, Alias: path, ID: id, Summary: summary, Status: status,
			Codes: append(codes, protocol.CodeKnowledgeNotFound),
		}
	}
	scope := func(r *request) catalog.Scope {
		in := r.Scope()
		in.Parent = r.Var("kb_id")
		return in
	}
	const one = "/documents/{doc_id}"

	upload := op(http.MethodPost, "/documents", "uploadDocument", "Upload a document", http.StatusAccepted, protocol.CodeDocumentFormat, protocol.CodeDocumentTooLarge)
	upload.Alias, upload.Form = "", uploadForm{}
	handle(a, upload, func(ctx context.Context, r *request, _ none) (documentView, error) {
		d, err := a.upload(ctx, r, bases)
		if err != nil {
			api.Drain(r.w, r.Request)
		}
		return newDocumentView(d, err)
	})
	handleList(a, op(http.MethodGet, "/documents", "listDocuments", "List documents", 0), listRules{
		Exact: []string{catalog.ByStatus, "file_type", "knowledge_base_id"}, Text: []string{"filename"}, Times: catalogTimes,
		Choices: map[string][]string{
			catalog.ByStatus: {string(knowledge.Processing), string(knowledge.Completed), string(knowledge.Failed)}, "file_type": knowledge.FileTypes,
		},
		Sorts: []string{catalog.ByCreation, catalog.ByUpdate, "filename", "file_size"},
	}, func(ctx context.Context, r *request, q catalog.Query) (catalog.Page[documentView], error) {
		found, err := bases.Documents(ctx, scope(r), q)
		if err != nil {
			return catalog.Page[documentView]{}, err
		}
		return catalog.MapPage(found, func(d *knowledge.Document) (documentView, error) { return newDocumentView(d, nil) })
	})
	handle(a, op(http.MethodGet, one, "getDocument", "Read one document", 0, protocol.CodeDocumentNotFound),
		func(ctx context.Context, r *request, _ none) (documentView, error) {
			return newDocumentView(bases.Document(ctx, scope(r), r.Var("doc_id")))
		})
	handle(a, op(http.MethodDelete, one, "deleteDocument", "Delete one document", 0, protocol.CodeDocumentNotFound),
		func(ctx context.Context, r *request, _ none) (none, error) {
			return none{}, bases.DeleteDocument(ctx, scope(r), r.Var("doc_id"))
		})
	handle(a, op(http.MethodPost, one+"/actions/reindex", "reindexDocument", "Index a document again", http.StatusAccepted, protocol.CodeDocumentNotFound, protocol.CodeDocumentBusy),
		func(ctx context.Context, r *request, _ none) (documentView, error) {
			return newDocumentView(bases.Reindex(ctx, scope(r), r.Var("doc_id")))
		})
}

func (a *API) upload(ctx context.Context, r *request, bases *knowledge.Service) (*knowledge.Document, error) {
	if r.ContentLength > maxUpload {
		return nil, knowledge.TooLarge()
	}
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.LimitReader(r.Body, 2*maxUpload), r.Body}
	form, err := r.MultipartReader()
	if err != nil {
		return nil, protocol.Errorf(protocol.CodeInvalid, "an upload is multipart/form-data, with the document in the field file")
	}
	refund, err := a.Limits.Charge(ctx, r.Caller, r.w.Header(), limit.Upload, r.Var("kb_id"))
	if err != nil {
		return nil, err
	}
	connection, deadline := http.NewResponseController(r.w), time.Now().Add(knowledge.UploadTime)
	_, _ = connection.SetReadDeadline(deadline), connection.SetWriteDeadline(deadline.Add(time.Minute)) // or else the server's own hold
	d, err := readUpload(ctx, r, bases, form)
	if err != nil {
		refund()
	}
	return d, err
}

// readUpload takes the form's fields in any order.
func readUpload(ctx context.Context, r *request, bases *knowledge.Service, form *multipart.Reader) (*knowledge.Document, error) {
	var file *knowledge.Upload
	defer func() {
		if file != nil {
			file.Close()
		}
	}()
	for metadata := (knowledge.Fields{}); ; {
		part, err := form.NextPart()
		switch ended := err == io.EOF; { //nolint:errorlint // a body that was cut off gives one that wraps it
		case ended && file != nil:
			return file.Accept(ctx, metadata)
		case ended:
			err = protocol.Errorf(protocol.CodeInvalid, "file is required").At("file", nil)
		case err != nil:
			err = protocol.Errorf(protocol.CodeInvalid, "the upload was cut off")
		case part.FormName() == "metadata":
			err = readMetadata(part, &metadata)
		case part.FormName() == "file" && file == nil:
			file, err = bases.Receive(ctx, r.Caller.User(), r.Var("kb_id"), part.FileName(), part)
		default:
			err = protocol.Errorf(protocol.CodeInvalid, "an upload has one field named file, and may have one named metadata").At(part.FormName(), nil)
		}
		if err != nil {
			return nil, err
		}
	}
}

func readMetadata(part io.Reader, into *knowledge.Fields) error {
	data, err := io.ReadAll(io.LimitReader(part, maxMetadata+1))
	if data = bytes.TrimSpace(data); len(data) == 0 {
		return nil
	}
	if len(data) > maxMetadata || data[0] != '{' || errors.Join(err, api.DecodeJSON(data, into)) != nil {
		return protocol.Errorf(protocol.CodeInvalid, "metadata must be a JSON object of at most %d bytes", maxMetadata).At("metadata", nil)
	}
	return nil
}
