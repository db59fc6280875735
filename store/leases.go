package store

import (
	"context"
	"time"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// disowned is an owner that never has a lease.
const disowned = "nobody"

// lapsed selects from open_runs the runs that Expire ends. Its argument is the lease.
const lapsed = `owner IS NOT NULL AND since < {now} - ? AND owner NOT IN (SELECT node FROM leases WHERE expires_at > {now})`

// Renew implements [run.Leases].
func (s *Store) Renew(ctx context.Context, node string, lease time.Duration) ([]run.Held, error) {
	err := s.write(ctx).exec(`
		INSERT INTO leases (node, expires_at) VALUES (?, {now} + ?)
		ON CONFLICT (node) DO UPDATE SET expires_at = excluded.expires_at`, node, lease.Microseconds())
	if err != nil {
		return nil, err
	}
	return all[run.Held](s.read(ctx), `SELECT run_id AS run, cancelled = 1 AS cancelled FROM open_runs WHERE owner = ?`, node)
}

// Disown implements [run.Leases].
func (s *Store) Disown(ctx context.Context, node, id string) error {
	return s.write(ctx).exec(`UPDATE open_runs SET owner = ? WHERE run_id = ? AND owner = ?`, disowned, id, node)
}

// Expire implements [run.Leases]. After an error it still returns the runs that it has ended.
func (s *Store) Expire(ctx context.Context, lease time.Duration, outcome protocol.Outcome) ([]run.Owned, error) {
	candidates, err := all[openRow](s.read(ctx), selectOpen+`WHERE `+lapsed+` ORDER BY since`, lease.Microseconds())
	if err != nil || len(candidates) == 0 {
		return nil, err
	}
	var expired []run.Owned
	for _, candidate := range candidates {
		ended, err := transact(ctx, s, func(q session) (*protocol.Run, error) {
			if err := q.lockConversation(candidate.Conversation); err != nil {
				return nil, err
			}
			open, err := one[openRow](q, selectOpen+`WHERE run_id = ? AND `+lapsed+` {lock}`, candidate.Run, lease.Microseconds())
			switch {
			case open == nil:
				return nil, err
			case open.Cancelled == 1:
				return q.endInPlace(open.Run, protocol.Outcome{Reason: protocol.FinishCancelled})
			default:
				return q.endInPlace(open.Run, outcome)
			}
		})
		if err != nil {
			return expired, err
		}
		if ended != nil {
			expired = append(expired, run.Owned{User: protocol.User(candidate.userRow), Run: ended})
		}
	}
	return expired, s.write(ctx).exec(`DELETE FROM leases WHERE expires_at < {now}`)
}
