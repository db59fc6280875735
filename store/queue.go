package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const selectOpen = `SELECT run_id, conversation_id, tenant, open_id, owner, cancelled FROM open_runs `

type openRow struct {
	userRow
	Run          string         `db:"run_id"`
	Conversation string         `db:"conversation_id"`
	Owner        sql.NullString `db:"owner"`
	Cancelled    int            `db:"cancelled"`
}

// outcome is how the run ends in place of the given way. A cancel that was acknowledged holds.
func (r *openRow) outcome(given protocol.Outcome) protocol.Outcome {
	if r.Cancelled == 1 {
		given = protocol.Outcome{Reason: protocol.FinishCancelled, Usage: given.Usage, Duration: given.Duration}
	}
	return given
}

// line returns a conversation's open runs in order. Only the first can be running.
func (q session) line(conversation string) ([]openRow, error) {
	return all[openRow](q, selectOpen+`WHERE conversation_id = ? ORDER BY turn`, conversation)
}

// lockLine is line for the hub's own work, after locking the conversation.
func (q session) lockLine(conversation string) ([]openRow, error) {
	if err := q.lockConversation(conversation); err != nil {
		return nil, err
	}
	return q.line(conversation)
}

// lockOwned is lockLine for a run's owner. The run is first in the line.
func (q session) lockOwned(node string, r *protocol.Run) ([]openRow, error) {
	line, err := q.lockLine(r.Conversation)
	if err == nil && (len(line) == 0 || line[0].Run != r.ID || line[0].Owner.String != node) {
		err = run.ErrFenced
	}
	return line, err
}

// Enqueue implements [run.Queue].
func (s *Store) Enqueue(ctx context.Context, sub run.Submission, by *run.Claimant) (*run.Receipt, error) {
	return transact(ctx, s, func(q session) (*run.Receipt, error) {
		var conversation *conversationRow
		var line []openRow
		var err error
		if sub.Conversation != "" {
			if conversation, err = q.conversation(sub.User, sub.Conversation, "{lock}"); err != nil {
				return nil, err
			}
			if (conversation.Unlisted == 1) != sub.Unlisted {
				return nil, errNoConversation
			}
			if line, err = q.line(sub.Conversation); err != nil {
				return nil, err
			}
		}
		if sub.Key != "" {
			first, err := q.runWithKey(sub.User, sub.Key)
			if !errors.Is(err, errNoRun) {
				return &run.Receipt{Run: first, Repeated: true}, err
			}
		}
		receipt := &run.Receipt{Created: conversation == nil}
		if line, receipt.Interrupted, err = q.makeRoom(sub, line); err != nil {
			return nil, err
		}
		if receipt.Created {
			first := conversationRow{Title: sub.Title, Agent: sub.Prompt.Options.Agent}
			if sub.Unlisted {
				first.Unlisted = 1
			}
			if conversation, err = q.insertConversation(sub.User, first, ""); err != nil {
				return nil, err
			}
		}
		if len(line) > 0 {
			by = nil
		}
		if receipt.Run, err = q.insertRun(sub, conversation, by); err != nil {
			return nil, err
		}
		if sub.Prompt.Options.Workflow != "" {
			if err := q.insertExecution(receipt.Run); err != nil {
				return nil, err
			}
		}
		for i, file := range sub.Files {
			if err := q.insertBlob(conversation.ID, run.AttachmentBlob(receipt.Run.ID, i), 0, file.Data); err != nil {
				return nil, err
			}
		}
		receipt.Conversation = conversation.conversation()
		receipt.Conversation.ActiveRun = append(line, openRow{Run: receipt.Run.ID})[0].Run
		return receipt, nil
	})
}

// RunWithKey implements [run.Queue].
func (s *Store) RunWithKey(ctx context.Context, user protocol.User, key string) (*protocol.Run, error) {
	return s.read(ctx).runWithKey(user, key)
}

func (q session) runWithKey(user protocol.User, key string) (*protocol.Run, error) {
	return q.run(`WHERE tenant = ? AND open_id = ? AND idempotency_key = ?`, user.Tenant, user.OpenID, key)
}

// makeRoom applies the submission's OnBusy and the limits, and returns what is left of the line.
func (q session) makeRoom(sub run.Submission, line []openRow) (left []openRow, interrupted []run.Stopped, err error) {
	queued := 0
	for _, open := range line {
		switch sub.OnBusy {
		case run.BusyReject:
			return nil, nil, protocol.Errorf(protocol.CodeConflict, "the conversation is busy with another prompt")
		case run.BusyInterrupt:
			stopped, err := q.stop(open)
			if err != nil {
				return nil, nil, err
			}
			if interrupted = append(interrupted, stopped); stopped.Ended != nil {
				continue
			}
		default:
		}
		if left = append(left, open); !open.Owner.Valid {
			queued++
		}
	}
	if queued >= run.MaxQueued {
		return nil, nil, protocol.Errorf(protocol.CodeTooMany, "%d prompts are already waiting in this conversation", run.MaxQueued)
	}
	open, err := one[int](q, `SELECT count(*) FROM open_runs WHERE tenant = ? AND open_id = ?`, sub.User.Tenant, sub.User.OpenID)
	if err == nil && *open >= run.MaxOpenRuns {
		err = protocol.Errorf(protocol.CodeTooMany, "a user can have at most %d prompts that are not yet answered", run.MaxOpenRuns)
	}
	return left, interrupted, err
}

