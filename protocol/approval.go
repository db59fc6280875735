package protocol

import "time"

// Approval is a runtime's request for a person's leave to call a tool, or for answers to questions.
type Approval struct {
	ID        string     `json:"id"`
	Node      string     `json:"node,omitempty"` // of a workflow, if one asks
	ToolCall  string     `json:"tool_call,omitempty"`
	ToolName  string     `json:"tool_name,omitempty"`
	Arguments string     `json:"arguments,omitempty"` // JSON
	Questions []Question `json:"questions,omitempty"`
	ExpiresAt time.Time  `json:"expires_at"`
	Decision  Decision   `json:"decision"`
}

// Question is one thing that an approval asks. Clients see it in this form.
type Question struct {
	Text     string   `json:"question"`
	Options  []string `json:"options,omitempty"`  // suggestions; any answer is taken
	Multiple bool     `json:"multiple,omitempty"` // more than one option may apply
}

// ApprovalStatus is where an approval stands.
type ApprovalStatus string

// An approval is pending until it gets one of the other three. In a run that has ended, none is pending.
const (
	ApprovalPending ApprovalStatus = "pending"
	ApprovalAllowed ApprovalStatus = "allowed"
	ApprovalDenied  ApprovalStatus = "denied"
	ApprovalExpired ApprovalStatus = "expired" // nobody answered in time, which counts as a denial
)

// Decision is the answer to an approval. Clients see it in this form.
type Decision struct {
	Status  ApprovalStatus    `json:"status"`
	Answers map[string]string `json:"answers,omitempty"` // by the text of the question
	Channel string            `json:"channel,omitempty"` // where it was given
}

// Allowed reports whether the runtime may go ahead.
func (d Decision) Allowed() bool { return d.Status == ApprovalAllowed }
