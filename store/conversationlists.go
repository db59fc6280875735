package store

import (
	"context"
	"math"
	"strconv"
	"strings"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/protocol"
)

const byAgent = "agent_id"

var conversations = listing{
	table: `conversations`, columns: conversationColumns,
	fields: map[string]string{byAgent: `agent_id`, "title": `title`, catalog.ByCreation: `created_at`, catalog.ByUpdate: `updated_at`},
}

// Conversations implements [run.Conversations].
func (s *Store) Conversations(ctx context.Context, user protocol.User, cursor string, limit int) ([]*protocol.Conversation, string, error) {
	updatedAt, id := int64(math.MaxInt64), ""
	if cursor != "" {
		var stamp string
		var err error
		stamp, id, _ = strings.Cut(cursor, ".")
		if updatedAt, err = strconv.ParseInt(stamp, 36, 64); err != nil || !protocol.IsID(protocol.ConversationPrefix, id) {
			return nil, "", protocol.Errorf(protocol.CodeInvalid, "the cursor is not one that this list gave")
		}
	}
	rows, err := all[conversationRow](s.read(ctx), selectConversations+`AND unlisted = 0 AND (updated_at, id) < (?, ?) ORDER BY updated_at DESC, id DESC LIMIT ?`,
		user.Tenant, user.OpenID, updatedAt, id, limit+1)
	if err != nil {
		return nil, "", err
	}
	next := ""
	if len(rows) > limit {
		rows = rows[:limit]
		next = strconv.FormatInt(int64(rows[limit-1].UpdatedAt), 36) + "." + rows[limit-1].ID
	}
	page := make([]*protocol.Conversation, len(rows))
	for i := range rows {
		page[i] = rows[i].conversation()
	}
	return page, next, nil
}

// ConversationPage returns a page of a user's conversations. Only filters by title or time make it count them.
func (s *Store) ConversationPage(ctx context.Context, user protocol.User, query catalog.Query) (catalog.Page[*protocol.Conversation], error) {
	const selectTotal = `SELECT CAST(COALESCE(SUM(total), 0) AS BIGINT) FROM conversation_totals WHERE tenant = ? AND open_id = ?`
	q, l := s.read(ctx), conversations
	switch filters := query.Filters; {
	case len(filters) == 0:
		l.count = func() (int, error) { return oneOrZero[int](q, selectTotal, user.Tenant, user.OpenID) }
	case len(filters) == 1 && filters[0].Field == byAgent:
		l.count = func() (int, error) {
			return oneOrZero[int](q, selectTotal+` AND agent_id = ?`, user.Tenant, user.OpenID, filters[0].Value)
		}
	}
	convert := func(row conversationRow) (*protocol.Conversation, error) { return row.conversation(), nil }
	return listed(q, l, convert, query, `tenant = ? AND open_id = ? AND unlisted = 0`, user.Tenant, user.OpenID)
}

// tally counts a conversation into its user's totals, or out of them.
func (q session) tally(user protocol.User, c *conversationRow, change int) error {
	if c.Unlisted == 1 {
		return nil
	}
	return q.exec(`
		INSERT INTO conversation_totals (tenant, open_id, agent_id, total) VALUES (?, ?, ?, ?)
		ON CONFLICT (tenant, open_id, agent_id) DO UPDATE SET total = conversation_totals.total + excluded.total`, user.Tenant, user.OpenID, c.Agent, change)
}

// retally moves a conversation from one agent's total to another's. It takes the two
// in the order of their names, or moves in opposite directions could deadlock.
func (q session) retally(user protocol.User, was, is *conversationRow) error {
	if was.Agent == is.Agent {
		return nil
	}
	change := -1
	if was.Agent > is.Agent {
		was, is, change = is, was, +1
	}
	if err := q.tally(user, was, change); err != nil {
		return err
	}
	return q.tally(user, is, -change)
}
