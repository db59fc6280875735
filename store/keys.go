package store

import (
	"context"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/protocol"
)

var keys = listing{
	table:   `api_keys`,
	columns: `id, hash, hint, name, tenant, open_id, role, creator, status, created_at, changed_at`,
	fields: map[string]string{
		catalog.ByName: `name`, catalog.ByStatus: `status`, catalog.ByCreation: `created_at`,
		"tenant_key": `tenant`, "open_id": `open_id`, "role": `role`,
	},
}

// ownerRevoked selects the schedules of a user who exists only as API keys, all of them revoked.
// Nobody could stop those, so they rest until that user has a key again.
const ownerRevoked = `
	EXISTS (SELECT 1 FROM api_keys WHERE api_keys.id = schedules.open_id AND api_keys.tenant = schedules.tenant) AND NOT EXISTS (
		SELECT 1 FROM api_keys WHERE api_keys.tenant = schedules.tenant AND api_keys.open_id = schedules.open_id AND status = 'active')`

type keyRow struct {
	userRow
	ID        string `db:"id"`
	Hash      string `db:"hash"`
	Hint      string `db:"hint"`
	Name      string `db:"name"`
	Role      string `db:"role"`
	Creator   string `db:"creator"`
	Status    string `db:"status"`
	CreatedAt micros `db:"created_at"`
	ChangedAt micros `db:"changed_at"`
}

func (r keyRow) key() (protocol.APIKey, error) {
	key := protocol.APIKey{
		ID: r.ID, Hash: r.Hash, Hint: r.Hint, Name: r.Name, User: protocol.User(r.userRow), Role: r.Role, Creator: r.Creator, CreatedAt: r.CreatedAt.time(),
	}
	if r.Status == protocol.KeyRevoked {
		key.RevokedAt = r.ChangedAt.time()
	}
	return key, nil
}

// AddKey stores a new API key, and returns it with its time.
func (s *Store) AddKey(ctx context.Context, k protocol.APIKey) (protocol.APIKey, error) {
	row, err := one[keyRow](s.write(ctx), `INSERT INTO api_keys (`+keys.columns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, {now}, {now}) RETURNING `+keys.columns,
		k.ID, k.Hash, k.Hint, k.Name, k.User.Tenant, k.User.OpenID, k.Role, k.Creator, protocol.KeyActive)
	if err != nil {
		return k, err
	}
	return row.key()
}

// Key returns an API key, or nil.
func (s *Store) Key(ctx context.Context, id string) (*protocol.APIKey, error) {
	row, err := one[keyRow](s.read(ctx), `SELECT `+keys.columns+` FROM api_keys WHERE id = ?`, id)
	if row == nil {
		return nil, err
	}
	key, err := row.key()
	return &key, err
}

// Keys returns a page of the API keys of all tenants.
func (s *Store) Keys(ctx context.Context, query catalog.Query) (catalog.Page[protocol.APIKey], error) {
	return listed(s.read(ctx), keys, keyRow.key, query, `TRUE`)
}

// ChangedKeys returns the API keys that were made or revoked since a time of the database's clock.
func (s *Store) ChangedKeys(ctx context.Context, since time.Time) ([]protocol.APIKey, error) {
	return allAs(s.read(ctx), keyRow.key, `SELECT `+keys.columns+` FROM api_keys WHERE changed_at >= ?`, since.UnixMicro())
}

// RevokeKey voids an API key for good.
func (s *Store) RevokeKey(ctx context.Context, id string) error {
	return s.write(ctx).revokeKeys(`id = ?`, id)
}

func (q session) revokeKeys(where string, args ...any) error {
	return q.exec(`UPDATE api_keys SET status = 'revoked', changed_at = {now} WHERE status = 'active' AND `+where, args...)
}