// insertRun adds the conversation's next turn, and updates c to match. With a claimant it is running.
func (q session) insertRun(sub run.Submission, c *conversationRow, by *run.Claimant) (*protocol.Run, error) {
	was := *c
	c.Title, c.Agent, c.Turns = cmp.Or(c.Title, sub.Title), sub.Prompt.Options.Agent, c.Turns+1
	if err := q.retally(sub.User, &was, c); err != nil {
		return nil, err
	}
	now, err := one[micros](q, `UPDATE conversations SET title = ?, agent_id = ?, turns = ?, updated_at = {now} WHERE id = ? RETURNING updated_at`,
		c.Title, c.Agent, c.Turns, c.ID)
	if err != nil {
		return nil, err
	}
	c.UpdatedAt = *now
	r := &protocol.Run{ID: protocol.NewID(protocol.RunPrefix), Conversation: c.ID, Turn: c.Turns, Status: protocol.StatusQueued, Prompt: sub.Prompt, CreatedAt: now.time()}
	var owner sql.NullString
	var startedAt *micros
	if by != nil {
		owner, startedAt = orNull(by.Node), now
		start(r, *by, *now)
	}
	err = q.exec(`
		INSERT INTO runs (id, conversation_id, turn, tenant, open_id, status, seq, idempotency_key, created_at, started_at, changed_at, prompt, answer)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		r.ID, c.ID, r.Turn, sub.User.Tenant, sub.User.OpenID, r.Status, r.Seq, orNull(sub.Key), *now, startedAt, *now, toJSON(r.Prompt), toJSON(r.Answer))
	if err != nil {
		return nil, err
	}
	return r, q.exec(`
		INSERT INTO open_runs (run_id, conversation_id, turn, tenant, open_id, owner, cancelled, since, channel, agent_id, workflow_id)
		VALUES (?, ?, ?, ?, ?, ?, 0, ?, ?, ?, ?)`,
		r.ID, c.ID, r.Turn, sub.User.Tenant, sub.User.OpenID, owner, *now, r.Prompt.Channel, c.Agent, r.Prompt.Options.Workflow)
}

func start(r *protocol.Run, by run.Claimant, now micros) {
	r.Status, r.Seq, r.StartedAt, r.Answer.Model = protocol.StatusRunning, 1, now.time(), cmp.Or(r.Prompt.Options.Model, by.Model)
}

// Claim implements [run.Queue].
func (s *Store) Claim(ctx context.Context, conversation string, by run.Claimant) (*run.Owned, error) {
	return transact(ctx, s, func(q session) (*run.Owned, error) {
		line, err := q.lockLine(conversation)
		if err != nil || len(line) == 0 || line[0].Owner.Valid {
			return nil, err
		}
		r, err := q.run(`WHERE id = ?`, line[0].Run)
		if err != nil {
			return nil, err
		}
		now, err := one[micros](q, `UPDATE open_runs SET owner = ?, since = {now} WHERE run_id = ? RETURNING since`, by.Node, r.ID)
		if err != nil {
			return nil, err
		}
		if r.Status == protocol.StatusRunning {
			r, err = q.takeOver(r)
			return &run.Owned{User: protocol.User(line[0].userRow), Run: r}, err
		}
		start(r, by, *now)
		return &run.Owned{User: protocol.User(line[0].userRow), Run: r},
			q.exec(`UPDATE runs SET status = ?, seq = ?, started_at = ?, changed_at = ?, answer = ? WHERE id = ?`, r.Status, r.Seq, *now, *now, toJSON(r.Answer), r.ID)
	})
}

// Unclaimed implements [run.Queue].
func (s *Store) Unclaimed(ctx context.Context, limit int) ([]string, error) {
	return all[string](s.read(ctx), `
		SELECT conversation_id FROM open_runs AS queued
		WHERE owner IS NULL AND NOT EXISTS (SELECT 1 FROM open_runs WHERE conversation_id = queued.conversation_id AND turn < queued.turn)
		ORDER BY since LIMIT ?`, limit)
}

func (q session) end(r *protocol.Run) error {
	if err := q.exec(`DELETE FROM open_runs WHERE run_id = ?`, r.ID); err != nil {
		return err
	}
	return q.exec(`UPDATE runs SET status = ?, seq = ?, answer = ?, changed_at = {now} WHERE id = ?`, r.Status, r.Seq, toJSON(r.Answer), r.ID)
}

// Finish implements [run.Queue].
func (s *Store) Finish(ctx context.Context, node string, r *protocol.Run) (run.Finished, error) {
	return transact(ctx, s, func(q session) (run.Finished, error) {
		line, err := q.lockOwned(node, r)
		if err != nil {
			return run.Finished{}, err
		}
		stored := *r
		stored.Answer.Outcome = line[0].outcome(r.Answer.Outcome)
		stored.Status = stored.Answer.Outcome.Status()
		return run.Finished{Run: &stored, Queued: len(line) > 1}, q.end(&stored)
	})
}
