package task

import (
	"context"
	"errors"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// submitWithin is how long the node that started a task has to submit its run before others try.
const submitWithin = 3 * time.Second

func (m *Manager) startQueued(ctx context.Context) error {
	if m.draining() {
		return nil
	}
	started, err := m.store.StartTasks(ctx, m.limits.Running)
	for _, t := range started {
		m.workers.Go(func() { m.warn(m.follow(t), "task left to the sweep") })
	}
	return err
}

// follow sees a task through without delay. If it cannot, the sweep does.
func (m *Manager) follow(t *Task) error {
	ctx, cancel := context.WithTimeout(m.ctx, t.Timeout+stepTimeout)
	defer cancel()
	t, err := m.submit(ctx, t)
	if t == nil {
		return err
	}
	if t.Stop == "" {
		if err := m.awaitRun(ctx, t); err != nil {
			return err
		}
	}
	return m.advance(ctx, t)
}

func (m *Manager) awaitRun(ctx context.Context, t *Task) error {
	bell := hub.NewBell()
	events, err := m.hub.Subscribe(ctx, t.User, "", bell)
	if err != nil {
		return err
	}
	defer events.Close()
	if err := events.Follow(hub.Scope{Conversation: t.Conversation, Run: t.Run}, ""); err != nil {
		return err
	}
	for {
		entries, err := events.Read(ctx, nil)
		if err != nil || slices.ContainsFunc(entries, func(e *hub.Entry) bool { return e.Event.Kind == protocol.KindEnd }) {
			return err
		}
		if len(entries) == 0 {
			select {
			case <-bell:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

// sweep enforces timeouts, and moves on the tasks that no node follows.
func (m *Manager) sweep(ctx context.Context) error {
	tasks, err := m.store.NeglectedTasks(ctx, submitWithin)
	for _, t := range tasks {
		err = errors.Join(err, m.advance(ctx, t))
	}
	return err
}

// advance takes a running task as far as it can go without waiting.
func (m *Manager) advance(ctx context.Context, t *Task) (err error) {
	if t.Run == "" {
		// Even a task that is to stop: another node may be submitting it, and only the key finds that run.
		if t, err = m.submit(ctx, t); t == nil {
			return err
		}
	}
	if t.Stop != "" {
		if err := m.cancelRun(ctx, t); err != nil {
			return err
		}
	}
	r, err := m.store.Run(ctx, t.User, t.Run)
	switch {
	case protocol.HasCode(err, protocol.CodeNotFound): // its user has deleted the conversation
		return m.end(ctx, t, t.Stop.Outcome())
	case err != nil || !r.Status.Ended():
		return err
	}
	if t, err = m.store.Task(ctx, t.ID); err != nil || t.Status.Ended() { // for why it was stopped, if it was
		return err
	}
	file, err := m.store.ReadBlob(ctx, r.Conversation, run.ResultBlob(r.ID))
	if err != nil {
		return err
	}
	return m.end(ctx, t, outcomeOf(r, file, t.Stop))
}

// submit returns the task with its run, or nil if there is no more to do for now.
func (m *Manager) submit(ctx context.Context, t *Task) (*Task, error) {
	in, err := m.store.TaskInput(ctx, t.Key)
	if in == nil {
		return nil, err
	}
	receipt, err := m.runs.Submit(ctx, run.Submission{User: t.User, Conversation: t.Conversation, Prompt: in.Prompt, Files: in.Files, Key: t.Key})
	switch {
	case err == nil:
		return m.store.AttachRun(ctx, t.Key, receipt.Run)
	case t.Stop != "":
		return nil, m.end(ctx, t, t.Stop.Outcome())
	case protocol.HasCode(err, protocol.CodeUnavailable), protocol.HasCode(err, protocol.CodeTooMany):
		return nil, err // worth trying until the timeout
	default:
		return nil, m.end(ctx, t, failure(err))
	}
}

func (m *Manager) cancelRun(ctx context.Context, t *Task) error {
	_, err := m.runs.Cancel(ctx, run.Cancellation{User: t.User, Conversation: t.Conversation, Run: t.Run})
	return unlessGone(err)
}

func outcomeOf(r *protocol.Run, resultFile []byte, stop Stop) Outcome {
	switch reason := r.Answer.Outcome.Reason; {
	case reason == protocol.FinishCancelled:
		return stop.Outcome()
	case reason == protocol.FinishError:
		return Outcome{Status: Failed, Error: r.Answer.Outcome.Error}
	case !utf8.Valid(resultFile):
		return failure(protocol.Errorf(protocol.CodeModelResponse, "the result file is not UTF-8 text"))
	case len(resultFile) > 0:
		return Outcome{Status: Success, Result: string(resultFile)}
	case reason == protocol.FinishToolCalls:
		return failure(protocol.Errorf(protocol.CodeModelResponse, "the turn limit came before the answer"))
	case reason == protocol.FinishLength:
		return failure(protocol.Errorf(protocol.CodeModelResponse, "a limit on length or cost cut the answer short"))
	default:
		return Outcome{Status: Success, Result: lastWords(r.Answer)}
	}
}

func (m *Manager) end(ctx context.Context, t *Task, outcome Outcome) error {
	first, err := m.store.EndTask(ctx, t, outcome)
	if first {
		m.log.InfoContext(ctx, "task ended", "task", t.ID, "run", t.Run, "status", outcome.Status)
	}
	m.ended(t.ID)
	return err
}

func (m *Manager) deleteExpired(ctx context.Context) error {
	for {
		tasks, err := m.store.ExpiredTasks(ctx, m.limits.Retention, choreBatch)
		if len(tasks) == 0 {
			return err
		}
		for _, t := range tasks {
			if t.Ownerless() {
				if err := unlessGone(m.runs.DeleteConversation(ctx, t.User, t.Conversation)); err != nil {
					return err
				}
			}
			if err := m.store.DeleteTask(ctx, t.Key); err != nil {
				return err
			}
		}
	}
}

// unlessGone is for work on something that may have been deleted meanwhile.
func unlessGone(err error) error {
	if protocol.HasCode(err, protocol.CodeNotFound) {
		return nil
	}
	return err
}
