package run

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/larkpal/larkpal/protocol"
)

const (
	// A runtime's history is read in pages that grow from firstHistoryPage runs, since few need all of it.
	firstHistoryPage = 16
	maxHistoryPage   = 256
	// maxPageBytes is about where a page of messages ends early.
	maxPageBytes = 8 << 20
)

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
	for run, err := range runsBefore(turn, min(limit/2+1, maxHistoryPage), read) {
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
func runsBefore(turn int64, firstPage int, read func(before int64, limit int) ([]*protocol.Run, error)) iter.Seq2[*protocol.Run, error] {
	return func(yield func(*protocol.Run, error) bool) {
		for before, limit := turn, firstPage; before > 1; {
			runs, err := read(before, limit)
			if err != nil {
				yield(nil, err)
			}
			if len(runs) == 0 {
				return
			}
			for _, run := range runs {
				if before = run.Turn; !yield(run, nil) {
					return
				}
			}
			limit = min(2*len(runs), maxHistoryPage)
		}
	}
}
