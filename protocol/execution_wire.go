package protocol

import (
	"encoding/json"
	"slices"
)

// encodeExecution writes an event of an execution. The Chat API has none, and the other dialects share names and data.
func (d Dialect) encodeExecution(e *Event, cursor string) []byte {
	if d == Gateway {
		return nil
	}
	name, data := executionEvent(e)
	switch {
	case name == "":
		return nil
	case d == Socket:
		f := appendField(make([]byte, 0, 256+len(data)), `{"type":`, "workflow."+name)
		f = appendField(f, `,"conversation_id":`, e.Conversation)
		f = appendField(f, `,"run_id":`, e.Run)
		f = appendField(f, `,"request_id":`, e.RequestID)
		f = appendField(f, `,"cursor":`, cursor)
		return append(append(append(f, `,"data":`...), data...), '}')
	default:
		return frameEvent(cursor, name, data)
	}
}

func executionEvent(e *Event) (name string, data []byte) {
	of := ExecutionRef{ExecutionID(e.Run), e.Workflow}
	switch e.Kind {
	case KindNodeText: // without reflection, like other deltas
		data = appendField(make([]byte, 0, 160+len(e.Text)), `{"execution_id":`, of.Execution)
		data = appendField(data, `,"workflow_id":`, of.Workflow)
		data = appendField(data, `,"node_id":`, e.Node.ID)
		return "node_progress", append(appendField(data, `,"delta":`, e.Text), '}')
	case KindNodeStart:
		n := e.Node
		return "node_start", Marshal(nodeStart{of, n.ID, n.Type, n.Attempt, n.Inputs})
	case KindNodeEnd:
		return "node_end", Marshal(nodeEnd{ExecutionRef: of, NodeExecution: newNodeExecution(e.Node)})
	case KindApproval:
		return "approval", Marshal(approvalEvent{of, newExecutionApproval(e.Approval)})
	case KindStart:
		return "execution_start", Marshal(executionStart{of, e.State.Prompt.Options.WorkflowVersion, WireTime(e.State.StartedAt)})
	case KindSnapshot:
		return "snapshot", Marshal(NewExecution(e.State))
	case KindError:
		return "execution_error", Marshal(executionError{of, newExecutionFailure(e.Outcome)})
	case KindEnd:
		o := e.Outcome
		return "execution_end", Marshal(executionEnd{of, StageOf(o.Status(), false), orNoFields(o.Outputs), o.Usage.View(), o.Duration.Milliseconds()})
	default:
		return "", nil
	}
}

type (
	// ExecutionRef is in all that clients see of an execution.
	ExecutionRef struct {
		Execution string `json:"execution_id"`
		Workflow  string `json:"workflow_id"`
	}
	executionStart struct {
		ExecutionRef
		Version   int    `json:"version"`
		StartedAt string `json:"started_at"`
	}
	nodeStart struct {
		ExecutionRef
		ID      string          `json:"node_id"`
		Type    string          `json:"node_type"`
		Attempt int             `json:"attempt"`
		Inputs  json.RawMessage `json:"inputs,omitempty"`
	}
	nodeEnd struct {
		ExecutionRef
		NodeExecution
		Inputs *struct{} `json:"inputs,omitempty"` // hidden: node_start has them
	}
	approvalEvent struct {
		ExecutionRef
		ExecutionApproval
	}
	executionError struct {
		ExecutionRef
		*ExecutionFailure
	}
	executionEnd struct {
		ExecutionRef
		Status     Stage           `json:"status"`
		Outputs    json.RawMessage `json:"outputs"`
		Usage      UsageView       `json:"usage"`
		DurationMS int64           `json:"duration_ms"`
	}
)

// ExecutionSummary is an execution as clients see it in a list.
type ExecutionSummary struct {
	ExecutionRef
	Version      int     `json:"version"`
	Status       Stage   `json:"status" enum:"queued,running,waiting,completed,failed,cancelled"`
	Conversation string  `json:"conversation_id" doc:"What a WebSocket subscribes to."`
	CreatedAt    string  `json:"created_at" format:"date-time"`
	StartedAt    *string `json:"started_at" format:"date-time"`
	CompletedAt  *string `json:"completed_at" format:"date-time"`
	DurationMS   *int64  `json:"duration_ms"`
}

