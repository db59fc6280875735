package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// insertExecution enters a new run as an execution, unless its workflow has been deleted.
func (q session) insertExecution(r *protocol.Run) error {
	options := r.Prompt.Options
	added, err := one[string](q, `
		INSERT INTO executions (run_id, workflow_id, version, lapses, since)
		SELECT ?, id, ?, 0, ? FROM resources WHERE id = ? RETURNING run_id`, r.ID, options.WorkflowVersion, r.CreatedAt.UnixMicro(), options.Workflow)
	if added == nil {
		return cmp.Or[error](err, protocol.Errorf(protocol.CodeWorkflowNotFound, "the workflow has been deleted"))
	}
	return nil
}

// CommitStep implements [run.Handovers].
func (s *Store) CommitStep(ctx context.Context, node string, step run.Step) error {
	ctx, insert, err := s.prepare(ctx, s.writer, `
		INSERT INTO steps (run_id, number, events)
		SELECT run_id, ?, ? FROM open_runs WHERE run_id = ? AND owner = ? {lock}
		ON CONFLICT (run_id, number) DO UPDATE SET events = excluded.events`)
	if err != nil {
		return unavailable(err)
	}
	result, err := insert.ExecContext(ctx, int64(step.Number), toJSON(step.Events), step.Run, node)
	if err != nil {
		return unavailable(err)
	}
	if stored, err := result.RowsAffected(); stored == 0 {
		return cmp.Or(err, run.ErrFenced)
	}
	return nil
}

// withSteps returns a running execution with all that it has committed, and any other run as it is.
// The result's number says nothing about which events it includes.
func (q session) withSteps(r *protocol.Run) (*protocol.Run, error) {
	if r.Prompt.Options.Workflow == "" || r.Status != protocol.StatusRunning {
		return r, nil
	}
	steps, err := all[[]byte](q, `SELECT events FROM steps WHERE run_id = ? ORDER BY number`, r.ID)
	if err != nil {
		return nil, err
	}
	fold := protocol.NewFold(r)
	for _, step := range steps {
		var events []*protocol.Event
		if err := json.Unmarshal(step, &events); err != nil {
			return nil, fmt.Errorf("read a step of run %s: %w", r.ID, err)
		}
		for _, e := range events {
			e.Seq = r.Seq
			fold.Apply(e)
		}
	}
	return fold.Run(), nil
}

// takeOver returns a run that another node had, as its new owner is to go on with it.
func (q session) takeOver(r *protocol.Run) (*protocol.Run, error) {
	r, err := q.withSteps(r)
	if err != nil {
		return nil, err
	}
	r.Seq = (r.Seq/protocol.SeqTerm + 1) * protocol.SeqTerm
	for _, table := range []string{"steps", "checkpoints"} {
		if err := q.exec(`DELETE FROM `+table+` WHERE run_id = ?`, r.ID); err != nil {
			return nil, err
		}
	}
	return r, q.exec(`UPDATE runs SET seq = ?, answer = ? WHERE id = ?`, r.Seq, toJSON(r.Answer), r.ID)
}

// Suspend implements [run.Handovers].
func (s *Store) Suspend(ctx context.Context, node string, r *protocol.Run) (*protocol.Run, error) {
	return transact(ctx, s, func(q session) (*protocol.Run, error) {
		open, err := q.lockOwned(node, r)
		switch {
		case err != nil:
			return nil, err
		case open[0].Cancelled == 1:
			return q.endInPlace(r.ID, protocol.Outcome{Reason: protocol.FinishCancelled})
		default:
			return nil, q.release(r.ID)
		}
	})
}

// outlives releases the run of a dead node if it is an execution that may go on, and reports whether it did.
func (q session) outlives(open *openRow) (bool, error) {
	if open.Cancelled == 1 {
		return false, nil
	}
	counted, err := one[int](q, `UPDATE executions SET lapses = lapses + 1 WHERE run_id = ? AND lapses < ? RETURNING lapses`, open.Run, run.MaxLapses)
	if counted == nil {
		return false, err
	}
	return true, q.release(open.Run)
}

func (q session) release(id string) error {
	return q.exec(`UPDATE open_runs SET owner = NULL WHERE run_id = ?`, id)
}
