package store

import (
	"context"
	"strings"
	"time"

	"github.com/larkpal/larkpal/hub/task"
)

// ClaimCallback implements [task.Outbox].
func (s *Store) ClaimCallback(ctx context.Context, lease time.Duration) (*task.Task, error) {
	for {
		key, err := one[string](s.read(ctx), `SELECT task_key FROM tasks WHERE callback_at <= (SELECT {now}) ORDER BY callback_at LIMIT 1`)
		if key == nil {
			return nil, err
		}
		claimed, err := transact(ctx, s, func(q session) (*task.Task, error) {
			won, err := one[string](q, `
				UPDATE tasks SET callback_at = {now} + ?, callback_attempts = callback_attempts + 1
				WHERE task_key = ? AND callback_at <= {now} RETURNING task_key`, lease.Microseconds(), *key)
			if won == nil {
				return nil, err
			}
			return q.task(`WHERE task_key = ?`, *key)
		})
		if claimed != nil || err != nil {
			return claimed, err
		}
	}
}

// RecordCallback implements [task.Outbox].
func (s *Store) RecordCallback(ctx context.Context, key string, c task.Callback, retryIn time.Duration) error {
	return s.write(ctx).exec(`
		UPDATE tasks SET callback_status = ?, callback_error = ?, callback_at = CASE WHEN ? THEN {now} + ? END
		WHERE task_key = ? AND callback_attempts = ?`,
		c.Status, strings.ToValidUTF8(c.Error, "?"), c.Status == task.CallbackPending, retryIn.Microseconds(), key, c.Attempts)
}
