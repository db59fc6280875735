package run

import (
	"cmp"
	"context"
	"unicode/utf8"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

// Opening is a conversation that is to be made.
type Opening struct {
	User protocol.User
	// Key makes the opening safe to repeat. Title, Agent and Key are all optional.
	Title, Agent, Key string
	// Admin says that the user may use an agent that is not yet published.
	Admin bool
}

// CreateConversation is Open for a conversation with the node's runtime.
func (m *Manager) CreateConversation(ctx context.Context, user protocol.User, title, key string) (*protocol.Conversation, error) {
	return m.Open(ctx, Opening{User: user, Title: title, Key: key})
}

// Open makes an empty conversation. A repeated key returns the first one.
func (m *Manager) Open(ctx context.Context, o Opening) (*protocol.Conversation, error) {
	title, err := cleanTitle(o.Title)
	if err = cmp.Or(err, CheckName("the idempotency key", o.Key)); err != nil {
		return nil, err
	}
	trial := Submission{User: o.User, Admin: o.Admin, Prompt: protocol.Prompt{Options: protocol.Options{Agent: o.Agent}}}
	if o.Agent != "" {
		if err := m.admitOptions(ctx, &trial); err != nil {
			return nil, err
		}
	}
	ctx, cancel := detach(ctx)
	defer cancel()
	c, created, err := m.store.CreateConversation(ctx, o.User, title, trial.Prompt.Options.Agent, o.Key)
	if created {
		m.hub.Publish(o.User, conversationEvent(protocol.KindCreated, c))
	}
	return c, err
}

// RenameConversation sets a title. An empty one is replaced by the start of the next prompt.
func (m *Manager) RenameConversation(ctx context.Context, user protocol.User, id, title string) (*protocol.Conversation, error) {
	title, err := cleanTitle(title)
	if err != nil {
		return nil, err
	}
	ctx, cancel := detach(ctx)
	defer cancel()
	c, err := m.store.RenameConversation(ctx, user, id, title)
	if err == nil {
		m.hub.Publish(user, conversationEvent(protocol.KindUpdated, c))
	}
	return c, err
}

func cleanTitle(title string) (string, error) {
	if title = oneLine(validText(title)); utf8.RuneCountInString(title) > maxTitle {
		return "", protocol.Errorf(protocol.CodeInvalid, "a title is at most %d characters", maxTitle).At("title", nil)
	}
	return title, nil
}

// CheckWatch refuses a subscription to a conversation that is not the user's, or from a malformed channel.
func (m *Manager) CheckWatch(ctx context.Context, user protocol.User, scope hub.Scope, channel string) error {
	if err := checkChannel(channel); err != nil || scope.Conversation == "" {
		return err
	}
	_, err := m.store.Conversation(ctx, user, scope.Conversation)
	return err
}

// Conversations returns a page of the user's conversations, the last updated
// first, and the cursor of the next page if there is one.
func (m *Manager) Conversations(ctx context.Context, user protocol.User, cursor string, limit int) ([]*protocol.Conversation, string, error) {
	return m.store.Conversations(ctx, user, cursor, limit)
}

// DeleteConversation removes a conversation and stops its runs.
func (m *Manager) DeleteConversation(ctx context.Context, user protocol.User, id string) error {
	ctx, cancel := detach(ctx)
	defer cancel()
	running, err := m.store.DeleteConversation(ctx, user, id)
	if err != nil {
		return err
	}
	m.hub.Publish(user, &protocol.Event{Kind: protocol.KindDeleted, Conversation: id})
	m.announceStopped(user, running...)
	m.forget(ctx, id) // here at once; every node, this one too, does it again a little later
	return nil
}

func (m *Manager) forget(ctx context.Context, conversation string) {
	m.stopRuntime(ctx, conversation)
	if err := m.dirs.remove(conversation); err != nil {
		m.log.WarnContext(ctx, "working directory not removed", "conversation", conversation, "error", err)
	}
}

func (m *Manager) stopRuntime(ctx context.Context, conversation string) {
	ctx, cancel := detach(ctx)
	defer cancel()
	if err := m.runtime.Stop(ctx, conversation); err != nil {
		m.log.WarnContext(ctx, "runtime not stopped", "conversation", conversation, "error", err)
	}
}

func conversationEvent(kind protocol.Kind, c *protocol.Conversation) *protocol.Event {
	return &protocol.Event{Kind: kind, Conversation: c.ID, Details: c}
}

// Run returns one of the user's runs as it is stored.
func (m *Manager) Run(ctx context.Context, user protocol.User, id string) (*protocol.Run, error) {
	return m.store.Run(ctx, user, id)
}
