package store

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/larkpal/larkpal/hub/knowledge"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// queueing sets the columns of a document that is to be indexed.
	queueing = `status = 'processing', stage = 'queued', progress = 0, failure = NULL, attempts = 0, due_at = {now}, updated_at = {now}`
	// claimable selects the documents that wait for a node.
	claimable = `status = 'processing' AND base_id IS NOT NULL AND due_at <= (SELECT {now})`
	// held selects a document if a job still has it. Its arguments are the id and the generation.
	held = `id = ? AND generation = ? AND status = 'processing' AND stage <> 'queued' AND base_id IS NOT NULL`
)

// Requeue implements [knowledge.JobStore].
func (s Knowledge) Requeue(ctx context.Context, id string) (*knowledge.Document, error) {
	return s.write(ctx).document(`UPDATE documents SET `+queueing+` WHERE id = ? AND status <> 'processing' RETURNING `+documentColumns, id)
}

// RequeueBase implements [knowledge.JobStore].
func (s Knowledge) RequeueBase(ctx context.Context, base, recipe string) error {
	return s.write(ctx).exec(`UPDATE documents SET `+queueing+` WHERE base_id = ? AND status <> 'processing' AND recipe <> ?`, base, recipe)
}

// Claim implements [knowledge.JobStore].
func (s Knowledge) Claim(ctx context.Context, after string, lease time.Duration) (*knowledge.Job, error) {
	// Looking first keeps the usual case from being a write.
	const waiting = `SELECT tenant FROM documents WHERE ` + claimable
	first, err := one[string](s.read(ctx), waiting+` ORDER BY tenant LIMIT 1`)
	if first == nil {
		return nil, err
	}
	next, err := one[string](s.read(ctx), waiting+` AND tenant > ? ORDER BY tenant LIMIT 1`, after)
	if err != nil {
		return nil, err
	}
	row, err := one[documentRow](s.write(ctx), `
		UPDATE documents SET stage = 'parsing', progress = 0, generation = generation + 1, attempts = attempts + 1, due_at = {now} + ?
		WHERE id = (SELECT id FROM documents WHERE `+claimable+` AND tenant >= ? ORDER BY tenant, due_at LIMIT 1 {try lock})
		RETURNING `+documentColumns, lease.Microseconds(), *cmp.Or(next, first))
	if row == nil {
		return nil, err
	}
	d, err := row.document()
	if err != nil {
		return nil, err
	}
	return &knowledge.Job{Document: d, Generation: knowledge.Generation{Document: row.ID, Number: row.Generation}, Attempt: row.Attempts}, nil
}

// Original implements [knowledge.JobStore].
func (s Knowledge) Original(ctx context.Context, id string) ([]byte, error) {
	pieces, err := all[[]byte](s.read(ctx), `SELECT data FROM document_pieces WHERE document_id = ? ORDER BY start`, id)
	return bytes.Join(pieces, nil), err
}

// updateHeld sets columns of a job's document, and returns it.
func (q session) updateHeld(job *knowledge.Job, set string, args ...any) (*knowledge.Document, error) {
	d, err := q.document(`UPDATE documents SET `+set+` WHERE `+held+` RETURNING `+documentColumns, append(args, job.Generation.Document, job.Generation.Number)...)
	if d == nil {
		return nil, cmp.Or(err, knowledge.ErrFenced)
	}
	return d, nil
}

// Advance implements [knowledge.JobStore].
func (s Knowledge) Advance(ctx context.Context, job *knowledge.Job, stage knowledge.Stage, progress int, lease time.Duration) error {
	_, err := s.write(ctx).updateHeld(job, `stage = ?, progress = ?, due_at = {now} + ?`, string(stage), progress, lease.Microseconds())
	return err
}

// Yield implements [knowledge.JobStore].
func (s Knowledge) Yield(ctx context.Context, job *knowledge.Job) error {
	_, err := s.write(ctx).updateHeld(job, `stage = 'queued', progress = 0, attempts = attempts - 1, due_at = 0`)
	return err
}

// Finish implements [knowledge.JobStore].
func (s Knowledge) Finish(ctx context.Context, job *knowledge.Job, o knowledge.Outcome) (*knowledge.Document, error) {
	const ending = `stage = 'done', litter = generation, due_at = 0, updated_at = {now}, recipe = ?`
	if o.Error != nil {
		return s.write(ctx).updateHeld(job, ending+`, status = 'failed', failure = ?`, o.Recipe, string(protocol.Marshal(o.Error)))
	}
	return transact(ctx, s.Store, func(q session) (*knowledge.Document, error) {
		d, err := q.updateHeld(job, ending+`, status = 'completed', progress = 100, live = generation,
			chunk_count = ?, page_count = ?, textless_pages = ?, model = ?, dimensions = ?, mirrored = 0`,
			o.Recipe, o.Chunks, o.Pages, string(protocol.Marshal(o.Textless)), o.Model, o.Dimensions)
		if err != nil {
			return nil, err
		}
		return d, q.raiseVersion(d.Base)
	})
}
