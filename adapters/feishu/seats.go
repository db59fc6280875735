package feishu

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/larkpal/larkpal/adapters/feishu/ledger"
	"github.com/larkpal/larkpal/protocol"
)

// current returns a seat's conversation, or nil if it has none.
func (b *Bot) current(ctx context.Context, seat *ledger.Seat) (*protocol.Conversation, error) {
	c, err := b.cfg.Store.Conversation(ctx, seat.Place.User, seat.Conversation)
	if protocol.HasCode(err, protocol.CodeNotFound) {
		return nil, nil
	}
	return c, err
}

// conversationAt returns the id of a seat's conversation, which it makes if there is none.
func (b *Bot) conversationAt(ctx context.Context, seat *ledger.Seat) (string, error) {
	c, err := b.current(ctx, seat)
	if c != nil || err != nil {
		return seat.Conversation, err
	}
	key := fmt.Sprintf("%s%x", ledger.KeyPrefix, sha256.Sum256([]byte(seat.Place.Key()+seat.Epoch)))
	if c, err = b.cfg.Runs.CreateConversation(ctx, seat.Place.User, "", key); err != nil {
		return "", err
	}
	_, err = b.cfg.Store.UpdateSeat(ctx, seat.Place, func(s *ledger.Seat) {
		if s.Epoch == seat.Epoch {
			s.Conversation = c.ID
		}
	})
	return c.ID, err
}

// BindChat returns the user and the current conversation of a direct chat.
func (b *Bot) BindChat(ctx context.Context, chat string) (protocol.User, string, error) {
	seat, err := b.cfg.Store.DirectSeat(ctx, chat)
	if err != nil {
		return protocol.User{}, "", err
	}
	if seat == nil || !b.cfg.Access.admits(seat.Place, seat.Guest) {
		return protocol.User{}, "", protocol.Errorf(protocol.CodeNotFound, "chatId must be a direct chat in which someone has written to the bot")
	}
	conversation, err := b.conversationAt(ctx, seat)
	return seat.Place.User, conversation, err
}
