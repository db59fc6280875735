package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"time"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/schema"
	"github.com/larkpal/larkpal/protocol"
)

// MaxParallel bounds the nodes of one execution that are at work. Those that wait for a person do not count.
const MaxParallel = 16

var errCutOff = protocol.Errorf(protocol.CodeUnavailable,
	"its server stopped after it had begun a tool call, which may have taken effect; a retry_count would let it be repeated")

// scheduler takes an execution as far as it can on this server. One goroutine owns it.
//
// It works in rounds: it takes all that its steps have reported, starts what is
// ready, and commits the lot in one write. Only then do those steps begin.
type scheduler struct {
	parts   *Parts
	request run.Request
	input   any
	states  []state // by the index of their node
	budget  budget

	ready   []*state // all their edges have resolved
	live    map[*state]bool
	reports chan report
	stop    context.CancelCauseFunc
	failed  *state

	// What the round has gathered.
	events  []*protocol.Event
	waiting []chan<- error
	starts  []*step
}

// state is a node in one execution.
type state struct {
	*node
	protocol.NodeRun
	unresolved int  // edges that lead here
	taken      bool // one of them was
	result     any
	parsed     bool // result has been read from the outputs
}

func newScheduler(parts *Parts, req run.Request, p *plan, input any) *scheduler {
	s := &scheduler{parts: parts, request: req, input: input, states: make([]state, len(p.nodes)), live: map[*state]bool{}, reports: make(chan report, MaxParallel)}
	for i, n := range p.nodes {
		s.states[i] = state{node: n, NodeRun: protocol.NodeRun{ID: n.ID, Type: n.Type}, unresolved: len(n.sources)}
	}
	for _, past := range req.Journal.Past() {
		st := &s.states[p.byID[past.ID].index]
		s.budget.restore(&past)
		past.Inputs = nil // they have been told
		if st.NodeRun = past; past.Stage == protocol.StageFailed {
			s.failed = st
		}
	}
	s.states[0].taken, s.ready = true, []*state{&s.states[0]} // only the start node comes after no other
	return s
}

func (s *scheduler) run(ctx context.Context) (run.Result, error) {
	ctx, s.stop = context.WithCancelCause(ctx)
	defer s.stop(nil)
	journal := s.request.Journal
	for draining := journal.Draining(); ; {
		s.advance(ctx)
		s.commit(ctx)
		if len(s.live) == 0 {
			return s.result(ctx)
		}
		if draining == nil && s.parked() {
			s.stop(run.ErrSuspended)
		}
		select {
		case r := <-s.reports:
			s.take(ctx, r)
			for range len(s.reports) {
				s.take(ctx, <-s.reports)
			}
		case <-draining:
			draining = nil
		}
	}
}

// advance deals with the nodes that are ready, and those that become so on the way.
func (s *scheduler) advance(ctx context.Context) {
	var later []*state
	for ; len(s.ready) > 0 && ctx.Err() == nil && s.failed == nil; s.ready = s.ready[1:] {
		switch st := s.ready[0]; {
		case st.Stage == protocol.StageCompleted || st.Stage == protocol.StageSkipped: // on another server
			s.resolveEdges(st)
		case !st.taken:
			s.end(st, protocol.StageSkipped)
		case !st.kind.instant && (s.working() >= MaxParallel || s.request.Journal.Leaving()):
			later = append(later, st)
		default:
			s.start(ctx, st)
		}
	}
	s.ready = append(later, s.ready...)
}

func (s *scheduler) working() (n int) {
	for st := range s.live {
		if st.Stage == protocol.StageRunning {
			n++
		}
	}
	return n
}

// parked reports whether another server could go on from here at no loss.
func (s *scheduler) parked() bool {
	for st := range s.live {
		if st.Stage != protocol.StageWaiting || st.Acting {
			return false
		}
	}
	return true
}

func (s *scheduler) start(ctx context.Context, st *state) {
	if st.Acting && st.Attempt > st.common.Retries {
		s.fail(st, errCutOff)
		return
	}
	sc := &scope{input: s.input, result: s.resultOf}
	do := st.action.bind(sc)
	if st.Stage != protocol.StageWaiting || st.Acting || st.Content != "" { // else it simply waits on
		first := st.Attempt == 0
		st.StartedAt = cmp.Or(st.StartedAt, time.Now())
		st.NodeRun = st.attempt(st.NodeRun)
		if started := s.record(protocol.KindNodeStart, st); first {
			started.Inputs = s.budget.inputs(sc.shown)
		}
	}
	switch {
	case sc.err != nil:
		s.fail(st, sc.err)
	case st.kind.instant:
		o, err := do(ctx, nil)
		s.finish(ctx, st, o, err)
	default:
		s.live[st], s.starts = true, append(s.starts, &step{Parts: s.parts, request: &s.request, node: st.node, reports: s.reports, do: do, state: st.NodeRun})
	}
}

