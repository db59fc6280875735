package store

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/workflow"
	"github.com/larkpal/larkpal/protocol"
)

var _ workflow.Store = (*Store)(nil)

// KeepVersion implements [workflow.Store].
func (s *Store) KeepVersion(ctx context.Context, id string, v *workflow.Version) error {
	return s.write(ctx).exec(`
		INSERT INTO workflow_versions (workflow_id, version, content) SELECT id, ?, ? FROM resources WHERE id = ?
		ON CONFLICT DO NOTHING`, v.Number, toJSON(v), id)
}

// PublishedVersion implements [workflow.Store]. It goes past the recent reads, since
// an execution may have been bound to a version whose publishing has yet to return.
func (s *Store) PublishedVersion(ctx context.Context, tenant, id string, number int) (v *workflow.Version, err error) {
	q := s.read(ctx)
	spec, err := one[[]byte](q, `SELECT spec FROM resources WHERE id = ? AND tenant = ? AND kind = ?`, id, tenant, workflow.Kind.Name)
	if spec == nil {
		return nil, err
	}
	var newest workflow.Versions
	if err := json.Unmarshal(*spec, &newest); err != nil || newest.Live != nil && newest.Live.Number == number {
		return newest.Live, err
	}
	content, err := one[[]byte](q, `SELECT content FROM workflow_versions WHERE workflow_id = ? AND version = ?`, id, number)
	if content != nil {
		err = json.Unmarshal(*content, &v)
	}
	return v, err
}

// DeleteWorkflow implements [workflow.Store].
func (s *Store) DeleteWorkflow(ctx context.Context, id string) (bool, error) {
	const conversations = `SELECT conversation_id FROM runs WHERE id IN (SELECT run_id FROM executions WHERE workflow_id = ?)`
	defer s.recent.outwait()
	return transact(ctx, s, func(q session) (bool, error) {
		if _, err := all[string](q, `SELECT id FROM resources WHERE id = ? {lock}`, id); err != nil {
			return false, err
		}
		if open, err := one[string](q, `SELECT run_id FROM open_runs WHERE workflow_id = ? LIMIT 1`, id); open != nil || err != nil {
			return false, err
		}
		for _, query := range []string{
			`INSERT INTO deletions (conversation_id, deleted_at) SELECT id, {now} FROM conversations WHERE id IN (` + conversations + `)`,
			`DELETE FROM conversations WHERE id IN (` + conversations + `)`,
			`DELETE FROM resources WHERE id = ?`,
		} {
			if err := q.exec(query, id); err != nil {
				return false, err
			}
		}
		return true, nil
	})
}

// asking says whether a run waits for a person.
const asking = `status = 'running' AND EXISTS (SELECT 1 FROM approvals WHERE approvals.run_id = runs.id AND decision IS NULL)`

var executions = listing{
	table:   `executions JOIN runs ON id = run_id`,
	columns: `id, conversation_id, status, changed_at, created_at, started_at, version, ` + asking + ` AS asking`,
	fields: map[string]string{
		catalog.ByCreation: `since`,
		catalog.ByStatus:   `CASE WHEN ` + asking + ` THEN 'waiting' WHEN status = 'error' THEN 'failed' ELSE status END`,
	},
}

type executionRow struct {
	runRow
	Version int  `db:"version"`
	Asking  bool `db:"asking"`
}

// Executions implements [workflow.Store].
func (s *Store) Executions(ctx context.Context, user protocol.User, id string, query catalog.Query) (catalog.Page[protocol.ExecutionSummary], error) {
	summary := func(row executionRow) (protocol.ExecutionSummary, error) {
		r := row.outline()
		r.Prompt.Options = protocol.Options{Workflow: id, WorkflowVersion: row.Version}
		return protocol.NewExecutionSummary(r, row.Asking), nil
	}
	return listed(s.read(ctx), executions, summary, query, `workflow_id = ? AND tenant = ? AND open_id = ?`, id, user.Tenant, user.OpenID)
}

// Execution implements [workflow.Store].
func (s *Store) Execution(ctx context.Context, user protocol.User, id string) (*protocol.Run, error) {
	q := s.read(ctx)
	for {
		r, err := q.userRun(user, id)
		if err != nil || r.Status != protocol.StatusRunning {
			return r, err
		}
		stepped, err := q.withSteps(r)
		if err != nil {
			return nil, err
		}
		// An end or a change of owner in the meantime has moved the steps into the run.
		same, err := one[string](q, `SELECT id FROM runs WHERE id = ? AND status = 'running' AND seq <= ?`, id, int64(r.Seq))
		if same != nil || err != nil {
			return stepped, cmp.Or(err, s.addDecisions(ctx, stepped))
		}
	}
}

// addDecisions gives a run that has just been read the answers that its owner has yet to hear of.
func (s *Store) addDecisions(ctx context.Context, r *protocol.Run) error {
	for i, a := range r.Answer.Approvals {
		if a.Decision.Status != protocol.ApprovalPending {
			continue
		}
		decision, err := s.Decision(ctx, a.ID)
		if err != nil {
			return err
		}
		r.Answer.Approvals[i].Decision = *cmp.Or(decision, &a.Decision)
	}
	return nil
}
