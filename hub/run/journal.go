package run

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// ErrSuspended is how the Execute of a run that has a [Journal] leaves the run to
// another node. As the cause of an Ask's context, it leaves the approval open.
var ErrSuspended = errors.New("the run is left to another node")

// Journal is where an execution of a workflow writes. Such a run does not end
// with the server that has it: another takes it up, and finds here all that was
// committed. A Journal is safe for concurrent use.
type Journal struct {
	manager *Manager
	job     *job
	out     *output

	mu        sync.Mutex // held through a commit, so that events leave in the order in which they were stored
	steps     uint64
	inherited []protocol.Approval // from earlier owners, and not asked for again yet
}

func (m *Manager) newJournal(j *job, out *output) *Journal {
	if j.Run.Prompt.Options.Workflow == "" {
		return nil
	}
	out.mu.Lock()
	defer out.mu.Unlock()
	out.room -= j.Run.Event(protocol.KindSnapshot).Size()
	for _, a := range j.Run.Answer.Approvals {
		out.noteApprovalLocked(a)
	}
	return &Journal{manager: m, job: j, out: out, inherited: slices.Clone(j.Run.Answer.Approvals)}
}

// Past returns the nodes as the run's earlier owners left them.
func (j *Journal) Past() []protocol.NodeRun { return j.job.Run.Answer.Nodes }

// Draining is closed when this server begins to shut down.
func (j *Journal) Draining() <-chan struct{} { return j.manager.drained }

// Leaving reports whether work that began now would be likely to be cut off by the shutdown.
func (j *Journal) Leaving() bool {
	select {
	case <-j.manager.drained:
		return !time.Now().Before(j.manager.leaveAt)
	default:
		return false
	}
}

// Interrupted reports whether the run's context ended for a reason that does not end the run.
func (j *Journal) Interrupted() bool { return interrupts(context.Cause(j.job.ctx)) }

func interrupts(cause error) bool {
	return errors.Is(cause, ErrSuspended) || errors.Is(cause, errShutdown) || errors.Is(cause, ErrFenced)
}

// Progress publishes text that a node streams. It is merged and checkpointed like any delta.
func (j *Journal) Progress(node, delta string) {
	j.out.mu.Lock()
	defer j.out.mu.Unlock()
	if delta != "" && j.out.takeLocked(len(delta)) {
		j.out.countTokenLocked()
		j.out.stream.NodeDelta(node, validText(delta))
	}
}

// Commit stores events of nodes in one write, and then publishes them. It waits
// for as long as the store is away, unless the run is told to stop.
func (j *Journal) Commit(events ...*protocol.Event) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.commitLocked(append(j.expireInheritedLocked(events), events...))
}

// expireInheritedLocked closes the approvals of nodes that end, or ask for something else, without having asked for them again.
func (j *Journal) expireInheritedLocked(events []*protocol.Event) (closed []*protocol.Event) {
	j.inherited = slices.DeleteFunc(j.inherited, func(a protocol.Approval) bool {
		over := slices.ContainsFunc(events, func(e *protocol.Event) bool {
			return e.Kind == protocol.KindNodeEnd && e.Node.ID == a.Node ||
				e.Kind == protocol.KindApproval && e.Approval.Node == a.Node && e.Approval.Decision.Status == protocol.ApprovalPending
		})
		if over && a.Decision.Status == protocol.ApprovalPending {
			a.Decision = j.manager.expire(j.job.ctx, j.job.User, a.ID)
			closed = append(closed, &protocol.Event{Kind: protocol.KindApproval, Approval: &a})
		}
		return over
	})
	return closed
}

func (j *Journal) commitLocked(events []*protocol.Event) error {
	if len(events) == 0 {
		return nil
	}
	size := 0
	j.out.mu.Lock()
	for _, e := range events {
		if size += e.Size(); e.Approval != nil {
			j.out.noteApprovalLocked(*e.Approval)
		}
	}
	fits := j.out.takeLocked(size)
	j.out.mu.Unlock()
	if !fits {
		return errTooLong
	}
	j.steps++
	step := Step{Run: j.job.Run.ID, Number: j.job.Run.Seq + j.steps, Events: events}
	_, err := Patiently(j.job.ctx, func() (struct{}, error) {
		ctx, cancel := detach(j.job.ctx)
		defer cancel()
		return struct{}{}, j.manager.store.CommitStep(ctx, j.manager.claimant.Node, step)
	})
	if errors.Is(err, ErrFenced) {
		j.job.cancel(err)
	}
	if err == nil {
		j.out.stream.EmitAll(events)
	}
	return err
}

// inherit returns, once, the approval that an earlier owner opened for the same request.
func (j *Journal) inherit(a protocol.Approval) (protocol.Approval, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for i, old := range slices.Backward(j.inherited) {
		if old.Node == a.Node && old.ToolName == a.ToolName && old.Arguments == a.Arguments {
			j.inherited = slices.Delete(j.inherited, i, i+1)
			return old, true
		}
	}
	return a, false
}

func (j *Journal) approval(a protocol.Approval) error {
	return j.Commit(&protocol.Event{Kind: protocol.KindApproval, Approval: &a})
}

// suspend leaves a run to whichever node claims it next. If the store is away, the lease sees to that.
func (m *Manager) suspend(j *job) {
	ctx, cancel := context.WithTimeout(m.ctx, storeTimeout)
	defer cancel()
	j.stream.Abandon()
	cancelled, err := m.store.Suspend(ctx, m.claimant.Node, j.Run)
	if cancelled != nil {
		m.announceEnded(j.User, cancelled)
	}
	m.log.Info("run left to another node", "run", j.Run.ID, "error", err)
}
