package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// stopGrace is how long a runtime has to return after its context ends.
	stopGrace = 2 * time.Second
	// storeRetry is the pause between a run's attempts to reach the store.
	storeRetry = 250 * time.Millisecond
)

// Why a job's context ends.
var (
	errCancelled = errors.New("cancelled")
	errShutdown  = protocol.Errorf(protocol.CodeUnavailable, "the server stopped before the answer was finished")
)

// job is a run that executes on this node. It holds a slot.
type job struct {
	Owned
	ctx     context.Context
	cancel  context.CancelCauseFunc
	stream  *hub.Stream // set, under Manager.mu, when the start has been published
	output  atomic.Pointer[output]
	journal *Journal // nil unless it executes a workflow
}

// claim starts a conversation's next run, if it has one and this node has room.
func (m *Manager) claim(conversation string) {
	if !m.reserve() {
		return
	}
	ctx, cancel := context.WithTimeout(m.ctx, storeTimeout)
	defer cancel()
	owned, err := m.store.Claim(ctx, conversation, m.claimant)
	if owned == nil {
		if err != nil && m.ctx.Err() == nil {
			m.log.Warn("queued run not started yet", "conversation", conversation, "error", err)
		}
		m.release()
		return
	}
	go m.execute(m.register(*owned))
}

// register makes a claimed run known, so that it can be stopped. execute must follow.
func (m *Manager) register(owned Owned) *job {
	j := &job{Owned: owned}
	j.ctx, j.cancel = context.WithCancelCause(context.Background())
	m.mu.Lock()
	defer m.mu.Unlock()
	m.jobs[owned.Run.ID] = j
	if m.halted {
		j.cancel(errShutdown)
	}
	return j
}

// execute sees a job through to its end and releases its slot, which Shutdown waits for.
func (m *Manager) execute(j *job) {
	defer m.release()
	m.metrics.active.Inc()
	defer m.metrics.active.Dec()

	stream := m.hub.Open(j.User, j.Run)
	m.mu.Lock()
	j.stream = stream
	m.mu.Unlock()

	queued := false
	if outcome, over := m.answer(j); over {
		queued = m.finish(j, stream.Seal(outcome))
	} else {
		m.suspend(j)
	}

	m.retire(j)
	j.cancel(nil)
	if queued {
		m.claim(j.Run.Conversation)
	}
}

// answer lets the runtime write the answer, and returns how that ended. A run that is not over goes on elsewhere.
func (m *Manager) answer(j *job) (outcome protocol.Outcome, over bool) {
	began := time.Now()
	out := newOutput(j.stream, j.cancel, func() { m.metrics.firstToken.Observe(time.Since(began).Seconds()) })
	j.output.Store(out)
	j.journal = m.newJournal(j, out)
	result, err := m.callRuntime(j, out)
	out.close()

	if j.Run.Seq >= protocol.SeqTerm {
		began = j.Run.StartedAt
	}
	outcome = protocol.Outcome{Reason: cmp.Or(result.Reason, protocol.FinishStop), Usage: result.Usage, Duration: time.Since(began)}
	// A runtime that was told to stop may return anything, so the cause decides.
	switch err = cmp.Or(context.Cause(j.ctx), err); {
	case j.journal != nil && interrupts(err):
		return outcome, false
	case errors.Is(err, errCancelled), errors.Is(err, ErrFenced):
		outcome.Reason = protocol.FinishCancelled
	case err != nil, outcome.Reason == protocol.FinishError:
		outcome.Reason, outcome.Error, outcome.FailedNode = protocol.FinishError, protocol.Public(err), result.FailedNode
		m.log.Warn("run failed", "run", j.Run.ID, "request_id", j.Run.Prompt.RequestID, "runtime", m.answerer(j.Run.Prompt.Options), "error", loggable(err, result))
	default:
		outcome.Outputs = result.Outputs
	}
	return outcome, true
}

// loggable leaves out the words of a provider or a workflow's node, which may quote the prompt.
func loggable(err error, result Result) any {
	if result.FailedNode != "" {
		return fmt.Sprintf("error %d at node %s", protocol.Public(err).Code, result.FailedNode)
	}
	if public := protocol.Public(err); public.Code >= protocol.CodeModelNotFound {
		return strings.Replace(err.Error(), public.Message, fmt.Sprintf("model provider error %d", public.Code), 1)
	}
	return err
}

