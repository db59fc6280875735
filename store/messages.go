package store

import (
	"context"
	"slices"
	"sort"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// maxMessagePage bounds the stored bytes of a page of messages. A numbered page cannot end early.
const maxMessagePage = 32 << 20

var errNoMessage = protocol.Errorf(protocol.CodeNotFound, "no such message")

// Message returns one message of a listed conversation.
func (s *Store) Message(ctx context.Context, user protocol.User, conversation, id string) (run.Message, error) {
	if _, err := s.ListedConversation(ctx, user, conversation); err != nil {
		return run.Message{}, err
	}
	runID, role, _ := protocol.ParseMessageID(id)
	r, err := s.Run(ctx, user, runID)
	if protocol.HasCode(err, protocol.CodeNotFound) || err == nil && (r.Conversation != conversation || role == protocol.RoleAssistant && r.Status == protocol.StatusQueued) {
		err = errNoMessage
	}
	return run.Message{Run: r, Role: role}, err
}

// MessagePage returns a page of a listed conversation's messages. Any page of any conversation takes the same time.
func (s *Store) MessagePage(ctx context.Context, user protocol.User, conversation string, query catalog.Query) (page catalog.Page[run.Message], err error) {
	q := s.read(ctx)
	c, err := q.conversation(user, conversation, "AND unlisted = 0")
	if err != nil {
		return page, err
	}
	var history transcript
	if history.turns = int(c.Turns); c.ActiveRun.Valid {
		history.queued, err = all[int](q, `
			SELECT turn FROM open_runs WHERE conversation_id = ? AND turn <= ? AND (SELECT status FROM runs WHERE id = run_id) = 'queued' ORDER BY turn`, c.ID, c.Turns)
	}
	page.Total = history.before(history.turns + 1)
	from, to := query.Offset(), min(query.Offset()+query.Size, page.Total)
	if err != nil || from >= to {
		return page, err
	}
	if query.Descending {
		from, to = page.Total-to, page.Total-from
	}
	runs, err := q.turns(c.ID, history.turnAt(from), history.turnAt(to-1))
	for _, r := range runs {
		prompt, next := history.before(int(r.Turn)), history.before(int(r.Turn)+1)
		if prompt >= from {
			page.Items = append(page.Items, run.Message{Run: r, Role: protocol.RoleUser})
		}
		if prompt+1 < min(next, to) {
			page.Items = append(page.Items, run.Message{Run: r, Role: protocol.RoleAssistant})
		}
	}
	if query.Descending {
		slices.Reverse(page.Items)
	}
	return page, err
}

// turns returns the runs from one turn to another. It weighs them first, and reads one alone whatever its size.
func (q session) turns(conversation string, first, last int) ([]*protocol.Run, error) {
	const where = `WHERE conversation_id = ? AND turn BETWEEN ? AND ?`
	size, err := oneOrZero[int](q, `SELECT COALESCE(SUM(OCTET_LENGTH(prompt) + OCTET_LENGTH(answer)), 0) FROM runs `+where, conversation, first, last)
	if err != nil {
		return nil, err
	}
	if size > maxMessagePage && first < last {
		return nil, protocol.Errorf(protocol.CodeInvalid, "these messages take more than %d MiB: ask for a smaller page_size", maxMessagePage>>20).At("page_size", nil)
	}
	return q.runs(where+` ORDER BY turn`, conversation, first, last)
}

// transcript numbers a conversation's messages from 0. Each turn has two, but for a queued one, which has no answer yet.
type transcript struct {
	turns  int
	queued []int // in order
}

// before returns how many messages come before a turn.
func (t transcript) before(turn int) int {
	unanswered, _ := slices.BinarySearch(t.queued, turn)
	return 2*(turn-1) - unanswered
}

// turnAt returns the turn that has the message with a number.
func (t transcript) turnAt(place int) int {
	return sort.Search(t.turns+1, func(turn int) bool { return t.before(turn+1) > place })
}
