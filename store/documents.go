package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/knowledge"
	"github.com/larkpal/larkpal/protocol"
)

// Knowledge is a Store as a [knowledge.Store].
type Knowledge struct{ *Store }

var _ knowledge.Store = Knowledge{}

const documentColumns = `id, base_id, tenant, open_id, filename, file_type, file_size, metadata, created_at, updated_at,
	status, stage, progress, failure, attempts, generation, live, chunk_count, page_count, textless_pages, model, dimensions, mirrored`

var documents = listing{
	table: `documents`, columns: documentColumns,
	fields: map[string]string{
		"filename": `filename`, "file_type": `file_type`, "file_size": `file_size`, "knowledge_base_id": `base_id`,
		catalog.ByStatus: `status`, catalog.ByCreation: `created_at`, catalog.ByUpdate: `updated_at`,
	},
}

type documentRow struct {
	userRow
	ID         string           `db:"id"`
	Base       sql.NullString   `db:"base_id"`
	Filename   string           `db:"filename"`
	FileType   string           `db:"file_type"`
	Size       int              `db:"file_size"`
	Metadata   []byte           `db:"metadata"`
	CreatedAt  micros           `db:"created_at"`
	UpdatedAt  micros           `db:"updated_at"`
	Status     knowledge.Status `db:"status"`
	Stage      knowledge.Stage  `db:"stage"`
	Progress   int              `db:"progress"`
	Failure    []byte           `db:"failure"`
	Attempts   int              `db:"attempts"`
	Generation int64            `db:"generation"`
	Live       int64            `db:"live"`
	Chunks     int              `db:"chunk_count"`
	Pages      int              `db:"page_count"`
	Textless   []byte           `db:"textless_pages"`
	Model      string           `db:"model"`
	Dimensions int              `db:"dimensions"`
	Mirrored   int              `db:"mirrored"`
}

func (r documentRow) document() (*knowledge.Document, error) {
	d := &knowledge.Document{
		ID: r.ID, Base: r.Base.String, Uploader: protocol.User(r.userRow), Filename: r.Filename, FileType: r.FileType, Size: r.Size,
		Status: r.Status, Stage: r.Stage, Progress: r.Progress, Live: r.Live, Mirrored: r.Mirrored == r.Chunks,
		Contents:  knowledge.Contents{Chunks: r.Chunks, Pages: r.Pages, Model: r.Model, Dimensions: r.Dimensions},
		CreatedAt: r.CreatedAt.time(), UpdatedAt: r.UpdatedAt.time(),
	}
	err := json.Unmarshal(r.Metadata, &d.Metadata)
	if r.Textless != nil {
		err = errors.Join(err, json.Unmarshal(r.Textless, &d.Textless))
	}
	if r.Failure != nil {
		err = errors.Join(err, json.Unmarshal(r.Failure, &d.Error))
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", r.ID, err)
	}
	return d, nil
}

// document returns the document that a query selects, or nil.
func (q session) document(query string, args ...any) (*knowledge.Document, error) {
	row, err := one[documentRow](q, query, args...)
	if row == nil {
		return nil, err
	}
	return row.document()
}

// BeginUpload implements [knowledge.DocumentStore].
func (s Knowledge) BeginUpload(ctx context.Context, id string, within time.Duration) error {
	return s.write(ctx).exec(`INSERT INTO documents (id, due_at) VALUES (?, {now} + ?)`, id, within.Microseconds())
}

// AddPiece implements [knowledge.DocumentStore].
func (s Knowledge) AddPiece(ctx context.Context, id string, start int, data []byte) error {
	return s.write(ctx).exec(`INSERT INTO document_pieces (document_id, start, data) VALUES (?, ?, ?)`, id, start, data)
}

// FinishUpload implements [knowledge.DocumentStore].
func (s Knowledge) FinishUpload(ctx context.Context, d *knowledge.Document) (*knowledge.Document, error) {
	return transact(ctx, s.Store, func(q session) (*knowledge.Document, error) {
		if base, err := one[string](q, `SELECT id FROM resources WHERE id = ? {lock}`, d.Base); base == nil {
			return nil, err
		}
		return q.document(`
			UPDATE documents SET base_id = ?, tenant = ?, open_id = ?, filename = ?, file_type = ?, file_size = ?, metadata = ?, created_at = {now}, `+queueing+`
			WHERE id = ? RETURNING `+documentColumns,
			d.Base, d.Uploader.Tenant, d.Uploader.OpenID, d.Filename, d.FileType, d.Size, string(protocol.Marshal(d.Metadata)), d.ID)
	})
}

