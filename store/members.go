package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"time"
)

// Installation returns a random name that this database keeps for good.
func (s *Store) Installation(ctx context.Context) (string, error) {
	return oneOrZero[string](s.write(ctx), `
		INSERT INTO settings (name, value) VALUES ('installation', ?)
		ON CONFLICT (name) DO UPDATE SET value = settings.value RETURNING value`, rand.Text())
}

// Terms are what the nodes of one database must have in common, by name.
type Terms map[string]string

// Join records for a while that a node uses this database, on these terms.
func (s *Store) Join(ctx context.Context, node string, terms Terms, life time.Duration) error {
	return s.upkeep.write(ctx).exec(`
		INSERT INTO members (node, terms, expires_at) VALUES (?, ?, {now} + ?)
		ON CONFLICT (node) DO UPDATE SET expires_at = excluded.expires_at`, node, toJSON(terms), life.Microseconds())
}

// Leave undoes Join, gives up the node's lease, and clears away what dead nodes have left.
func (s *Store) Leave(ctx context.Context, node string) error {
	q := s.write(ctx)
	if err := q.exec(`DELETE FROM leases WHERE node = ? OR expires_at <= {now}`, node); err != nil {
		return err
	}
	return q.exec(`DELETE FROM members WHERE node = ? OR expires_at <= {now}`, node)
}

// Members returns the terms of each node that has joined.
func (s *Store) Members(ctx context.Context) ([]Terms, error) {
	rows, err := all[string](s.read(ctx), `SELECT terms FROM members WHERE expires_at > {now}`)
	members := make([]Terms, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		err = json.Unmarshal([]byte(rows[i]), &members[i])
	}
	return members, err
}
