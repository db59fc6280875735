package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/larkpal/larkpal/hub/knowledge"
	"github.com/larkpal/larkpal/hub/knowledge/chunk"
)

// chunkRange selects chunks of a generation in order. rangeOf gives its arguments.
const chunkRange = ` FROM chunks WHERE document_id = ? AND generation = ? AND ordinal >= ? AND ordinal < ? ORDER BY ordinal`

func rangeOf(from knowledge.Place, n int) []any {
	return []any{from.Document, from.Number, from.Ordinal, from.Ordinal + n}
}

type placeRow struct {
	Document   string `db:"document_id"`
	Generation int64  `db:"generation"`
	Ordinal    int    `db:"ordinal"`
}

func (r placeRow) place() knowledge.Place {
	return knowledge.Place{Generation: knowledge.Generation{Document: r.Document, Number: r.Generation}, Ordinal: r.Ordinal}
}

// AddChunks implements [knowledge.JobStore].
func (s Knowledge) AddChunks(ctx context.Context, job *knowledge.Job, chunks []knowledge.Chunk) error {
	var args []any
	for _, c := range chunks {
		args = append(args, c.Document, c.Number, c.Ordinal, c.Page, c.Section, c.Text, encodeVector(c.Vector))
	}
	return s.atomically(ctx, func(q session) error {
		if id, err := one[string](q, `SELECT id FROM documents WHERE `+held+` {lock}`, job.Generation.Document, job.Generation.Number); id == nil {
			return cmp.Or(err, knowledge.ErrFenced)
		}
		return q.exec(`INSERT INTO chunks (document_id, generation, ordinal, page, section, text, vector) VALUES `+
			repeated(`(?, ?, ?, ?, ?, ?, ?)`, `, `, len(chunks)), args...)
	})
}

func encodeVector(vector []float32) []byte {
	encoded := slices.Grow([]byte(nil), 4*len(vector))
	for _, x := range vector {
		encoded = binary.LittleEndian.AppendUint32(encoded, math.Float32bits(x))
	}
	return encoded
}

func appendVector(to []float32, encoded []byte) []float32 {
	for ; len(encoded) >= 4; encoded = encoded[4:] {
		to = append(to, math.Float32frombits(binary.LittleEndian.Uint32(encoded)))
	}
	return to
}

// Version implements [knowledge.ChunkStore].
func (s Knowledge) Version(ctx context.Context, base string) (version int64, err error) {
	_, err = s.lookUp(ctx, `SELECT version FROM knowledge_versions WHERE base_id = ?`, []any{base}, &version)
	return version, err
}

// Searchable implements [knowledge.ChunkStore].
func (s Knowledge) Searchable(ctx context.Context, base string) ([]*knowledge.Document, error) {
	return allAs(s.read(ctx), documentRow.document, `SELECT `+documentColumns+` FROM documents WHERE base_id = ? AND live > 0 ORDER BY created_at, id`, base)
}

// Dimensions implements [knowledge.ChunkStore].
func (s Knowledge) Dimensions(ctx context.Context, base, model string) (int, error) {
	return oneOrZero[int](s.read(ctx), `SELECT dimensions FROM documents WHERE base_id = ? AND model = ? AND status = 'completed' LIMIT 1`, base, model)
}

// Passages implements [knowledge.ChunkStore].
func (s Knowledge) Passages(ctx context.Context, from knowledge.Place, n int) ([]chunk.Passage, error) {
	return all[chunk.Passage](s.read(ctx), `SELECT page, section, text`+chunkRange, rangeOf(from, n)...)
}

// AppendVectors implements [knowledge.ChunkStore].
func (s Knowledge) AppendVectors(ctx context.Context, to []float32, from knowledge.Place, n int) ([]float32, error) {
	vectors, err := all[[]byte](s.read(ctx), `SELECT vector`+chunkRange, rangeOf(from, n)...)
	for _, encoded := range vectors {
		to = appendVector(to, encoded)
	}
	return to, err
}

// PassagesAt implements [knowledge.ChunkStore].
func (s Knowledge) PassagesAt(ctx context.Context, places []knowledge.Place) (map[knowledge.Place]chunk.Passage, error) {
	found := make(map[knowledge.Place]chunk.Passage, len(places))
	if len(places) == 0 {
		return found, nil
	}
	var args []any
	for _, p := range places {
		args = append(args, p.Document, p.Number, p.Ordinal)
	}
	type row struct {
		placeRow
		chunk.Passage
	}
	rows, err := all[row](s.read(ctx), `
		SELECT document_id, generation, ordinal, page, section, text
		FROM (VALUES `+repeated(`(?, CAST(? AS BIGINT), CAST(? AS BIGINT))`, `, `, len(places))+`) AS wanted
		JOIN chunks ON document_id = column1 AND generation = column2 AND ordinal = column3`, args...)
	for _, r := range rows {
		found[r.place()] = r.Passage
	}
	return found, err
}