// Document implements [knowledge.DocumentStore].
func (s Knowledge) Document(ctx context.Context, tenant, id string) (*knowledge.Document, error) {
	return s.read(ctx).document(`SELECT `+documentColumns+` FROM documents WHERE id = ? AND tenant = ? AND base_id IS NOT NULL`, id, tenant)
}

// Documents implements [knowledge.DocumentStore].
func (s Knowledge) Documents(ctx context.Context, tenant, base string, query catalog.Query) (catalog.Page[*knowledge.Document], error) {
	if base != "" {
		query = query.Where("knowledge_base_id", catalog.Equals, base)
	}
	return listed(s.read(ctx), documents, documentRow.document, query, `tenant = ? AND base_id IS NOT NULL`, tenant)
}

// Totals implements [knowledge.DocumentStore].
func (s Knowledge) Totals(ctx context.Context, base string) (knowledge.Totals, error) {
	return oneOrZero[knowledge.Totals](s.read(ctx),
		`SELECT COUNT(*) AS documents, CAST(COALESCE(SUM(chunk_count), 0) AS BIGINT) AS chunks FROM documents WHERE base_id = ?`, base)
}

// DeleteDocument implements [knowledge.DocumentStore].
func (s Knowledge) DeleteDocument(ctx context.Context, id string) error {
	return s.atomically(ctx, func(q session) error {
		base, err := oneOrZero[sql.NullString](q, `SELECT base_id FROM documents WHERE id = ? {lock}`, id)
		if err == nil && base.Valid {
			err = q.raiseVersion(base.String)
		}
		if err != nil {
			return err
		}
		return q.exec(`UPDATE documents SET base_id = NULL, due_at = 0 WHERE id = ?`, id)
	})
}

func (q session) raiseVersion(base string) error {
	return q.exec(`
		INSERT INTO knowledge_versions (base_id, version) VALUES (?, 1)
		ON CONFLICT (base_id) DO UPDATE SET version = knowledge_versions.version + 1`, base)
}

// What one statement of a sweep deletes.
const (
	sweptChunks = 256
	sweptPieces = 2
)

// Sweep implements [knowledge.DocumentStore].
func (s Knowledge) Sweep(ctx context.Context) (more bool, err error) {
	deleted, err := one[documentRow](s.read(ctx), `SELECT id, generation FROM documents WHERE base_id IS NULL AND due_at <= (SELECT {now}) LIMIT 1`)
	if deleted != nil {
		return true, s.write(ctx).sweepDeleted(deleted.ID, deleted.Generation)
	}
	if err != nil {
		return false, err
	}
	littered, err := one[documentRow](s.read(ctx), `SELECT id, live, litter AS generation FROM documents WHERE litter > 0 LIMIT 1`)
	if littered == nil {
		return false, err
	}
	return true, s.write(ctx).sweepLitter(littered.ID, littered.Live, littered.Generation)
}

func (q session) sweepDeleted(id string, latest int64) error {
	if some, err := q.sweepChunks(id, 0, latest); some || err != nil {
		return err
	}
	pieces, err := all[int](q, `
		DELETE FROM document_pieces WHERE document_id = ? AND start IN (SELECT start FROM document_pieces WHERE document_id = ? LIMIT ?) RETURNING start`,
		id, id, sweptPieces)
	if len(pieces) == sweptPieces || err != nil {
		return err
	}
	return q.exec(`DELETE FROM documents WHERE id = ?`, id)
}

// sweepLitter deletes from the generations up to latest, of which none but the live one will ever be live.
func (q session) sweepLitter(id string, live, latest int64) error {
	for _, between := range [][2]int64{{0, live - 1}, {live + 1, latest}} {
		if some, err := q.sweepChunks(id, between[0], between[1]); some || err != nil {
			return err
		}
	}
	return q.exec(`UPDATE documents SET litter = 0 WHERE id = ? AND litter = ?`, id, latest)
}

// sweepChunks deletes a batch from a range of generations, and reports whether there were any.
func (q session) sweepChunks(id string, first, last int64) (bool, error) {
	next, err := one[placeRow](q, `
		SELECT generation, ordinal FROM chunks WHERE document_id = ? AND generation BETWEEN ? AND ? ORDER BY generation, ordinal LIMIT 1`, id, first, last)
	if next == nil {
		return false, err
	}
	return true, q.exec(`DELETE FROM chunks WHERE document_id = ? AND generation = ? AND ordinal < ?`, id, next.Generation, next.Ordinal+sweptChunks)
}
