package protocol

import (
	"slices"
	"strings"
)

// Fold builds a Run from its events, in time proportional to their size.
// It is not safe for concurrent use.
type Fold struct {
	run               Run
	content, thinking strings.Builder
	calls             []*foldedCall
	callByID          map[string]*foldedCall
	nodes             nodeFold
}

type foldedCall struct {
	ToolCall
	written strings.Builder // arguments so far
}

// NewFold returns a Fold that continues from the given state.
func NewFold(from *Run) *Fold {
	f := new(Fold)
	f.reset(from)
	return f
}

func (f *Fold) reset(to *Run) {
	*f = Fold{run: *to}
	f.content.WriteString(to.Answer.Content)
	f.thinking.WriteString(to.Answer.Thinking)
	for _, call := range to.Answer.ToolCalls {
		f.addCall(call)
	}
	for _, node := range to.Answer.Nodes {
		f.nodes.set(node)
	}
}

func (f *Fold) addCall(call ToolCall) {
	folded := &foldedCall{ToolCall: call}
	if call.Status == ToolStarted {
		folded.written.WriteString(call.Arguments)
	}
	if f.callByID == nil {
		f.callByID = make(map[string]*foldedCall)
	}
	f.calls, f.callByID[call.ID] = append(f.calls, folded), folded
}

// Seq returns the number of the last event applied.
func (f *Fold) Seq() uint64 { return f.run.Seq }

// Status returns the run's status.
func (f *Fold) Status() Status { return f.run.Status }

// Apply adds the run's next event.
func (f *Fold) Apply(e *Event) {
	switch e.Kind {
	case KindPrompt, KindStart, KindSnapshot:
		f.reset(e.State)
	case KindText:
		f.content.WriteString(e.Text)
	case KindThinking:
		f.thinking.WriteString(e.Text)
	case KindToolStart:
		f.addCall(ToolCall{
			ID: e.Tool.ID, Name: e.Tool.Name, Status: ToolStarted,
			Step: f.run.Answer.Steps, ContentAt: f.content.Len(), ThinkingAt: f.thinking.Len(),
		})
	case KindToolDelta, KindToolRun, KindToolProgress, KindToolEnd:
		if call := f.callByID[e.Tool.ID]; call != nil {
			call.apply(e)
		}
	case KindApproval:
		// A copy each time, since states that were handed out share the list.
		approvals := slices.Clone(f.run.Answer.Approvals)
		if at := slices.IndexFunc(approvals, func(a Approval) bool { return a.ID == e.Approval.ID }); at >= 0 {
			approvals[at] = *e.Approval
		} else {
			approvals = append(approvals, *e.Approval)
		}
		f.run.Answer.Approvals = approvals
	case KindNodeStart, KindNodeState, KindNodeEnd:
		f.nodes.set(*e.Node)
	case KindNodeText:
		f.nodes.add(e.Node.ID, e.Text)
	case KindTurnEnd:
		f.run.Answer.Steps++
	case KindEnd:
		f.run.Status, f.run.Answer.Outcome = e.Outcome.Status(), *e.Outcome
		f.nodes.end()
		for _, call := range f.calls {
			if call.Status != ToolEnded {
				call.ToolCall = call.Interrupted()
			}
		}
		f.run.Answer.Approvals = slices.Clone(f.run.Answer.Approvals)
		for i := range f.run.Answer.Approvals {
			if decision := &f.run.Answer.Approvals[i].Decision; decision.Status == ApprovalPending {
				decision.Status = ApprovalExpired
			}
		}
	default:
	}
	f.run.Seq = e.Seq
}

func (c *foldedCall) apply(e *Event) {
	c.Progress = e.Tool.Progress
	switch e.Kind {
	case KindToolDelta:
		c.written.WriteString(e.Text)
		c.Arguments = c.written.String()
	case KindToolEnd:
		c.Status, c.Output, c.Failed, c.Elapsed = ToolEnded, e.Tool.Output, e.Tool.Failed, e.Tool.Elapsed
	default:
		c.Status, c.Elapsed = ToolRunning, e.Tool.Elapsed
	}
}

// Run returns the state so far, which later events do not change.
func (f *Fold) Run() *Run {
	run := f.run
	run.Answer.Content, run.Answer.Thinking = f.content.String(), f.thinking.String()
	run.Answer.Nodes = f.nodes.nodes()
	run.Answer.ToolCalls = slices.Grow([]ToolCall(nil), len(f.calls))
	for _, call := range f.calls {
		run.Answer.ToolCalls = append(run.Answer.ToolCalls, call.ToolCall)
	}
	return &run
}

// Ended returns the run as it is after an end event numbered seq.
func (r *Run) Ended(outcome Outcome, seq uint64) *Run {
	f := NewFold(r)
	f.Apply(&Event{Kind: KindEnd, Seq: seq, Outcome: &outcome})
	return f.Run()
}

// Queued returns the run as it was when its prompt was stored.
func (r *Run) Queued() *Run {
	return &Run{ID: r.ID, Conversation: r.Conversation, Turn: r.Turn, Status: StatusQueued, Prompt: r.Prompt, CreatedAt: r.CreatedAt}
}
