package store

import (
	"context"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// SaveSignIn keeps an identity under the hash of a sign-in code, for a while.
func (s *Store) SaveSignIn(ctx context.Context, hash, identity string, life time.Duration) error {
	q := s.write(ctx)
	if err := q.exec(`DELETE FROM sign_in_codes WHERE expires_at <= {now}`); err != nil {
		return err
	}
	return q.exec(`INSERT INTO sign_in_codes (hash, identity, expires_at) VALUES (?, ?, {now} + ?)`, hash, identity, life.Microseconds())
}

// TakeSignIn returns and removes what SaveSignIn kept. It returns "" if that is used or expired.
func (s *Store) TakeSignIn(ctx context.Context, hash string) (string, error) {
	return oneOrZero[string](s.write(ctx), `DELETE FROM sign_in_codes WHERE hash = ? AND expires_at > {now} RETURNING identity`, hash)
}

// Revoke voids the tokens that a user was issued up to a time, and the user's API keys.
func (s *Store) Revoke(ctx context.Context, user protocol.User, through time.Time) error {
	q := s.write(ctx)
	if err := q.revokeKeys(`tenant = ? AND open_id = ?`, user.Tenant, user.OpenID); err != nil {
		return err
	}
	return q.exec(`
		INSERT INTO revocations (tenant, open_id, through, changed_at) VALUES (?, ?, ?, {now})
		ON CONFLICT (tenant, open_id) DO UPDATE SET through = excluded.through, changed_at = excluded.changed_at
		WHERE revocations.through < excluded.through`, user.Tenant, user.OpenID, through.UnixMicro())
}

// Revocations returns what Revoke has stored since a time of the database's clock.
func (s *Store) Revocations(ctx context.Context, since time.Time) (map[protocol.User]time.Time, error) {
	rows, err := all[struct {
		userRow
		Through micros `db:"through"`
	}](s.read(ctx), `SELECT tenant, open_id, through FROM revocations WHERE changed_at >= ?`, since.UnixMicro())
	revoked := make(map[protocol.User]time.Time, len(rows))
	for _, row := range rows {
		revoked[protocol.User(row.userRow)] = row.Through.time()
	}
	return revoked, err
}
