package store

import (
	"context"
	"slices"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// Cancel implements [run.Queue].
func (s *Store) Cancel(ctx context.Context, c run.Cancellation) (*run.Stopped, error) {
	return transact(ctx, s, func(q session) (*run.Stopped, error) {
		if _, err := q.conversation(c.User, c.Conversation, "{lock}"); err != nil {
			return nil, err
		}
		line, err := q.line(c.Conversation)
		if err != nil {
			return nil, err
		}
		target, err := q.cancelTarget(c, line)
		at := slices.IndexFunc(line, func(open openRow) bool { return open.Run == target })
		if err != nil || at < 0 {
			return nil, err
		}
		stopped, err := q.stop(line[at])
		return &stopped, err
	})
}

// cancelTarget returns the run that a cancellation is for, or "" if there is none.
func (q session) cancelTarget(c run.Cancellation, line []openRow) (string, error) {
	if c.Run != "" {
		r, err := q.userRun(c.User, c.Run)
		if err == nil && r.Conversation != c.Conversation {
			err = errNoRun
		}
		return c.Run, err
	}
	oldest := append(line, openRow{})[0].Run
	if c.Key == "" {
		return oldest, nil
	}
	return oneOrZero[string](q, `
		INSERT INTO cancellations (conversation_id, idempotency_key, run_id) VALUES (?, ?, ?)
		ON CONFLICT (conversation_id, idempotency_key) DO UPDATE SET run_id = cancellations.run_id RETURNING run_id`, c.Conversation, c.Key, oldest)
}

// stop ends a queued run, or marks a running one for its owner.
func (q session) stop(open openRow) (run.Stopped, error) {
	if open.Owner.Valid {
		return run.Stopped{Run: open.Run, Node: open.Owner.String}, q.exec(`UPDATE open_runs SET cancelled = 1 WHERE run_id = ?`, open.Run)
	}
	ended, err := q.endInPlace(open.Run, protocol.Outcome{Reason: protocol.FinishCancelled})
	return run.Stopped{Run: open.Run, Ended: ended}, err
}

// endInPlace ends a run without its owner, from what is stored of it.
func (q session) endInPlace(id string, outcome protocol.Outcome) (*protocol.Run, error) {
	r, err := q.run(`WHERE id = ?`, id)
	if err == nil {
		r, err = q.withSteps(r)
	}
	if err != nil {
		return nil, err
	}
	now, err := q.now()
	if err != nil {
		return nil, err
	}
	if !r.StartedAt.IsZero() {
		outcome.Duration = now.time().Sub(r.StartedAt)
	}
	r = r.Ended(outcome, protocol.SeqFenced)
	r.EndedAt = now.time()
	return r, q.end(r)
}
