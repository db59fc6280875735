package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

var errNoRun = protocol.Errorf(protocol.CodeNotFound, "no such run")

const (
	selectRuns    = `SELECT id, conversation_id, turn, tenant, open_id, status, changed_at, seq, created_at, started_at, prompt, answer FROM runs `
	selectChanges = `SELECT id, conversation_id, turn, tenant, open_id, status, changed_at FROM runs `
)

type changeRow struct {
	userRow
	ID           string          `db:"id"`
	Conversation string          `db:"conversation_id"`
	Turn         int64           `db:"turn"`
	Status       protocol.Status `db:"status"`
	ChangedAt    micros          `db:"changed_at"`
}

type runRow struct {
	changeRow
	Seq       uint64           `db:"seq"`
	CreatedAt micros           `db:"created_at"`
	StartedAt sql.Null[micros] `db:"started_at"`
	Prompt    []byte           `db:"prompt"`
	Answer    []byte           `db:"answer"`
}

// outline returns the run without its prompt and answer.
func (r *runRow) outline() *protocol.Run {
	run := &protocol.Run{ID: r.ID, Conversation: r.Conversation, Turn: r.Turn, Status: r.Status, Seq: r.Seq, CreatedAt: r.CreatedAt.time()}
	if r.StartedAt.Valid {
		run.StartedAt = r.StartedAt.V.time()
	}
	if r.Status.Ended() {
		run.EndedAt = r.ChangedAt.time()
	}
	return run
}

func (r *runRow) run() (*protocol.Run, error) {
	run := r.outline()
	if err := errors.Join(json.Unmarshal(r.Prompt, &run.Prompt), json.Unmarshal(r.Answer, &run.Answer)); err != nil {
		return nil, fmt.Errorf("read run %s: %w", r.ID, err)
	}
	return run, nil
}

// runs returns the runs that a clause selects, each with what its checkpoints add.
func (q session) runs(clause string, args ...any) ([]*protocol.Run, error) {
	rows, err := all[runRow](q, selectRuns+clause, args...)
	if err != nil {
		return nil, err
	}
	return q.runsOf(rows)
}

func (q session) runsOf(rows []runRow) (runs []*protocol.Run, err error) {
	runs = make([]*protocol.Run, len(rows))
	for i := range rows {
		if runs[i], err = rows[i].run(); err == nil && runs[i].Status == protocol.StatusRunning {
			runs[i], err = q.withCheckpoints(runs[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// run returns the one run that a clause selects, or errNoRun.
func (q session) run(clause string, args ...any) (*protocol.Run, error) {
	runs, err := q.runs(clause, args...)
	if err != nil {
		return nil, err
	}
	if len(runs) == 0 {
		return nil, errNoRun
	}
	return runs[0], nil
}

// Run implements [hub.Archive].
func (s *Store) Run(ctx context.Context, user protocol.User, id string) (*protocol.Run, error) {
	return s.read(ctx).userRun(user, id)
}

func (q session) userRun(user protocol.User, id string) (*protocol.Run, error) {
	if !protocol.IsID(protocol.RunPrefix, id) {
		return nil, errNoRun
	}
	return q.run(`WHERE id = ? AND tenant = ? AND open_id = ?`, id, user.Tenant, user.OpenID)
}

// Runs implements [run.Conversations].
func (s *Store) Runs(ctx context.Context, user protocol.User, conversation string, before int64, limit int) ([]*protocol.Run, error) {
	if !protocol.IsID(protocol.ConversationPrefix, conversation) {
		return nil, nil
	}
	q, size := s.read(ctx), 0
	enough := func(r *runRow) bool {
		size += len(r.Prompt) + len(r.Answer)
		return size >= run.PageBytes
	}
	rows, err := until(q, enough, selectRuns+`
		WHERE conversation_id = (SELECT id FROM conversations WHERE id = ? AND tenant = ? AND open_id = ?) AND turn < ?
		ORDER BY turn DESC LIMIT ?`, conversation, user.Tenant, user.OpenID, before, limit)
	if err != nil {
		return nil, err
	}
	return q.runsOf(rows)
}

// OpenRuns implements [hub.Archive].
func (s *Store) OpenRuns(ctx context.Context, user protocol.User) ([]*protocol.Run, error) {
	return s.read(ctx).runs(`WHERE id IN (SELECT run_id FROM open_runs WHERE tenant = ? AND open_id = ?) ORDER BY created_at, turn`, user.Tenant, user.OpenID)
}

// EndedRuns implements [hub.Archive].
func (s *Store) EndedRuns(ctx context.Context, user protocol.User, conversation string, since time.Time, limit int) ([]hub.Change, error) {
	whose, args := `tenant = ? AND open_id = ?`, []any{user.Tenant, user.OpenID}
	if conversation != "" {
		whose, args = `conversation_id = (SELECT id FROM conversations WHERE `+whose+` AND id = ?)`, append(args, conversation)
	}
	ended, err := s.read(ctx).changes(`WHERE `+whose+` AND changed_at >= ? AND status NOT IN ('queued', 'running') ORDER BY changed_at DESC LIMIT ?`,
		append(args, since.UnixMicro(), limit)...)
	slices.Reverse(ended)
	return ended, err
}

// Changes implements [hub.Archive].
func (s *Store) Changes(ctx context.Context, since time.Time) ([]hub.Change, error) {
	return s.read(ctx).changes(`WHERE changed_at >= ? ORDER BY changed_at`, since.UnixMicro())
}

func (q session) changes(clause string, args ...any) ([]hub.Change, error) {
	rows, err := all[changeRow](q, selectChanges+clause, args...)
	if err != nil {
		return nil, err
	}
	changes := make([]hub.Change, len(rows))
	for i, r := range rows {
		changes[i] = hub.Change{User: protocol.User(r.userRow), Conversation: r.Conversation, Run: r.ID, Turn: r.Turn, Status: r.Status, At: r.ChangedAt.time()}
	}
	return changes, nil
}
