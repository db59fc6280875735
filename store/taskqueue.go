package store

import (
	"context"
	"errors"
	"time"

	"github.com/larkpal/larkpal/hub/task"
	"github.com/larkpal/larkpal/protocol"
)

// lockTaskLimits makes transactions that count against a limit take turns. No
// row that they count could be locked instead, since there may be none.
func (q session) lockTaskLimits() error {
	return q.exec(`INSERT INTO settings (name, value) VALUES ('task limits', '') ON CONFLICT (name) DO UPDATE SET value = ''`)
}

// AddTasks implements [task.Tasks].
func (s *Store) AddTasks(ctx context.Context, drafts []task.Draft, maxOpen int) ([]*task.Task, error) {
	inputs := make([]string, len(drafts))
	for i := range drafts {
		inputs[i] = toJSON(drafts[i].Input) // which may take too long for a transaction
	}
	stored := func(q session) ([]*task.Task, error) {
		if drafts[0].Batch != "" {
			return q.batch(drafts[0].Batch)
		}
		return q.tasks(wholeResult, `WHERE id = ?`, drafts[0].ID)
	}
	return transact(ctx, s, func(q session) ([]*task.Task, error) {
		if err := q.lockTaskLimits(); err != nil {
			return nil, err
		}
		if first, err := stored(q); err != nil || len(first) > 0 {
			return first, err
		}
		open, err := one[int](q, `SELECT count(*) FROM tasks WHERE `+taskIsOpen+` AND lane = ?`, task.Requested)
		if err != nil {
			return nil, err
		}
		if *open+len(drafts) > maxOpen {
			return nil, protocol.Errorf(protocol.CodeTooMany, "at most %d tasks can be queued or running, and %d are", maxOpen, *open)
		}
		for i := range drafts {
			if err := q.insertTask(&drafts[i].Task, i, inputs[i]); err != nil {
				return nil, err
			}
		}
		return stored(q)
	})
}

func (q session) insertTask(t *task.Task, place int, input string) error {
	key, err := one[string](q, `
		INSERT INTO tasks (task_key, id, digest, tenant, open_id, conversation_id, lane, group_name, group_limit, batch_id, place,
			schedule_id, timeout, status, callback_url, callback_status, due_at, created_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, {now}) ON CONFLICT (id) DO NOTHING RETURNING task_key`,
		t.Key, t.ID, t.Digest, t.User.Tenant, t.User.OpenID, t.Conversation, t.Lane, t.Group.Name, t.Group.Limit, orNull(t.Batch), place,
		orNull(t.Schedule), t.Timeout.Microseconds(), t.Status, t.Callback.URL, task.CallbackPending, microsOrNull(t.DueAt))
	switch {
	case err != nil:
		return err
	case key == nil:
		return protocol.Errorf(protocol.CodeConflict, "the taskId %q is in use", t.ID)
	case t.Status.Ended():
		return q.exec(`UPDATE tasks SET ended_at = created_at WHERE task_key = ?`, t.Key)
	default:
		return q.exec(`INSERT INTO task_inputs (task_key, input) VALUES (?, ?)`, t.Key, input)
	}
}

// StartTasks implements [task.Tasks].
func (s *Store) StartTasks(ctx context.Context, perLane int) ([]*task.Task, error) {
	if keys, err := s.read(ctx).startable(perLane); len(keys) == 0 { // so that an idle node writes nothing
		return nil, err
	}
	return transact(ctx, s, func(q session) (started []*task.Task, err error) {
		if err := q.lockTaskLimits(); err != nil {
			return nil, err
		}
		keys, err := q.startable(perLane)
		for _, key := range keys {
			if err := q.exec(`UPDATE tasks SET status = 'running', started_at = {now} WHERE task_key = ? AND status = 'queued'`, key); err != nil {
				return nil, err
			}
			running, err := q.tasks(0, `WHERE task_key = ? AND status = 'running'`, key) // unless it has just been cancelled
			if err != nil {
				return nil, err
			}
			started = append(started, running...)
		}
		return started, err
	})
}

// startable returns the keys of the queued tasks that there is room for.
func (q session) startable(perLane int) (keys []string, err error) {
	for _, lane := range []task.Lane{task.Requested, task.Scheduled} {
		// The head of the queue is enough, unless the groups there are at their limits.
		for head := 2 * perLane; ; head *= 4 {
			open, err := all[slotRow](q, `
				SELECT task_key, status, lane, group_name, group_limit FROM tasks WHERE `+taskIsOpen+` AND lane = ?
				ORDER BY status DESC, created_at, place LIMIT ?`, lane, head)
			if err != nil {
				return nil, err
			}
			if found, full := fillLane(open, perLane); full || len(open) < head {
				keys = append(keys, found...)
				break
			}
		}
	}
	return keys, nil
}

