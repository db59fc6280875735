package store

import (
	"context"
	"time"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// expireBatch is how many runs one transaction ends. Nodes that expire together take different ones.
const expireBatch = 100

// disowned is an owner that never has a lease.
const disowned = "nobody"

// lapsed selects from open_runs the runs that Expire ends. Its argument is the lease.
const lapsed = `owner IS NOT NULL AND since < (SELECT {now}) - ? AND owner NOT IN (SELECT node FROM leases WHERE expires_at > {now})`

// Renew implements [run.Leases].
func (s *Store) Renew(ctx context.Context, node string, lease time.Duration) ([]run.Held, error) {
	err := s.upkeep.write(ctx).exec(`
		INSERT INTO leases (node, expires_at) VALUES (?, {now} + ?)
		ON CONFLICT (node) DO UPDATE SET expires_at = excluded.expires_at`, node, lease.Microseconds())
	if err != nil {
		return nil, err
	}
	return all[run.Held](s.upkeep.read(ctx), `SELECT run_id AS run, cancelled = 1 AS cancelled FROM open_runs WHERE owner = ?`, node)
}

// Disown implements [run.Leases].
func (s *Store) Disown(ctx context.Context, node, id string) error {
	return s.write(ctx).exec(`UPDATE open_runs SET owner = ? WHERE run_id = ? AND owner = ?`, disowned, id, node)
}

// Expire implements [run.Leases].
func (s *Store) Expire(ctx context.Context, lease time.Duration, outcome protocol.Outcome) ([]run.Expired, error) {
	// Looking first keeps the usual case from being a write.
	if some, err := one[openRow](s.upkeep.read(ctx), selectOpen+`WHERE `+lapsed+` LIMIT 1`, lease.Microseconds()); some == nil {
		return nil, err
	}
	return transact(ctx, s.upkeep, func(q session) (expired []run.Expired, err error) {
		conversations, err := all[string](q, `
			SELECT id FROM conversations WHERE id IN (SELECT conversation_id FROM open_runs WHERE `+lapsed+`) LIMIT ? {try lock}`,
			lease.Microseconds(), expireBatch)
		if err != nil {
			return nil, err
		}
		for _, conversation := range conversations {
			open, err := one[openRow](q, selectOpen+`WHERE conversation_id = ? AND `+lapsed+` {lock}`, conversation, lease.Microseconds())
			if err != nil {
				return nil, err
			}
			if open == nil {
				continue
			}
			if goesOn, err := q.outlives(open); err != nil {
				return nil, err
			} else if goesOn {
				continue
			}
			ended, err := q.endInPlace(open.Run, open.outcome(outcome))
			if err != nil {
				return nil, err
			}
			expired = append(expired, run.Expired{Owned: run.Owned{User: protocol.User(open.userRow), Run: ended}, Node: open.Owner.String})
		}
		return expired, nil
	})
}
