package store

import (
	"context"
	"time"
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
	identity, err := one[string](s.write(ctx), `DELETE FROM sign_in_codes WHERE hash = ? AND expires_at > {now} RETURNING identity`, hash)
	if identity == nil {
		return "", err
	}
	return *identity, nil
}
