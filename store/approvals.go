package store

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/larkpal/larkpal/protocol"
)

// AddApproval implements [run.Approvals].
func (s *Store) AddApproval(ctx context.Context, run, id string) error {
	return s.write(ctx).exec(`INSERT INTO approvals (id, run_id) VALUES (?, ?) ON CONFLICT DO NOTHING`, id, run)
}

// Decide implements [run.Approvals].
func (s *Store) Decide(ctx context.Context, user protocol.User, id string, d protocol.Decision) (string, error) {
	errUnknown := protocol.Errorf(protocol.CodeNotFound, "no such approval")
	if !protocol.IsID(protocol.ApprovalPrefix, id) {
		return "", errUnknown
	}
	q := s.write(ctx)
	owner, err := one[sql.NullString](q, `
		SELECT (SELECT COALESCE(owner, '') FROM open_runs WHERE run_id = runs.id) FROM approvals JOIN runs ON runs.id = approvals.run_id
		WHERE approvals.id = ? AND tenant = ? AND open_id = ?`, id, user.Tenant, user.OpenID)
	if err != nil {
		return "", err
	}
	if owner == nil {
		return "", errUnknown
	}
	if owner.Valid {
		won, err := one[string](q, `UPDATE approvals SET decision = ? WHERE id = ? AND decision IS NULL RETURNING id`, toJSON(d), id)
		if won != nil || err != nil {
			return owner.String, err
		}
	}
	return "", protocol.Errorf(protocol.CodeConflict, "this approval has already been answered, or has expired")
}

// Decision implements [run.Approvals].
func (s *Store) Decision(ctx context.Context, id string) (*protocol.Decision, error) {
	stored, err := one[string](s.read(ctx), `SELECT decision FROM approvals WHERE id = ? AND decision IS NOT NULL`, id)
	if stored == nil {
		return nil, err
	}
	var d protocol.Decision
	if err := json.Unmarshal([]byte(*stored), &d); err != nil {
		return nil, err
	}
	return &d, nil
}
