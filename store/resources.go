package store

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/larkpal/larkpal/hub/catalog"
)

var _ catalog.Store = (*Store)(nil)

var resources = listing{
	table:   `resources`,
	columns: `id, tenant, kind, parent_id, status, revision, created_at, updated_at, spec, state, sealed`,
	fields: map[string]string{
		catalog.ByName: `name`, catalog.ByDisplayName: `display_name`, catalog.ByType: `type`, catalog.ByStatus: `status`,
		catalog.ByCreation: `created_at`, catalog.ByUpdate: `updated_at`,
		catalog.ByUse:  `id IN (SELECT user_id FROM resource_uses WHERE used_id = ?)`,
		catalog.ByUser: `id IN (SELECT used_id FROM resource_uses WHERE user_id = ?)`,
	},
}

type resourceRow struct {
	ID        string         `db:"id"`
	Tenant    string         `db:"tenant"`
	Kind      string         `db:"kind"`
	Parent    sql.NullString `db:"parent_id"`
	Status    string         `db:"status"`
	Revision  int64          `db:"revision"`
	CreatedAt micros         `db:"created_at"`
	UpdatedAt micros         `db:"updated_at"`
	Spec      []byte         `db:"spec"`
	State     []byte         `db:"state"`
	Sealed    []byte         `db:"sealed"`
}

func (r resourceRow) record() (*catalog.Record, error) {
	return &catalog.Record{
		Header: catalog.Header{ID: r.ID, Tenant: r.Tenant, Parent: r.Parent.String, Status: r.Status, CreatedAt: r.CreatedAt.time(), UpdatedAt: r.UpdatedAt.time()},
		Kind:   r.Kind, Revision: r.Revision, Spec: r.Spec, State: r.State, Sealed: r.Sealed,
	}, nil
}

// Resource implements [catalog.Store].
func (s *Store) Resource(ctx context.Context, tenant, kind, id string) (*catalog.Record, error) {
	record, err := s.recent.get(id, func() (*catalog.Record, error) {
		row := resourceRow{ID: id}
		found, err := s.lookUp(ctx, `SELECT tenant, kind, parent_id, status, revision, created_at, updated_at, spec, state, sealed FROM resources WHERE id = ?`, []any{id},
			&row.Tenant, &row.Kind, &row.Parent, &row.Status, &row.Revision, (*int64)(&row.CreatedAt), (*int64)(&row.UpdatedAt), &row.Spec, &row.State, &row.Sealed)
		if !found {
			return nil, err
		}
		return row.record()
	})
	if record == nil || record.Tenant != tenant || record.Kind != kind {
		return nil, err
	}
	return record, nil
}

// Resources implements [catalog.Store].
func (s *Store) Resources(ctx context.Context, tenant, kind, parent string, query catalog.Query) (catalog.Page[*catalog.Record], error) {
	where, args := `tenant = ? AND kind = ?`, []any{tenant, kind}
	if parent != "" {
		where, args = where+` AND parent_id = ?`, append(args, parent)
	}
	return listed(s.read(ctx), resources, resourceRow.record, query, where, args...)
}

// SaveResource implements [catalog.Store].
func (s *Store) SaveResource(ctx context.Context, r *catalog.Record, index catalog.Index) error {
	if r.Revision > 0 {
		defer s.recent.outwait()
	}
	saved, err := transact(ctx, s, func(q session) (*resourceRow, error) {
		if err := q.checkResource(r, index); err != nil {
			return nil, err
		}
		saved, err := q.writeResource(r, index)
		if err != nil {
			return nil, err
		}
		if saved == nil {
			return nil, catalog.ErrStale
		}
		return saved, q.setUses(r.ID, index.Uses)
	})
	if err == nil {
		r.Revision, r.CreatedAt, r.UpdatedAt = saved.Revision, saved.CreatedAt.time(), saved.UpdatedAt.time()
	}
	return err
}

// checkResource locks what a resource depends on, so that none of it is deleted meanwhile.
// Of two writers that both find a name free, the second collides and comes here again.
func (q session) checkResource(r *catalog.Record, index catalog.Index) error {
	if r.Parent != "" {
		if parent, err := one[string](q, `SELECT id FROM resources WHERE id = ? AND tenant = ? {lock}`, r.Parent, r.Tenant); parent == nil {
			return cmp.Or[error](err, catalog.ErrNoParent)
		}
	}
	for _, use := range index.Uses {
		if used, err := one[string](q, `SELECT id FROM resources WHERE id = ? AND tenant = ? AND kind = ? {lock}`, use.ID, r.Tenant, use.Kind.Name); used == nil {
			return cmp.Or[error](err, catalog.UnmetUse{Use: use})
		}
	}
	namesake, err := one[string](q, `SELECT id FROM resources WHERE tenant = ? AND kind = ? AND name = ? AND COALESCE(parent_id, '') = ? AND id <> ?`,
		r.Tenant, r.Kind, index.Name, r.Parent, r.ID)
	if namesake != nil {
		return catalog.ErrNameTaken
	}
	return err
}

func (q session) writeResource(r *catalog.Record, index catalog.Index) (*resourceRow, error) {
	const returning = ` RETURNING revision, created_at, updated_at`
	args := []any{index.Name, index.DisplayName, index.Type, r.Status, string(r.Spec), string(r.State), r.Sealed, r.ID}
	if r.Revision > 0 {
		return one[resourceRow](q, `
			UPDATE resources SET name = ?, display_name = ?, type = ?, status = ?, spec = ?, state = ?, sealed = ?, revision = revision + 1, updated_at = {now}
			WHERE id = ? AND revision = ?`+returning, append(args, r.Revision)...)
	}
	now, err := q.now()
	if err != nil {
		return nil, err
	}
	return one[resourceRow](q, `
		INSERT INTO resources (name, display_name, type, status, spec, state, sealed, id, tenant, kind, parent_id, revision, created_at, updated_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1, ?, ?)`+returning, append(args, r.Tenant, r.Kind, orNull(r.Parent), now, now)...)
}

func (q session) setUses(user string, uses []catalog.Use) error {
	err := q.exec(`DELETE FROM resource_uses WHERE user_id = ?`, user)
	for _, use := range uses {
		if err == nil {
			err = q.exec(`INSERT INTO resource_uses (user_id, used_id) VALUES (?, ?) ON CONFLICT DO NOTHING`, user, use.ID)
		}
	}
	return err
}

// DeleteResource implements [catalog.Store].
func (s *Store) DeleteResource(ctx context.Context, id string, maxUsers int) ([]catalog.User, error) {
	const family = `SELECT id FROM resources WHERE id = ? OR parent_id = ?`
	defer s.recent.outwait()
	return transact(ctx, s, func(q session) ([]catalog.User, error) {
		if _, err := all[string](q, family+` {lock}`, id, id); err != nil {
			return nil, err
		}
		// A child that uses something is named by its parent, which is what an admin knows.
		users, err := all[catalog.User](q, `
			SELECT id, name FROM resources WHERE id <> ? AND id IN (
				SELECT COALESCE(parent_id, id) FROM resources JOIN resource_uses ON user_id = id WHERE used_id IN (`+family+`))
			ORDER BY created_at LIMIT ?`, id, id, id, maxUsers)
		if len(users) > 0 || err != nil {
			return users, err
		}
		return nil, q.exec(`DELETE FROM resources WHERE id = ?`, id)
	})
}
