package feishu

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/larkpal/larkpal/adapters/feishu/ledger"
	"github.com/larkpal/larkpal/protocol"
)

const (
	messageEvent = "im.message.receive_v1"
	clickEvent   = "card.action.trigger"

	// ackTimeout leaves some of Feishu's three seconds for the way back.
	ackTimeout = 2500 * time.Millisecond
	// maxEventAge covers Feishu's last retry, and is well within the bot's memory.
	maxEventAge = 8 * time.Hour
)

// envelope is what Feishu sends.
type envelope struct {
	Header struct {
		Type      string `json:"event_type"`
		Token     string `json:"token"`
		App       string `json:"app_id"`
		Tenant    string `json:"tenant_key"` // not surely the app's
		CreatedAt string `json:"create_time"`
	} `json:"header"`
	Event json.RawMessage `json:"event"`
}

// dispatch takes a genuine event and returns the answer to it, if it has one. After an error Feishu sends it again.
func (b *Bot) dispatch(ctx context.Context, e *envelope) (*clickAnswer, error) {
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	switch e.Header.Type {
	case messageEvent:
		return nil, b.takeMessage(ctx, e)
	case clickEvent:
		return b.takeClick(ctx, e)
	default:
		return nil, nil
	}
}

type openIDs struct {
	OpenID string `json:"open_id"`
	UserID string `json:"user_id"`
}

type messageReceived struct {
	Sender struct {
		ID     openIDs `json:"sender_id"`
		Type   string  `json:"sender_type"`
		Tenant string  `json:"tenant_key"`
	}
	Message struct {
		ID        string `json:"message_id"`
		Parent    string `json:"parent_id"`
		Thread    string `json:"thread_id"`
		Chat      string `json:"chat_id"`
		ChatType  string `json:"chat_type"`
		Type      string `json:"message_type"`
		Content   string `json:"content"`
		CreatedAt string `json:"create_time"`
		Mentions  []struct {
			Key, Name string
			ID        openIDs
		}
	}
}

// takeMessage stores a message, if it may be for the bot.
func (b *Bot) takeMessage(ctx context.Context, e *envelope) error {
	var event messageReceived
	if err := json.Unmarshal(e.Event, &event); err != nil {
		return protocol.Errorf(protocol.CodeInvalid, "malformed JSON: %v", err)
	}
	l := event.letter()
	user := l.Place.User
	switch {
	case event.Sender.Type != "user", slices.Contains([]string{l.ID, l.Chat, user.Tenant, user.OpenID}, ""),
		l.Place.Group != "" && len(l.Body.Mentions) == 0:
		return nil
	case time.Since(l.SentAt) > maxEventAge:
		b.cfg.Log.WarnContext(ctx, "a Feishu message is too old to answer", "message", l.ID, "sent", l.SentAt)
		return nil
	case !b.cfg.Access.admits(l.Place, false): // the tenant is for the reader to judge, who can wait for Feishu
		b.logBarred(ctx, l)
		return nil
	}
	if err := b.cfg.Store.AddLetter(ctx, l); err != nil {
		return err
	}
	if speaker := b.speaker.Load(); speaker != nil && *speaker != "" {
		b.cfg.Hub.Signal(*speaker, letterSignal)
	}
	return nil
}

func (event *messageReceived) letter() ledger.Letter {
	sender, m := event.Sender, event.Message
	l := ledger.Letter{
		ID: m.ID, Place: ledger.Place{User: protocol.User{Tenant: sender.Tenant, OpenID: sender.ID.OpenID}, Thread: m.Thread},
		UserID: sender.ID.UserID, Chat: m.Chat, Parent: m.Parent,
		SentAt: time.Now(), Body: ledger.Body{Type: m.Type, Content: m.Content},
	}
	if m.ChatType != "p2p" {
		l.Place.Group = m.Chat
	}
	if sent, ok := parseStamp(m.CreatedAt); ok {
		l.SentAt = sent
	}
	for _, mention := range m.Mentions {
		l.Body.Mentions = append(l.Body.Mentions, ledger.Mention{Key: mention.Key, OpenID: mention.ID.OpenID, Name: mention.Name})
	}
	sum := sha256.Sum256(protocol.Marshal([]any{l.Place, l.SentAt.UnixMicro(), m.Content}))
	l.Fingerprint = hex.EncodeToString(sum[:])
	return l
}

// parseStamp reads a Unix time, which Feishu gives in seconds, milliseconds or microseconds.
func parseStamp(stamp string) (time.Time, bool) {
	n, err := strconv.ParseInt(stamp, 10, 64)
	switch {
	case n < 1e11:
		return time.Unix(n, 0), err == nil
	case n < 1e14:
		return time.UnixMilli(n), true
	default:
		return time.UnixMicro(n), true
	}
}
