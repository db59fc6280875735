package protocol

import "time"

// User is an identity. Everything stored or published belongs to one.
type User struct {
	Tenant string `json:"tenant"`
	OpenID string `json:"open_id"`
}

// Conversation is what the gateway calls a session.
type Conversation struct {
	ID        string    `json:"id"`
	Title     string    `json:"title"`
	Agent     string    `json:"agent,omitempty"`      // who answers a prompt that names no agent; empty for the node's runtime
	ActiveRun string    `json:"active_run,omitempty"` // the oldest run that has not ended
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// Presence counts a user's open connections by channel.
type Presence map[string]int

// Status is the stage of a run's life.
type Status string

// A run moves from queued to running to one of the other three, and may skip running.
const (
	StatusQueued    Status = "queued"
	StatusRunning   Status = "running"
	StatusCompleted Status = "completed"
	StatusCancelled Status = "cancelled"
	StatusError     Status = "error"
)

// Ended reports whether the status is final.
func (s Status) Ended() bool {
	return s == StatusCompleted || s == StatusCancelled || s == StatusError
}

// FinishReason says why an answer stopped.
type FinishReason string

// The reasons an answer stops.
const (
	FinishStop      FinishReason = "stop"
	FinishLength    FinishReason = "length"
	FinishToolCalls FinishReason = "tool_calls" // the turn limit came while the model still wanted tools
	FinishCancelled FinishReason = "cancelled"
	FinishError     FinishReason = "error"
)

// Run is one prompt and as much of its answer as the events up to Seq gave.
// A Run that has been published or returned from a store is never modified.
type Run struct {
	ID           string `json:"id"`
	Conversation string `json:"conversation"`
	Turn         int64  `json:"turn"` // place in the conversation, from 1
	Status       Status `json:"status"`
	Seq          uint64 `json:"seq"`
	Prompt       Prompt `json:"prompt"`
	Answer       Answer `json:"answer"`

	// Times are the store's.
	CreatedAt time.Time `json:"created_at"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
}

// Prompt is what a user asked, and how.
type Prompt struct {
	Text        string       `json:"text"`
	Channel     string       `json:"channel"`
	RequestID   string       `json:"request_id,omitempty"`
	UserID      string       `json:"user_id,omitempty"` // the userId of the sender's token
	Options     Options      `json:"options,omitzero"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// Unattended says that nobody is watching, so nothing waits for an approval.
	Unattended bool `json:"unattended,omitempty"`
}

// Attachment describes a file that came with a prompt. Its bytes are in the store.
type Attachment struct {
	Name      string `json:"name"` // one path element
	MediaType string `json:"media_type"`
	Size      int    `json:"size"`
}

// Options adjust one run. A zero field leaves the choice to the runtime.
type Options struct {
	// Agent is the id of the agent that answers, in place of the node's runtime.
	Agent string `json:"agent,omitempty"`
	// Workflow marks the run as an execution of that workflow, whose inputs are the prompt's text.
	Workflow        string `json:"workflow,omitempty"`
	WorkflowVersion int    `json:"workflow_version,omitempty"`

	MaxTurns     int     `json:"max_turns,omitempty"`
	Model        string  `json:"model,omitempty"`
	MaxBudgetUSD float64 `json:"max_budget_usd,omitempty"`
	Scenario     string  `json:"scenario,omitempty"`

	// Scratch gives the run a working directory of its own, which is removed afterwards.
	Scratch bool `json:"scratch,omitempty"`
	// ResultFile names a file that is kept if the run leaves it in its working directory.
	ResultFile string `json:"result_file,omitempty"`
}

// Answer is what a runtime produced.
type Answer struct {
	Model     string     `json:"model,omitempty"`
	Content   string     `json:"content,omitempty"`
	Thinking  string     `json:"thinking,omitempty"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	Approvals []Approval `json:"approvals,omitempty"`
	Nodes     []NodeRun  `json:"nodes,omitempty"` // of an execution, in the order in which they started
	Steps     int        `json:"steps,omitempty"` // model turns that have ended
	Outcome   Outcome    `json:"outcome,omitzero"`
}

// Outcome is how a run ended.
type Outcome struct {
	Reason   FinishReason  `json:"reason"`
	Usage    Usage         `json:"usage,omitzero"`
	Error    *Error        `json:"error,omitempty"` // set when Reason is FinishError
	Duration time.Duration `json:"duration,omitempty"`

	// Of an execution: its outputs as a JSON object, or the node that its Error comes from.
	Outputs    string `json:"outputs,omitempty"`
	FailedNode string `json:"failed_node,omitempty"`
}

// Status returns the status of a run that ended this way.
func (o Outcome) Status() Status {
	switch o.Reason {
	case FinishCancelled:
		return StatusCancelled
	case FinishError:
		return StatusError
	default:
		return StatusCompleted
	}
}

// Usage counts a model's tokens.
type Usage struct {
	PromptTokens     int     `json:"prompt_tokens"`
	CompletionTokens int     `json:"completion_tokens"`
	CostUSD          float64 `json:"cost_usd,omitempty"` // if the runtime knows
}

// Plus returns the sum of two.
func (u Usage) Plus(more Usage) Usage {
	return Usage{u.PromptTokens + more.PromptTokens, u.CompletionTokens + more.CompletionTokens, u.CostUSD + more.CostUSD}
}

// ToolStatus is the stage of a tool call.
type ToolStatus string

// The stages of a tool call, in order.
const (
	ToolStarted ToolStatus = "start"    // the model is writing its arguments
	ToolRunning ToolStatus = "progress" // the tool is at work
	ToolEnded   ToolStatus = "end"
)

// ToolCall is one use of a tool. In a run that has ended, every call has ended.
type ToolCall struct {
	ID        string        `json:"id"`
	Name      string        `json:"name,omitempty"`
	Status    ToolStatus    `json:"status,omitempty"`
	Arguments string        `json:"arguments,omitempty"` // as the model wrote them, so perhaps not valid JSON
	Output    string        `json:"output,omitempty"`
	Failed    bool          `json:"failed,omitempty"`
	Elapsed   time.Duration `json:"elapsed,omitempty"`
	Progress  *Progress     `json:"progress,omitempty"` // while it runs, if the tool says

	// Step is the model turn that made the call, from 0. ContentAt and ThinkingAt
	// are how many bytes of each the answer held when the call began.
	Step       int `json:"step,omitempty"`
	ContentAt  int `json:"content_at,omitempty"`
	ThinkingAt int `json:"thinking_at,omitempty"`
}

// Progress is how far a tool says it has got, in units of its own.
type Progress struct {
	Done    float64 `json:"done"`
	Total   float64 `json:"total,omitempty"` // 0 if it is not known
	Message string  `json:"message,omitempty"`
}

// Interrupted returns the call as it is recorded when its run ends before it does.
func (c ToolCall) Interrupted() ToolCall {
	c.Status, c.Failed, c.Progress, c.Output = ToolEnded, true, nil, "The run ended before this tool call finished."
	return c
}
