package store

import (
	"context"

	"github.com/larkpal/larkpal/protocol"
)

// Credentials returns a user's encrypted credentials by name.
func (s *Store) Credentials(ctx context.Context, user protocol.User) (map[string][]byte, error) {
	rows, err := all[struct {
		Name   string `db:"name"`
		Sealed []byte `db:"sealed"`
	}](s.read(ctx), `SELECT name, sealed FROM user_credentials WHERE tenant = ? AND open_id = ?`, user.Tenant, user.OpenID)
	sealed := make(map[string][]byte, len(rows))
	for _, row := range rows {
		sealed[row.Name] = row.Sealed
	}
	return sealed, err
}

// SaveCredential adds or replaces a credential. It reports false if the user has
// limit others; on PostgreSQL, calls at the same moment do not count each other's.
func (s *Store) SaveCredential(ctx context.Context, user protocol.User, name string, sealed []byte, limit int) (bool, error) {
	saved, err := one[string](s.write(ctx), `
		INSERT INTO user_credentials (tenant, open_id, name, sealed) SELECT ?, ?, ?, ?
		WHERE (SELECT COUNT(*) FROM user_credentials WHERE tenant = ? AND open_id = ? AND name <> ?) < ?
		ON CONFLICT (tenant, open_id, name) DO UPDATE SET sealed = excluded.sealed RETURNING name`,
		user.Tenant, user.OpenID, name, sealed, user.Tenant, user.OpenID, name, limit)
	return saved != nil, err
}

// DeleteCredential reports whether there was one to delete.
func (s *Store) DeleteCredential(ctx context.Context, user protocol.User, name string) (bool, error) {
	deleted, err := one[string](s.write(ctx), `
		DELETE FROM user_credentials WHERE tenant = ? AND open_id = ? AND name = ? RETURNING name`, user.Tenant, user.OpenID, name)
	return deleted != nil, err
}
