package run

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

const (
	defaultApprovalLife = 10 * time.Minute
	maxAnswers          = 64 << 10 // bytes of the answers to one approval
)

// Reply is a person's answer to an approval.
type Reply struct {
	Allow   *bool // required, so that a misspelt field decides nothing
	Answers map[string]string
	Channel string
	// Repeatable makes it no conflict that this very answer has been given already.
	Repeatable bool
}

// Decide answers an approval, from any node. Only the first answer counts; a
// later one is [protocol.CodeConflict].
func (m *Manager) Decide(ctx context.Context, user protocol.User, approval string, reply Reply) (protocol.Decision, error) {
	decision := protocol.Decision{Status: protocol.ApprovalDenied, Answers: reply.Answers, Channel: cmp.Or(reply.Channel, DefaultChannel)}
	switch {
	case reply.Allow == nil:
		return decision, protocol.Errorf(protocol.CodeInvalid, "allow must be true or false")
	case answersSize(decision) > maxAnswers:
		return decision, protocol.Errorf(protocol.CodeInvalid, "the answers can be at most %d bytes", maxAnswers)
	case *reply.Allow:
		decision.Status = protocol.ApprovalAllowed
	}
	if err := checkChannel(decision.Channel); err != nil {
		return decision, err
	}
	ctx, cancel := detach(ctx)
	defer cancel()
	node, err := m.store.Decide(ctx, user, approval, decision)
	if err == nil {
		m.hub.Signal(node, approval)
	}
	if reply.Repeatable && protocol.HasCode(err, protocol.CodeConflict) {
		first, _ := m.store.Decision(ctx, approval)
		if first != nil && first.Status == decision.Status && first.Channel == decision.Channel && maps.Equal(first.Answers, decision.Answers) {
			return decision, nil
		}
	}
	return decision, err
}

func answersSize(d protocol.Decision) (size int) {
	for question, answer := range d.Answers {
		size += len(question) + len(answer)
	}
	return size
}

// ask is a Request's Ask.
func (m *Manager) ask(ctx context.Context, j *job, out *output, a protocol.Approval) (protocol.Decision, error) {
	if j.Run.Prompt.Unattended {
		return protocol.Decision{Status: protocol.ApprovalDenied}, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(j.ctx, cancel)()

	a.ID, a.Decision = protocol.NewID(protocol.ApprovalPrefix), protocol.Decision{Status: protocol.ApprovalPending}
	a.Arguments, a.ExpiresAt = validText(a.Arguments), cmp.Or(a.ExpiresAt, time.Now().Add(defaultApprovalLife))
	expired := protocol.Decision{Status: protocol.ApprovalExpired}
	if err := m.store.AddApproval(ctx, j.Run.ID, a.ID); err != nil {
		return expired, err
	}
	signalled := hub.NewBell()
	m.mu.Lock()
	m.asking[a.ID] = signalled
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.asking, a.ID)
	}()
	if !out.approval(a, len(a.Arguments)) {
		return expired, context.Canceled
	}

	decision, err := m.awaitDecision(ctx, j.User, a, signalled)
	if a.Decision = decision; !out.approval(a, answersSize(decision)) {
		return expired, context.Canceled
	}
	return decision, err
}

// awaitDecision looks at the store when signalled, and each second in case a signal was lost.
func (m *Manager) awaitDecision(ctx context.Context, user protocol.User, a protocol.Approval, signalled <-chan struct{}) (protocol.Decision, error) {
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	waiting, cancel := context.WithDeadline(ctx, a.ExpiresAt)
	defer cancel()
	for waiting.Err() == nil {
		select {
		case <-signalled:
		case <-ticker.C:
		case <-waiting.Done():
		}
		if decision, _ := m.store.Decision(waiting, a.ID); decision != nil { // after an error it looks again
			return *decision, nil
		}
	}

	// Expiring is a decision like any other, so that an answer at the last moment either counts or is refused.
	expired := protocol.Decision{Status: protocol.ApprovalExpired}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	if _, err := m.store.Decide(last, user, a.ID, expired); err != nil {
		if decision, _ := m.store.Decision(last, a.ID); decision != nil {
			return *decision, ctx.Err()
		}
	}
	return expired, ctx.Err()
}
