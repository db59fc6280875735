package v1

import (
	"cmp"

	"github.com/larkpal/larkpal/protocol"
)

// MessageView is a run's prompt or its answer. It is exported because a schema leaves out what is embedded otherwise.
type MessageView struct {
	ID           string                `json:"id"`
	Conversation string                `json:"conversation_id"`
	Run          string                `json:"run_id"`
	Agent        *string               `json:"agent_id"`
	Role         protocol.Role         `json:"role" enum:"user,assistant"`
	Content      string                `json:"content"`
	Channel      string                `json:"channel"`
	Status       protocol.Status       `json:"status" enum:"queued,running,completed,cancelled,error"`
	Attachments  []protocol.Attachment `json:"attachments,omitempty"`
	CreatedAt    Time                  `json:"created_at"`

	// Only an answer has the rest, and the last three only when it has ended.
	Model     string                  `json:"model,omitempty"`
	Thinking  string                  `json:"thinking,omitempty"`
	ToolCalls []protocol.ToolCallView `json:"tool_calls,omitzero" required:"false" nullable:"false"`
	Approvals []protocol.ApprovalView `json:"approvals,omitempty"`
	Reason    protocol.FinishReason   `json:"finish_reason,omitempty" enum:"stop,length,tool_calls,cancelled,error"`
	Usage     *protocol.UsageView     `json:"usage,omitempty"`
	Error     *protocol.Error         `json:"error,omitempty"`
}

func newMessageView(r *protocol.Run, role protocol.Role) MessageView {
	m := MessageView{
		ID: protocol.MessageID(r.ID, role), Conversation: r.Conversation, Run: r.ID, Agent: protocol.OrNull(r.Prompt.Options.Agent),
		Role: role, Channel: r.Prompt.Channel, Status: r.Status,
	}
	if role == protocol.RoleUser {
		m.Content, m.Attachments, m.CreatedAt = r.Prompt.Text, r.Prompt.Attachments, Time(r.CreatedAt)
		if r.Status != protocol.StatusQueued {
			m.Status = protocol.StatusCompleted
		}
		return m
	}
	answer := &r.Answer
	m.Content, m.CreatedAt = answer.Content, Time(cmp.Or(r.StartedAt, r.EndedAt))
	m.Model, m.Thinking, m.ToolCalls, m.Approvals = answer.Model, answer.Thinking, answer.ToolCallViews(), answer.ApprovalViews()
	if r.Status.Ended() {
		m.Reason, m.Usage, m.Error = answer.Outcome.Reason, new(answer.Outcome.Usage.View()), answer.Outcome.Error
	}
	return m
}
