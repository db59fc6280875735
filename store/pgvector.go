package store

import (
	"context"
	"slices"

	"github.com/larkpal/larkpal/hub/knowledge"
)

// mirrorBatch is how many vectors one transaction copies.
const mirrorBatch = 128

// enableMirror makes the table of pgvector's copies, if the extension is installed or
// this user may install it. It is no migration, since that can change at any time.
// The table has no approximate index, which would lose results, above all under a filter.
const enableMirror = `
	DO $$ BEGIN
		PERFORM pg_advisory_xact_lock(hashtext('larkpal pgvector'));
		IF to_regtype('vector') IS NULL AND EXISTS (SELECT FROM pg_available_extensions WHERE name = 'vector') THEN
			CREATE EXTENSION IF NOT EXISTS vector;
		END IF;
		IF to_regtype('vector') IS NOT NULL AND to_regclass('chunk_vectors') IS NULL THEN
			CREATE TABLE chunk_vectors (
				document_id TEXT NOT NULL,
				generation  BIGINT NOT NULL,
				ordinal     BIGINT NOT NULL,
				embedding   vector NOT NULL,
				PRIMARY KEY (document_id, generation, ordinal),
				FOREIGN KEY (document_id, generation, ordinal) REFERENCES chunks ON DELETE CASCADE
			);
			ALTER TABLE chunk_vectors ALTER embedding SET STORAGE MAIN; -- in the row, where a scan is much faster
			UPDATE documents SET mirrored = 0 WHERE mirrored > 0;
		END IF;
	EXCEPTION WHEN insufficient_privilege THEN
		NULL;
	END $$`

func (s *Store) findPgvector(ctx context.Context) (err error) {
	if err := s.write(ctx).exec(enableMirror); err != nil {
		return err
	}
	s.pgvector, err = oneOrZero[bool](s.read(ctx), `SELECT to_regtype('vector') IS NOT NULL AND to_regclass('chunk_vectors') IS NOT NULL`)
	return err
}

// Mirrors implements [knowledge.ChunkStore].
func (s Knowledge) Mirrors() bool { return s.pgvector }

// Mirror implements [knowledge.ChunkStore].
func (s Knowledge) Mirror(ctx context.Context) (more bool, err error) {
	return transact(ctx, s.Store, func(q session) (bool, error) {
		d, err := one[documentRow](q, `
			SELECT id, base_id, live, mirrored, chunk_count FROM documents
			WHERE dimensions > 0 AND mirrored < chunk_count AND base_id IS NOT NULL LIMIT 1 {try lock}`)
		if d == nil {
			return false, err
		}
		from, n := placeRow{d.ID, d.Live, d.Mirrored}.place(), min(mirrorBatch, d.Chunks-d.Mirrored)
		vectors, err := all[[]byte](q, `SELECT vector`+chunkRange, rangeOf(from, n)...)
		if err != nil {
			return false, err
		}
		err = q.exec(`
			INSERT INTO chunk_vectors (document_id, generation, ordinal, embedding)
			SELECT ?, ?, ?::bigint + i, (numbers[i * size + 1 : (i + 1) * size])::vector
			FROM generate_series(0, ?::int - 1) AS i, (SELECT ?::real[] AS numbers, ?::int AS size) AS batch`,
			d.ID, d.Live, d.Mirrored, n, appendVector(nil, slices.Concat(vectors...)), len(vectors[0])/4)
		if err == nil && d.Mirrored+n == d.Chunks {
			err = q.raiseVersion(d.Base.String)
		}
		if err != nil {
			return false, err
		}
		return true, q.exec(`UPDATE documents SET mirrored = ? WHERE id = ?`, d.Mirrored+n, d.ID)
	})
}

// Nearest implements [knowledge.ChunkStore].
func (s Knowledge) Nearest(ctx context.Context, among []knowledge.Generation, vector []float32, n int) ([]knowledge.Neighbour, error) {
	ids, numbers := make([]string, len(among)), make([]int64, len(among))
	for i, g := range among {
		ids[i], numbers[i] = g.Document, g.Number
	}
	type row struct {
		placeRow
		Cosine float32
	}
	rows, err := all[row](s.read(ctx), `
		SELECT document_id, generation, ordinal, -(embedding <#> (SELECT ?::real[]::vector)) AS cosine
		FROM chunk_vectors JOIN unnest(?::text[], ?::bigint[]) WITH ORDINALITY AS wanted (document_id, generation, rank) USING (document_id, generation)
		ORDER BY cosine DESC, rank, ordinal LIMIT ?`, vector, ids, numbers, n)
	neighbours := make([]knowledge.Neighbour, len(rows))
	for i, r := range rows {
		neighbours[i] = knowledge.Neighbour{Place: r.place(), Cosine: r.Cosine}
	}
	return neighbours, err
}