// callRuntime returns when Execute does, or stopGrace after it was told to.
func (m *Manager) callRuntime(j *job, out *output) (Result, error) {
	type returned struct {
		Result
		err error
	}
	done := make(chan returned, 1)
	go func() {
		var r returned
		defer func() {
			if p := recover(); p != nil {
				r.err = fmt.Errorf("runtime panicked: %v\n%s", p, debug.Stack())
			}
			done <- r
		}()
		r.Result, r.err = m.equipAndExecute(j, out)
	}()
	select {
	case r := <-done:
		return r.Result, r.err
	case <-j.ctx.Done():
	}
	select {
	case r := <-done:
		return r.Result, r.err
	case <-time.After(stopGrace):
		m.log.Warn("runtime ignored the request to stop", "run", j.Run.ID, "runtime", m.answerer(j.Run.Prompt.Options))
		return Result{}, nil
	}
}

// equipAndExecute makes the runtime's request, and tidies up after it.
func (m *Manager) equipAndExecute(j *job, out *output) (Result, error) {
	execute, outfitter := m.runtime.Execute, m.outfitter
	if specialist := m.specialist(j.Run.Prompt.Options); specialist != nil {
		execute, outfitter = specialist.Execute, bare{}
	}
	kit, err := Patiently(j.ctx, func() (Kit, error) { return outfitter.Kit(j.ctx, j.User, j.Run.Prompt) })
	if err != nil {
		return Result{}, err
	}
	blobs := conversationBlobs{m.store, j.Run}
	dir := m.dirs.of(j.ctx, j.Run, blobs)
	defer dir.release()
	result, err := execute(j.ctx, Request{
		User: j.User, Conversation: j.Run.Conversation, Run: j.Run.ID, Prompt: j.Run.Prompt,
		Dir: dir.path, Kit: kit, Blobs: blobs, Journal: j.journal,
		History: runsBefore(j.Run.Turn, firstHistoryPage, func(turn int64, limit int) ([]*protocol.Run, error) {
			return Patiently(j.ctx, func() ([]*protocol.Run, error) { return m.store.Runs(j.ctx, j.User, j.Run.Conversation, turn, limit) })
		}),
		Ask: func(ctx context.Context, a protocol.Approval) (protocol.Decision, error) {
			return m.ask(ctx, j, out, a)
		},
	}, out)
	if j.Run.Prompt.Options.Scratch {
		m.stopRuntime(j.ctx, j.Run.Conversation)
	}
	if err == nil {
		err = dir.keepResult()
	}
	return result, err
}

// Patiently repeats a read for as long as the store is away, so that an outage
// delays a prompt that has been accepted instead of failing it.
func Patiently[T any](ctx context.Context, read func() (T, error)) (T, error) {
	for {
		value, err := read()
		if !errors.Is(err, ErrStoreAway) {
			return value, err
		}
		if !hub.Sleep(ctx, storeRetry) {
			return value, err
		}
	}
}

// finish stores the run's end, however long the store is away, and then
// publishes it. It reports whether prompts wait behind it.
func (m *Manager) finish(j *job, run *protocol.Run) (queued bool) {
	log := m.log.With("run", run.ID, "conversation", run.Conversation, "request_id", run.Prompt.RequestID)
	for attempt := 0; ; attempt++ {
		ctx, cancel := context.WithTimeout(m.ctx, storeTimeout)
		stored, err := m.store.Finish(ctx, m.claimant.Node, run)
		cancel()
		switch {
		case err == nil:
			run = stored.Run
			j.stream.End(run)
			m.metrics.count(run)
			log.Info("run ended", "status", run.Status, "duration", run.Answer.Outcome.Duration)
			return stored.Queued
		case errors.Is(err, ErrFenced), m.ctx.Err() != nil:
			j.stream.Abandon()
			log.Info("run given up", "error", err)
			return false
		case attempt == 0:
			log.Warn("answer not stored yet", "error", err)
		}
		hub.Sleep(m.ctx, storeRetry)
	}
}