// fillLane picks among open tasks, of which the running ones come first.
func fillLane(open []slotRow, places int) (keys []string, full bool) {
	groups := map[string]int{}
	for _, t := range open {
		if t.Status == task.Queued {
			if places <= 0 || t.Group != "" && groups[t.Group] >= t.GroupLimit {
				continue
			}
			keys = append(keys, t.Key)
		}
		places--
		groups[t.Group]++
	}
	return keys, places <= 0
}

// AttachRun implements [task.Tasks].
func (s *Store) AttachRun(ctx context.Context, key string, r *protocol.Run) (*task.Task, error) {
	return transact(ctx, s, func(q session) (*task.Task, error) {
		err := errors.Join(
			q.exec(`
				UPDATE schedules SET conversation_id = (SELECT id FROM conversations WHERE id = ?)
				WHERE conversation_id IS NULL AND id = (SELECT schedule_id FROM tasks WHERE task_key = ? AND conversation_id = '')`, r.Conversation, key),
			q.exec(`UPDATE tasks SET conversation_id = ?, run_id = ? WHERE task_key = ?`, r.Conversation, r.ID, key),
			q.dropTaskInput(key),
		)
		if err != nil {
			return nil, err
		}
		return q.task(`WHERE task_key = ?`, key)
	})
}

func (q session) dropTaskInput(key string) error {
	return q.exec(`DELETE FROM task_inputs WHERE task_key = ?`, key)
}

// CancelTasks implements [task.Tasks].
func (s *Store) CancelTasks(ctx context.Context, keys []string) error {
	return s.atomically(ctx, func(q session) error { return q.cancelTasks(keys) })
}

func (q session) cancelTasks(keys []string) error {
	for _, key := range keys {
		if _, err := q.endTask(key, task.Queued, "", task.StopCancelled.Outcome()); err != nil {
			return err
		}
		if err := q.stopTask(key, task.StopCancelled); err != nil {
			return err
		}
	}
	return nil
}

// clearTasks leaves the tasks of a deleted conversation without their prompts and results.
// The open ones are ended, so that no node can still store a result that it has read.
func (q session) clearTasks(conversation string) error {
	open, err := q.tasks(0, `WHERE conversation_id = ? AND `+taskIsOpen+` {lock}`, conversation)
	if err != nil {
		return err
	}
	for _, t := range open {
		if _, err := q.endTask(t.Key, t.Status, t.Run, task.StopCancelled.Outcome()); err != nil {
			return err
		}
	}
	gone := protocol.Errorf(protocol.CodeNotFound, "the result was deleted with its session")
	return q.exec(`UPDATE tasks SET result = NULL, error = ? WHERE conversation_id = ? AND status = ?`, toJSON(gone), conversation, task.Success)
}

func (q session) stopTask(key string, why task.Stop) error {
	return q.exec(`UPDATE tasks SET stop = ? WHERE task_key = ? AND status = 'running' AND stop = ''`, why, key)
}

// NeglectedTasks implements [task.Tasks].
func (s *Store) NeglectedTasks(ctx context.Context, while time.Duration) ([]*task.Task, error) {
	overdue, err := all[string](s.read(ctx), `SELECT task_key FROM tasks WHERE status = 'running' AND stop = '' AND started_at + timeout < {now}`)
	for _, key := range overdue {
		err = errors.Join(err, s.write(ctx).stopTask(key, task.StopTimeout))
	}
	if err != nil {
		return nil, err
	}
	return s.read(ctx).tasks(0, `
		WHERE status = 'running' AND (stop <> '' OR run_id = '' AND started_at < {now} - ?
			OR run_id <> '' AND NOT EXISTS (SELECT 1 FROM open_runs WHERE open_runs.run_id = tasks.run_id))`, while.Microseconds())
}

// EndTask implements [task.Tasks].
func (s *Store) EndTask(ctx context.Context, t *task.Task, outcome task.Outcome) (bool, error) {
	return transact(ctx, s, func(q session) (bool, error) { return q.endTask(t.Key, task.Running, t.Run, outcome) })
}

// endTask ends a task if it has the given status and run.
func (q session) endTask(key string, from task.Status, run string, outcome task.Outcome) (bool, error) {
	ended, err := one[string](q, `
		UPDATE tasks SET status = ?, result = ?, error = ?, ended_at = {now}, callback_at = CASE WHEN callback_url <> '' THEN {now} END
		WHERE task_key = ? AND status = ? AND run_id = ? RETURNING task_key`,
		outcome.Status, []byte(outcome.Result), toJSON(outcome.Error), key, from, run)
	if ended == nil {
		return false, err
	}
	return true, q.dropTaskInput(key)
}