// NewExecutionSummary reads nothing of a run's prompt or answer but its options.
func NewExecutionSummary(r *Run, asking bool) ExecutionSummary {
	s := ExecutionSummary{
		ExecutionRef: ExecutionRef{ExecutionID(r.ID), r.Prompt.Options.Workflow}, Version: r.Prompt.Options.WorkflowVersion,
		Status: StageOf(r.Status, asking), Conversation: r.Conversation,
		CreatedAt: WireTime(r.CreatedAt), StartedAt: timeOrNull(r.StartedAt), CompletedAt: timeOrNull(r.EndedAt),
	}
	if s.StartedAt != nil && s.CompletedAt != nil {
		s.DurationMS = new(r.EndedAt.Sub(r.StartedAt).Milliseconds())
	}
	return s
}

// Execution is all that clients see of one.
type Execution struct {
	ExecutionSummary
	Inputs    json.RawMessage     `json:"inputs"`
	Outputs   json.RawMessage     `json:"outputs"`
	Error     *ExecutionFailure   `json:"error"`
	Nodes     []NodeExecution     `json:"node_executions" nullable:"false"`
	Approvals []ExecutionApproval `json:"approvals" nullable:"false"`
	Usage     UsageView           `json:"usage"`
}

// NewExecution returns a run as an execution.
func NewExecution(r *Run) Execution {
	a := &r.Answer
	asking := slices.ContainsFunc(a.Approvals, func(a Approval) bool { return a.Decision.Status == ApprovalPending })
	x := Execution{
		ExecutionSummary: NewExecutionSummary(r, asking), Inputs: orNoFields(r.Prompt.Text), Outputs: orNoFields(a.Outcome.Outputs),
		Error: newExecutionFailure(&a.Outcome), Nodes: make([]NodeExecution, len(a.Nodes)),
		Approvals: viewApprovals(a, newExecutionApproval),
	}
	var usage Usage
	for i := range a.Nodes {
		x.Nodes[i], usage = newNodeExecution(&a.Nodes[i]), usage.Plus(a.Nodes[i].Usage)
	}
	x.Usage = usage.View()
	return x
}

// NodeExecution is a [NodeRun] as clients see it.
type NodeExecution struct {
	ID         string          `json:"node_id"`
	Type       string          `json:"node_type"`
	Status     Stage           `json:"status" enum:"running,waiting,completed,failed,cancelled,skipped"`
	Attempt    int             `json:"attempt"`
	Inputs     json.RawMessage `json:"inputs"`
	Outputs    json.RawMessage `json:"outputs"`
	Handle     string          `json:"handle,omitempty" doc:"The branch that it chose."`
	Error      *Error          `json:"error,omitempty"`
	Content    string          `json:"content,omitempty" doc:"What it has streamed so far."`
	Truncated  bool            `json:"truncated,omitempty" doc:"The model ran out of tokens."`
	StartedAt  *string         `json:"started_at" format:"date-time"`
	DurationMS int64           `json:"duration_ms"`
}

func newNodeExecution(n *NodeRun) NodeExecution {
	return NodeExecution{
		n.ID, n.Type, n.Stage, n.Attempt, orNoFields(n.Inputs), orNoFields(n.Outputs),
		n.Handle, n.Error, n.Content, n.Truncated, timeOrNull(n.StartedAt), n.Duration.Milliseconds(),
	}
}

// ExecutionFailure is why an execution failed, and at which node if at one.
type ExecutionFailure struct {
	Code    Code    `json:"code"`
	Message string  `json:"message"`
	Node    *string `json:"node_id"`
}

func newExecutionFailure(o *Outcome) *ExecutionFailure {
	if o.Error == nil {
		return nil
	}
	return &ExecutionFailure{o.Error.Code, o.Error.Message, OrNull(o.FailedNode)}
}

// ExecutionApproval is an [Approval] of an execution as clients see it.
type ExecutionApproval struct {
	ID        string     `json:"approval_id"`
	Node      string     `json:"node_id"`
	ToolName  string     `json:"tool_name"`
	Arguments any        `json:"arguments"`
	Questions []Question `json:"questions,omitempty"`
	ExpiresAt string     `json:"expires_at" format:"date-time"`
	Decision
}

func newExecutionApproval(a *Approval) ExecutionApproval {
	return ExecutionApproval{a.ID, a.Node, a.ToolName, a.input(), a.Questions, WireTime(a.ExpiresAt), a.Decision}
}

func orNoFields[T ~string | ~[]byte](object T) json.RawMessage {
	if len(object) == 0 {
		return json.RawMessage("{}")
	}
	return json.RawMessage(object)
}
