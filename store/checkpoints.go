package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// checkpointRows is how many checkpoints go into one statement.
const checkpointRows = 50

// Checkpoint implements [run.Queue].
func (s *Store) Checkpoint(ctx context.Context, node string, checkpoints []run.Checkpoint) error {
	const row, columns = `(?, CAST(? AS BIGINT), ?)`, 3
	values := make([]any, 0, columns*len(checkpoints))
	for _, c := range checkpoints {
		events := protocol.MergeDeltas(c.Events)
		for i, e := range events {
			events[i] = new(*e)
			events[i].Conversation, events[i].Run, events[i].RequestID = "", "", "" // the run's row has them
		}
		values = append(values, c.Run, int64(c.Events[0].Seq), toJSON(events))
	}
	return s.upkeep.atomically(ctx, func(q session) error {
		for chunk := range slices.Chunk(values, columns*checkpointRows) {
			err := q.exec(`
				INSERT INTO checkpoints (run_id, first_seq, events)
				SELECT column1, column2, column3 FROM (VALUES `+repeated(row, `,`, len(chunk)/columns)+`) AS given
				WHERE EXISTS (SELECT 1 FROM open_runs WHERE run_id = column1 AND owner = ? {lock})
				ON CONFLICT (run_id, first_seq) DO UPDATE SET events = excluded.events`, append(chunk, node)...)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// withCheckpoints returns a running run with what its checkpoints add.
func (q session) withCheckpoints(running *protocol.Run) (*protocol.Run, error) {
	type checkpointRow struct {
		FirstSeq uint64 `db:"first_seq"`
		Events   []byte `db:"events"`
	}
	rows, err := all[checkpointRow](q, `SELECT first_seq, events FROM checkpoints WHERE run_id = ? ORDER BY first_seq`, running.ID)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		// It has none yet, or it has ended since it was read and they are gone.
		row, err := one[runRow](q, selectRuns+`WHERE id = ? AND status <> 'running'`, running.ID)
		if row == nil {
			return running, err
		}
		return row.run()
	}
	fold := protocol.NewFold(running)
	for _, row := range rows {
		if row.FirstSeq != fold.Seq()+1 {
			break // a write that had timed out landed after its retry; what came before is still a true beginning
		}
		var events []*protocol.Event
		if err := json.Unmarshal(row.Events, &events); err != nil {
			return nil, fmt.Errorf("read a checkpoint of run %s: %w", running.ID, err)
		}
		for _, e := range events {
			fold.Apply(e)
		}
	}
	return fold.Run(), nil
}
