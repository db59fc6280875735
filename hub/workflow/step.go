package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const maxRetryDelay = time.Minute

// step is a node at work, in a goroutine of its own. Its work may call its methods concurrently.
type step struct {
	*Parts
	request *run.Request
	node    *node
	reports chan<- report
	do      work

	mu     sync.Mutex // held until a change has been stored
	state  protocol.NodeRun
	asking int
	// The attempt's clock, which stands still while it waits for a person.
	timer    *time.Timer
	deadline time.Time
	left     time.Duration
}

// report is what a step tells the scheduler: its new state, and at its end also how that went.
type report struct {
	kind   protocol.Kind
	node   *node
	state  protocol.NodeRun
	stored chan<- error

	outcome outcome
	err     error
}

// final marks a failure that another attempt must not follow.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

func (st *step) tenant() string { return st.request.User.Tenant }

func (st *step) run(ctx context.Context) {
	o, err := st.attempt(ctx)
	delay := defaultRetryDelay
	if ms := st.node.common.RetryDelayMS; ms != nil {
		delay = time.Duration(*ms) * time.Millisecond
	}
	for ; err != nil && st.state.Attempt <= st.node.common.Retries && !errors.As(err, new(final)); delay = min(2*delay, maxRetryDelay) {
		if !hub.Sleep(ctx, delay) || st.change(protocol.KindNodeStart, st.node.attempt) != nil {
			break
		}
		o, err = st.attempt(ctx)
	}
	st.reports <- report{kind: protocol.KindNodeEnd, node: st.node, state: st.state, outcome: o, err: err}
}

func (st *step) attempt(ctx context.Context) (o outcome, err error) {
	if ctx.Err() != nil {
		return o, ctx.Err()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if limit := cmp.Or(time.Duration(st.node.common.TimeoutMS)*time.Millisecond, st.node.kind.timeout); st.node.kind.timeout > 0 {
		st.deadline = time.Now().Add(limit)
		st.timer = time.AfterFunc(limit, func() { cancel(protocol.Errorf(st.node.kind.timeoutCode, "it did not finish within %v", limit)) })
		defer st.timer.Stop()
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("node panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	if o, err = st.do(ctx, st); err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return o, err
}

// change returns when the node's new state has been stored.
func (st *step) change(kind protocol.Kind, to func(protocol.NodeRun) protocol.NodeRun) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.storeLocked(kind, to(st.state))
}

func (st *step) storeLocked(kind protocol.Kind, state protocol.NodeRun) error {
	stored := make(chan error, 1)
	st.state = state
	st.reports <- report{kind: kind, node: st.node, state: state, stored: stored}
	return <-stored
}

// act must succeed before the work does anything that is not safe to repeat.
func (st *step) act() error {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.state.Acting {
		return nil
	}
	st.state.Stage, st.state.Acting = protocol.StageRunning, true
	return st.storeLocked(protocol.KindNodeState, st.state)
}

// idle takes back a type's claim that it acts from the start. The next stored change says so.
func (st *step) idle() {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.state.Acting = false
}

// ask waits for a person. After a change of server, the same request waits on for the same approval.
func (st *step) ask(ctx context.Context, a protocol.Approval) (protocol.Decision, error) {
	if err := st.beginWait(); err != nil {
		return protocol.Decision{}, err
	}
	defer st.endWait()
	a.Node, a.ExpiresAt = st.node.ID, cmp.Or(a.ExpiresAt, time.Now().Add(defaultApprovalLife))
	return st.request.Ask(ctx, a)
}

func (st *step) beginWait() error {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.asking++; st.asking == 1 && st.timer != nil {
		st.timer.Stop()
		st.left = time.Until(st.deadline)
	}
	if st.state.Stage == protocol.StageWaiting {
		return nil
	}
	st.state.Stage = protocol.StageWaiting
	return st.storeLocked(protocol.KindNodeState, st.state)
}

// endWait leaves the stage to the next stored change, which is to act or to end.
func (st *step) endWait() {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.asking--; st.asking == 0 && st.timer != nil {
		st.deadline = time.Now().Add(st.left)
		st.timer.Reset(st.left)
	}
}

// resume says that the work goes on after a wait.
func (st *step) resume() error {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.asking > 0 || st.state.Stage != protocol.StageWaiting {
		return nil
	}
	st.state.Stage = protocol.StageRunning
	return st.storeLocked(protocol.KindNodeState, st.state)
}

func (st *step) progress(text string) { st.request.Journal.Progress(st.node.ID, text) }

func (st *step) spend(usage protocol.Usage) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.state.Usage = st.state.Usage.Plus(usage)
}
