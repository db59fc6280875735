package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

var errNoConversation = protocol.Errorf(protocol.CodeNotFound, "no such conversation")

const (
	conversationColumns = `id, title, agent_id, unlisted, turns, created_at, updated_at,
		(SELECT run_id FROM open_runs WHERE conversation_id = conversations.id ORDER BY turn LIMIT 1) AS active_run`
	selectConversations = `SELECT ` + conversationColumns + ` FROM conversations WHERE tenant = ? AND open_id = ? `
)

type conversationRow struct {
	ID        string         `db:"id"`
	Title     string         `db:"title"`
	Agent     string         `db:"agent_id"`
	Unlisted  int            `db:"unlisted"`
	Turns     int64          `db:"turns"`
	CreatedAt micros         `db:"created_at"`
	UpdatedAt micros         `db:"updated_at"`
	ActiveRun sql.NullString `db:"active_run"`
}

func (r *conversationRow) conversation() *protocol.Conversation {
	return &protocol.Conversation{ID: r.ID, Title: r.Title, Agent: r.Agent, ActiveRun: r.ActiveRun.String, CreatedAt: r.CreatedAt.time(), UpdatedAt: r.UpdatedAt.time()}
}

// CreateConversation implements [run.Conversations].
func (s *Store) CreateConversation(ctx context.Context, user protocol.User, title, agent, key string) (*protocol.Conversation, bool, error) {
	var created bool
	row, err := transact(ctx, s, func(q session) (*conversationRow, error) {
		if key != "" {
			row, err := one[conversationRow](q, selectConversations+`AND idempotency_key = ?`, user.Tenant, user.OpenID, key)
			if created = false; row != nil || err != nil {
				return row, err
			}
		}
		created = true
		return q.insertConversation(user, conversationRow{Title: title, Agent: agent}, key)
	})
	if err != nil {
		return nil, false, err
	}
	return row.conversation(), created, nil
}

// insertConversation takes the title, agent and unlisted of c.
func (q session) insertConversation(user protocol.User, c conversationRow, key string) (*conversationRow, error) {
	if err := q.tally(user, &c, +1); err != nil {
		return nil, err
	}
	return one[conversationRow](q, `
		INSERT INTO conversations (id, tenant, open_id, title, agent_id, unlisted, turns, idempotency_key, created_at, updated_at)
		VALUES (?, ?, ?, ?, ?, ?, 0, ?, {now}, {now}) RETURNING id, title, agent_id, unlisted, turns, created_at, updated_at`,
		protocol.NewID(protocol.ConversationPrefix), user.Tenant, user.OpenID, c.Title, c.Agent, c.Unlisted, orNull(key))
}

// RenameConversation implements [run.Conversations].
func (s *Store) RenameConversation(ctx context.Context, user protocol.User, id, title string) (*protocol.Conversation, error) {
	return transact(ctx, s, func(q session) (*protocol.Conversation, error) {
		c, err := q.conversation(user, id, "AND unlisted = 0 {lock}")
		if err != nil {
			return nil, err
		}
		now, err := one[micros](q, `UPDATE conversations SET title = ?, updated_at = {now} WHERE id = ? RETURNING updated_at`, title, id)
		if err != nil {
			return nil, err
		}
		c.Title, c.UpdatedAt = title, *now
		return c.conversation(), nil
	})
}

// Conversation implements [run.Conversations].
func (s *Store) Conversation(ctx context.Context, user protocol.User, id string) (*protocol.Conversation, error) {
	row, err := s.read(ctx).conversation(user, id, "")
	if err != nil {
		return nil, err
	}
	return row.conversation(), nil
}

// ListedConversation is Conversation for one that is not unlisted.
func (s *Store) ListedConversation(ctx context.Context, user protocol.User, id string) (*protocol.Conversation, error) {
	row, err := s.read(ctx).conversation(user, id, "AND unlisted = 0")
	if err != nil {
		return nil, err
	}
	return row.conversation(), nil
}

// conversation finds one of a user's conversations. suffix ends the query.
func (q session) conversation(user protocol.User, id, suffix string) (*conversationRow, error) {
	if !protocol.IsID(protocol.ConversationPrefix, id) {
		return nil, errNoConversation
	}
	row, err := one[conversationRow](q, selectConversations+`AND id = ? `+suffix, user.Tenant, user.OpenID, id)
	if row == nil && err == nil {
		err = errNoConversation
	}
	return row, err
}

// lockConversation is for the hub's own work, which knows no user. The conversation may be gone.
func (q session) lockConversation(id string) error {
	_, err := all[string](q, `SELECT id FROM conversations WHERE id = ? {lock}`, id)
	return err
}

// DeleteConversation implements [run.Conversations].
func (s *Store) DeleteConversation(ctx context.Context, user protocol.User, id string) ([]run.Stopped, error) {
	return transact(ctx, s, func(q session) ([]run.Stopped, error) {
		c, err := q.conversation(user, id, "{lock}")
		if err != nil {
			return nil, err
		}
		line, err := q.line(id)
		if err != nil {
			return nil, err
		}
		var running []run.Stopped
		if len(line) > 0 && line[0].Owner.Valid {
			running = []run.Stopped{{Run: line[0].Run, Node: line[0].Owner.String}}
		}
		if err := q.exec(`DELETE FROM conversations WHERE id = ?`, id); err != nil {
			return nil, err
		}
		if err := q.clearTasks(id); err != nil {
			return nil, err
		}
		if err := q.tally(user, c, -1); err != nil {
			return nil, err
		}
		if err := q.exec(`DELETE FROM deletions WHERE deleted_at < (SELECT {now}) - ?`, run.DeletionMemory.Microseconds()); err != nil {
			return nil, err
		}
		return running, q.exec(`INSERT INTO deletions (conversation_id, deleted_at) VALUES (?, {now})`, id)
	})
}

// Deleted implements [run.Conversations].
func (s *Store) Deleted(ctx context.Context, from, to time.Time) ([]string, error) {
	return all[string](s.read(ctx), `SELECT conversation_id FROM deletions WHERE deleted_at >= ? AND deleted_at < ?`, from.UnixMicro(), to.UnixMicro())
}
