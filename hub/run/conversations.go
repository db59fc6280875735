package run

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// historyPage is how many runs are read from the store at a time.
	historyPage = 13
	// maxPageBytes is about where a page of messages ends early.
	maxPageBytes = 8 << 20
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

// Message is the prompt or the answer of a run.
type Message struct {
	Run  *protocol.Run
	Role protocol.Role
}

// Messages returns, oldest first, the limit messages that precede the message
// with the id before, or the newest if that is empty. It returns fewer if
// they are very long. more says that there are older ones.
func (m *Manager) Messages(ctx context.Context, user protocol.User, conversation, before string, limit int) (page []Message, more bool, err error) {
	if _, err := m.store.Conversation(ctx, user, conversation); err != nil {
		return nil, false, err
	}
	turn := int64(math.MaxInt64)
	if before != "" {
		id, role, _ := protocol.ParseMessageID(before)
		run, err := m.store.Run(ctx, user, id)
		if protocol.HasCode(err, protocol.CodeNotFound) || err == nil && run.Conversation != conversation {
			return nil, false, protocol.Errorf(protocol.CodeNotFound, "the cursor is not a message of this conversation")
		}
		if err != nil {
			return nil, false, err
		}
		if turn = run.Turn; role == protocol.RoleAssistant {
			page = append(page, Message{run, protocol.RoleUser})
		}
	}
	size := 0
	read := func(turn int64, limit int) ([]*protocol.Run, error) {
		return m.store.Runs(ctx, user, conversation, turn, limit)
	}
	for run, err := range runsBefore(turn, min(limit/2+1, historyPage), read) {
		if err != nil {
			return nil, false, err
		}
		if run.Status != protocol.StatusQueued {
			page = append(page, Message{run, protocol.RoleAssistant})
		}
		if page = append(page, Message{run, protocol.RoleUser}); len(page) > limit {
			page, more = page[:limit], true
			break
		}
		if size += run.Event(protocol.KindSnapshot).Size(); size > maxPageBytes {
			more = run.Turn > 1
			break
		}
	}
	slices.Reverse(page)
	return page, more, nil
}

// runsBefore yields a conversation's runs before a turn, newest first.
func runsBefore(turn int64, pageSize int, read func(before int64, limit int) ([]*protocol.Run, error)) iter.Seq2[*protocol.Run, error] {
	return func(yield func(*protocol.Run, error) bool) {
		for before := turn; before > 1; {
			runs, err := read(before, pageSize)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, run := range runs {
				if before = run.Turn; !yield(run, nil) {
					return
				}
			}
			if len(runs) < pageSize {
				return
			}
		}
	}
}