// attempt returns a node's state as its next attempt begins.
func (n *node) attempt(r protocol.NodeRun) protocol.NodeRun {
	r.Stage, r.Attempt, r.Acting, r.Content = protocol.StageRunning, r.Attempt+1, n.kind.acts, ""
	return r
}

func (s *scheduler) take(ctx context.Context, r report) {
	switch st := &s.states[r.node.index]; {
	case r.kind == protocol.KindNodeEnd:
		st.NodeRun = r.state
		delete(s.live, st)
		s.finish(ctx, st, r.outcome, r.err)
	case ctx.Err() != nil: // what it is about to do will not happen
		r.stored <- ctx.Err()
	default:
		st.NodeRun = r.state
		s.record(r.kind, st)
		s.waiting = append(s.waiting, r.stored)
	}
}

func (s *scheduler) finish(ctx context.Context, st *state, o outcome, err error) {
	if err == nil {
		if o.outputs == nil {
			o.outputs = map[string]any{st.outputName(): o.result}
		}
		st.Outputs, err = s.budget.outputs(o.outputs)
	}
	switch {
	case err == nil:
		st.Handle, st.Truncated = o.handle, o.truncated
		s.end(st, protocol.StageCompleted)
	case ctx.Err() == nil:
		s.fail(st, err)
	case !s.request.Journal.Interrupted() && !errors.Is(context.Cause(ctx), run.ErrSuspended):
		s.end(st, protocol.StageCancelled)
	}
}

// fail ends the execution, and so cancels the nodes that are at work.
func (s *scheduler) fail(st *state, err error) {
	if st.Error = protocol.Public(err); st.Error.Code == protocol.CodeInternal {
		s.parts.Log.Error("node failed", "run", s.request.Run, "node", st.node.ID, "error", err)
	}
	s.end(st, protocol.StageFailed)
	s.failed = st
	s.stop(nil)
}

func (s *scheduler) end(st *state, stage protocol.Stage) {
	if st.Stage, st.Content = stage, ""; stage != protocol.StageSkipped {
		st.Duration = time.Since(st.StartedAt)
	}
	s.record(protocol.KindNodeEnd, st)
	s.resolveEdges(st)
}

func (s *scheduler) resolveEdges(from *state) {
	for _, e := range from.edges {
		to := &s.states[e.target.index]
		to.taken = to.taken || from.Stage == protocol.StageCompleted && e.handle == from.Handle
		if to.unresolved--; to.unresolved == 0 {
			s.ready = append(s.ready, to)
		}
	}
}

// record adds an event with the node as it now stands to the round.
func (s *scheduler) record(kind protocol.Kind, st *state) *protocol.NodeRun {
	now := st.NodeRun
	s.events = append(s.events, &protocol.Event{Kind: kind, Node: &now})
	return &now
}

// commit stores the round, and then lets its steps go on. If it fails they find their context ended.
func (s *scheduler) commit(ctx context.Context) {
	err := s.request.Journal.Commit(s.events...)
	if err != nil {
		s.stop(err)
	}
	for _, stored := range s.waiting {
		stored <- err
	}
	for _, st := range s.starts {
		go st.run(ctx) // run returns only once each has reported its end
	}
	s.events, s.waiting, s.starts = nil, nil, nil
}

// resultOf reads a result from the node's outputs, as it must after a change of server.
func (s *scheduler) resultOf(n *node) (any, bool) {
	st := &s.states[n.index]
	if st.Stage == protocol.StageCompleted && !st.parsed {
		outputs, _ := schema.Parse(st.Outputs) // finish wrote them
		st.result, _ = dig(outputs, []string{n.outputName()})
		st.parsed = true
	}
	return st.result, st.parsed
}

func (s *scheduler) result(ctx context.Context) (run.Result, error) {
	var result run.Result
	outputs := map[string]json.RawMessage{}
	for i := range s.states {
		st := &s.states[i]
		result.Usage = result.Usage.Plus(st.Usage)
		if st.node.Type == typeEnd && st.Stage == protocol.StageCompleted {
			var own map[string]json.RawMessage
			if err := json.Unmarshal(st.Outputs, &own); err != nil {
				return result, err
			}
			maps.Copy(outputs, own)
		}
	}
	switch {
	case s.failed != nil:
		result.FailedNode = s.failed.node.ID
		return result, protocol.Errorf(s.failed.Error.Code, "node %s failed: %v", result.FailedNode, s.failed.Error)
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	case len(s.ready) > 0:
		return result, run.ErrSuspended
	}
	result.Outputs = string(protocol.Marshal(outputs))
	return result, nil
}
