package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/task"
	"github.com/larkpal/larkpal/protocol"
)

var errNoSchedule = protocol.Errorf(protocol.CodeNotFound, "no such scheduled task")

type scheduleRow struct {
	userRow
	ID           string         `db:"id"`
	Conversation sql.NullString `db:"conversation_id"`
	Plan         []byte         `db:"plan"`
	NextAt       *micros        `db:"next_at"`
	CreatedAt    micros         `db:"created_at"`
	UpdatedAt    micros         `db:"updated_at"`
}

func (q session) schedules(clause string, args ...any) ([]*task.Schedule, error) {
	rows, err := all[scheduleRow](q, `SELECT id, tenant, open_id, conversation_id, plan, next_at, created_at, updated_at FROM schedules `+clause, args...)
	schedules := make([]*task.Schedule, len(rows))
	for i, r := range rows {
		schedules[i] = &task.Schedule{
			ID: r.ID, User: protocol.User(r.userRow), Plan: task.Plan{Conversation: r.Conversation.String},
			NextAt: timeOrZero(r.NextAt), CreatedAt: r.CreatedAt.time(), UpdatedAt: r.UpdatedAt.time(),
		}
		if err := json.Unmarshal(r.Plan, &schedules[i].Plan); err != nil {
			return nil, fmt.Errorf("read schedule %s: %w", r.ID, err)
		}
	}
	return schedules, err
}

// schedule finds one of a user's schedules. suffix ends the query.
func (q session) schedule(user protocol.User, id, suffix string) (*task.Schedule, error) {
	if !run.IsName(id) { // PostgreSQL would take it for a fault
		return nil, errNoSchedule
	}
	found, err := q.schedules(`WHERE id = ? AND tenant = ? AND open_id = ? `+suffix, id, user.Tenant, user.OpenID)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, errNoSchedule
	}
	return found[0], nil
}

// Schedule implements [task.Schedules].
func (s *Store) Schedule(ctx context.Context, user protocol.User, id string) (*task.Schedule, error) {
	return s.read(ctx).schedule(user, id, "")
}

// Schedules implements [task.Schedules].
func (s *Store) Schedules(ctx context.Context, user protocol.User) ([]*task.Schedule, error) {
	return s.read(ctx).schedules(`WHERE tenant = ? AND open_id = ? ORDER BY created_at, id`, user.Tenant, user.OpenID)
}

// DueSchedules implements [task.Schedules].
func (s *Store) DueSchedules(ctx context.Context, limit int) ([]*task.Schedule, error) {
	return s.read(ctx).schedules(`WHERE next_at <= (SELECT {now}) AND NOT (`+ownerRevoked+`) ORDER BY next_at LIMIT ?`, limit)
}

// AddSchedule implements [task.Schedules].
func (s *Store) AddSchedule(ctx context.Context, added *task.Schedule, limit int) error {
	return s.atomically(ctx, func(q session) error {
		if err := q.lockTaskLimits(); err != nil {
			return err
		}
		count, err := one[int](q, `SELECT count(*) FROM schedules WHERE tenant = ? AND open_id = ?`, added.User.Tenant, added.User.OpenID)
		if err != nil {
			return err
		}
		if *count >= limit {
			return protocol.Errorf(protocol.CodeTooMany, "a user can have at most %d scheduled tasks", limit)
		}
		return q.saveSchedule(added)
	})
}

func (q session) saveSchedule(s *task.Schedule) error {
	return q.exec(`
		INSERT INTO schedules (id, tenant, open_id, conversation_id, plan, next_at, created_at, updated_at)
		VALUES (?, ?, ?, (SELECT id FROM conversations WHERE id = ?), ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET
			conversation_id = excluded.conversation_id, plan = excluded.plan, next_at = excluded.next_at, updated_at = excluded.updated_at`,
		s.ID, s.User.Tenant, s.User.OpenID, s.Conversation, toJSON(s.Plan), microsOrNull(s.NextAt), s.CreatedAt.UnixMicro(), s.UpdatedAt.UnixMicro())
}

// lockSchedule returns one of a user's schedules and the keys of its open tasks.
func (q session) lockSchedule(user protocol.User, id string) (*task.Schedule, []string, error) {
	schedule, err := q.schedule(user, id, "{lock}")
	if err != nil {
		return nil, nil, err
	}
	open, err := all[string](q, `SELECT task_key FROM tasks WHERE `+taskIsOpen+` AND schedule_id = ?`, id)
	return schedule, open, err
}

// ChangeSchedule implements [task.Schedules].
func (s *Store) ChangeSchedule(ctx context.Context, user protocol.User, id string, change task.Change) (*task.Schedule, error) {
	return transact(ctx, s, func(q session) (*task.Schedule, error) {
		schedule, open, err := q.lockSchedule(user, id)
		if err != nil {
			return nil, err
		}
		now, err := q.now()
		if err != nil {
			return nil, err
		}
		firing, err := change(schedule, now.time(), len(open) > 0)
		if err == nil && firing != nil {
			err = q.insertTask(&firing.Task, 0, toJSON(firing.Input))
		}
		if err != nil {
			return nil, err
		}
		return schedule, q.saveSchedule(schedule)
	})
}

// DeleteSchedule implements [task.Schedules].
func (s *Store) DeleteSchedule(ctx context.Context, user protocol.User, id string) error {
	return s.atomically(ctx, func(q session) error {
		_, open, err := q.lockSchedule(user, id)
		if err != nil {
			return err
		}
		if err := q.cancelTasks(open); err != nil {
			return err
		}
		return q.exec(`DELETE FROM schedules WHERE id = ?`, id)
	})
}

// Firings implements [task.Schedules].
func (s *Store) Firings(ctx context.Context, schedule, before string, limit int) ([]*task.Task, error) {
	return s.read(ctx).tasks(task.MaxListedResult, `
		WHERE schedule_id = ? AND (? = '' OR created_at < (SELECT created_at FROM tasks WHERE id = ? AND schedule_id = ?))
		ORDER BY created_at DESC LIMIT ?`, schedule, before, before, schedule, limit)
}
