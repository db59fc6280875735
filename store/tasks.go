package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"github.com/larkpal/larkpal/hub/task"
	"github.com/larkpal/larkpal/protocol"
)

var _ task.Store = (*Store)(nil)

var (
	errNoTask  = protocol.Errorf(protocol.CodeNotFound, "no such task")
	errNoBatch = protocol.Errorf(protocol.CodeNotFound, "no such batch")
)

// taskIsOpen selects the tasks that have not ended.
const taskIsOpen = `status IN ('queued', 'running')`

// selectTasks takes the most bytes of a result that are wanted.
const selectTasks = `
	SELECT task_key, id, digest, tenant, open_id, conversation_id, run_id, lane, group_name, group_limit, batch_id, schedule_id,
		timeout, status, stop, error, callback_url, callback_status, callback_attempts, callback_error,
		due_at, created_at, started_at, ended_at,
		coalesce(length(result), 0) AS result_size, CASE WHEN length(result) <= ? THEN result END AS result
	FROM tasks `

// wholeResult is more than any result has, and fits PostgreSQL's integer.
const wholeResult = 1 << 30

// slotRow is what decides when a task may start.
type slotRow struct {
	Key        string      `db:"task_key"`
	Status     task.Status `db:"status"`
	Lane       task.Lane   `db:"lane"`
	Group      string      `db:"group_name"`
	GroupLimit int         `db:"group_limit"`
}

type taskRow struct {
	slotRow
	userRow
	ID               string              `db:"id"`
	Digest           string              `db:"digest"`
	Conversation     string              `db:"conversation_id"`
	Run              string              `db:"run_id"`
	Batch            sql.NullString      `db:"batch_id"`
	Schedule         sql.NullString      `db:"schedule_id"`
	Timeout          int64               `db:"timeout"`
	Stop             task.Stop           `db:"stop"`
	Error            []byte              `db:"error"`
	CallbackURL      string              `db:"callback_url"`
	CallbackStatus   task.CallbackStatus `db:"callback_status"`
	CallbackAttempts int                 `db:"callback_attempts"`
	CallbackError    string              `db:"callback_error"`
	DueAt            *micros             `db:"due_at"`
	CreatedAt        micros              `db:"created_at"`
	StartedAt        *micros             `db:"started_at"`
	EndedAt          *micros             `db:"ended_at"`
	ResultSize       int                 `db:"result_size"`
	Result           []byte              `db:"result"`
}

func (r taskRow) task() (*task.Task, error) {
	t := &task.Task{
		ID: r.ID, Key: r.Key, Digest: r.Digest, User: protocol.User(r.userRow), Conversation: r.Conversation, Run: r.Run,
		Lane: r.Lane, Group: task.Group{Name: r.Group, Limit: r.GroupLimit}, Batch: r.Batch.String, Schedule: r.Schedule.String,
		Timeout: time.Duration(r.Timeout) * time.Microsecond, Stop: r.Stop,
		Outcome:  task.Outcome{Status: r.Status, Result: string(r.Result), ResultOmitted: len(r.Result) < r.ResultSize},
		Callback: task.Callback{URL: r.CallbackURL, Status: r.CallbackStatus, Attempts: r.CallbackAttempts, Error: r.CallbackError},
		DueAt:    timeOrZero(r.DueAt), CreatedAt: r.CreatedAt.time(), StartedAt: timeOrZero(r.StartedAt), EndedAt: timeOrZero(r.EndedAt),
	}
	if r.Error != nil {
		if err := json.Unmarshal(r.Error, &t.Error); err != nil {
			return nil, fmt.Errorf("read task %s: %w", r.ID, err)
		}
	}
	t.ResultOmitted = t.ResultOmitted || t.Status == task.Success && t.Error != nil // deleted with its conversation
	return t, nil
}

// tasks returns the tasks that a clause selects, with their results of up to maxResult bytes.
func (q session) tasks(maxResult int, clause string, args ...any) ([]*task.Task, error) {
	return allAs(q, taskRow.task, selectTasks+clause, append([]any{maxResult}, args...)...)
}

// task returns the one task that a clause selects, whole, or errNoTask.
func (q session) task(clause string, args ...any) (*task.Task, error) {
	tasks, err := q.tasks(wholeResult, clause, args...)
	if err != nil {
		return nil, err
	}
	if len(tasks) == 0 {
		return nil, errNoTask
	}
	return tasks[0], nil
}

// Task implements [task.Tasks].
func (s *Store) Task(ctx context.Context, id string) (*task.Task, error) {
	return s.read(ctx).task(`WHERE id = ?`, id)
}

// Batch implements [task.Tasks].
func (s *Store) Batch(ctx context.Context, id string) ([]*task.Task, error) {
	tasks, err := s.read(ctx).batch(id)
	if err == nil && len(tasks) == 0 {
		err = errNoBatch
	}
	return tasks, err
}

func (q session) batch(id string) ([]*task.Task, error) {
	return q.tasks(task.MaxListedResult, `WHERE batch_id = ? ORDER BY place`, id)
}

// TaskInput implements [task.Tasks].
func (s *Store) TaskInput(ctx context.Context, key string) (*task.Input, error) {
	data, err := one[[]byte](s.read(ctx), `SELECT input FROM task_inputs WHERE task_key = ?`, key)
	if data == nil {
		return nil, err
	}
	var in task.Input
	if err := json.Unmarshal(*data, &in); err != nil {
		return nil, fmt.Errorf("read a task's input: %w", err)
	}
	return &in, nil
}

// ExpiredTasks implements [task.Tasks].
func (s *Store) ExpiredTasks(ctx context.Context, retention time.Duration, limit int) ([]*task.Task, error) {
	q := s.read(ctx)
	now, err := q.now()
	if err != nil {
		return nil, err
	}
	before := now.time().Add(-retention).UnixMicro()
	return q.tasks(0, `
		WHERE ended_at < ? AND callback_at IS NULL AND NOT EXISTS (
			SELECT 1 FROM tasks AS other
			WHERE other.batch_id = tasks.batch_id AND (other.ended_at IS NULL OR other.ended_at >= ? OR other.callback_at IS NOT NULL))
		ORDER BY ended_at LIMIT ?`, before, before, limit)
}

// DeleteTask implements [task.Tasks].
func (s *Store) DeleteTask(ctx context.Context, key string) error {
	return s.write(ctx).exec(`DELETE FROM tasks WHERE task_key = ?`, key)
}
