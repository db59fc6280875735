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
	maxApprovalPoll     = 30 * time.Second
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
	if node != "" {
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
	inherited := false
	if j.journal != nil {
		a, inherited = j.journal.inherit(a)
	}
	publish := func(size int) bool {
		if j.journal != nil {
			return j.journal.approval(a) == nil
		}
		return out.approval(a, size)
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

	expired := protocol.Decision{Status: protocol.ApprovalExpired}
	if inherited {
		signalled.Wake() // it may have been decided while no node had the run
	} else if _, err := Patiently(ctx, func() (struct{}, error) { return struct{}{}, m.store.AddApproval(ctx, j.Run.ID, a.ID) }); err != nil {
		return expired, err
	} else if !publish(len(a.Arguments)) {
		return expired, context.Canceled
	}

	var err error
	switch decision := m.awaitDecision(ctx, a, signalled); {
	case decision != nil:
		a.Decision = *decision
	case j.journal != nil && (interrupts(context.Cause(ctx)) || j.journal.Interrupted()):
		return expired, ErrSuspended // it waits on for the next owner
	default:
		a.Decision, err = m.expire(ctx, j.User, a.ID), ctx.Err()
	}
	if !publish(answersSize(a.Decision)) {
		return expired, context.Canceled
	}
	return a.Decision, err
}

// awaitDecision returns nil if ctx or the approval's time ends first. It looks at the store when signalled, and
// in case a signal was lost also each second, or less often the longer it has waited.
func (m *Manager) awaitDecision(ctx context.Context, a protocol.Approval, signalled <-chan struct{}) *protocol.Decision {
	ctx, cancel := context.WithDeadline(ctx, a.ExpiresAt)
	defer cancel()
	for began := time.Now(); ctx.Err() == nil; {
		select {
		case <-signalled:
		case <-time.After(min(upkeepInterval+time.Since(began)/60, maxApprovalPoll)):
		case <-ctx.Done():
		}
		if decision, _ := m.store.Decision(ctx, a.ID); decision != nil { // after an error it looks again
			return decision
		}
	}
	return nil
}

// expire is a decision like any other, so that an answer at the last moment either counts or is refused.
// It returns the one that came first.
func (m *Manager) expire(ctx context.Context, user protocol.User, approval string) protocol.Decision {
	expired := protocol.Decision{Status: protocol.ApprovalExpired}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	if _, err := m.store.Decide(ctx, user, approval, expired); err != nil {
		if decision, _ := m.store.Decision(ctx, approval); decision != nil {
			return *decision
		}
	}
	return expired
}
