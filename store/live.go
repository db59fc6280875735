package store

import (
	"context"
	"database/sql"

	"github.com/larkpal/larkpal/hub/live"
	"github.com/larkpal/larkpal/protocol"
)

var _ live.Store = (*Store)(nil)

// Nodes implements [live.Store].
func (s *Store) Nodes(ctx context.Context) ([]string, error) {
	return all[string](s.read(ctx), `SELECT node FROM members WHERE expires_at > {now} ORDER BY node`)
}

// LiveRuns implements [live.Store].
func (s *Store) LiveRuns(ctx context.Context, in live.Scope) ([]live.OpenRun, error) {
	whose, args := within(in)
	rows, err := all[struct {
		userRow
		Run          string         `db:"run_id"`
		Conversation string         `db:"conversation_id"`
		Title        sql.NullString `db:"title"`
		Channel      string         `db:"channel"`
		Agent        string         `db:"agent_id"`
		Workflow     string         `db:"workflow_id"`
		Owner        sql.NullString `db:"owner"`
		Since        micros         `db:"since"`
	}](s.read(ctx), `
		SELECT run_id, conversation_id, tenant, open_id, channel, agent_id, workflow_id, owner, since,
			(SELECT title FROM conversations WHERE id = conversation_id AND unlisted = 0) AS title
		FROM open_runs WHERE `+whose+` ORDER BY owner IS NULL, since, run_id`, args...)
	runs := make([]live.OpenRun, len(rows))
	for i, r := range rows {
		runs[i] = live.OpenRun{
			User: protocol.User(r.userRow), ID: r.Run, Conversation: r.Conversation, Title: r.Title.String, Unlisted: !r.Title.Valid,
			Channel: r.Channel, Agent: r.Agent, Workflow: r.Workflow, Node: r.Owner.String, Since: r.Since.time(),
		}
	}
	return runs, err
}

// FindRun implements [live.Store].
func (s *Store) FindRun(ctx context.Context, in live.Scope, id string) (protocol.User, string, error) {
	if !protocol.IsID(protocol.RunPrefix, id) {
		return protocol.User{}, "", errNoRun
	}
	whose, args := within(in)
	found, err := s.read(ctx).changes(`WHERE `+whose+` AND id = ?`, append(args, id)...)
	if err != nil {
		return protocol.User{}, "", err
	}
	if len(found) == 0 {
		return protocol.User{}, "", errNoRun
	}
	return found[0].User, found[0].Conversation, nil
}

func within(in live.Scope) (condition string, args []any) {
	if in.OpenID == "" {
		return `tenant = ?`, []any{in.Tenant}
	}
	return `tenant = ? AND open_id = ?`, []any{in.Tenant, in.OpenID}
}
