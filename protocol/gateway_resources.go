package protocol

import "cmp"

// GatewaySession is a conversation as the Chat API shows it.
type GatewaySession struct {
	ID        string  `json:"id"`
	Title     string  `json:"title"`
	CreatedAt string  `json:"createdAt"`
	UpdatedAt string  `json:"updatedAt"`
	ActiveRun *string `json:"activeRunId"`
	Agent     string  `json:"agentId,omitempty"`
}

// NewGatewaySession converts a conversation.
func NewGatewaySession(c *Conversation) GatewaySession {
	return GatewaySession{c.ID, c.Title, WireTime(c.CreatedAt), WireTime(c.UpdatedAt), OrNull(c.ActiveRun), c.Agent}
}

// GatewayMessage is a prompt or an answer as the Chat API shows it.
type GatewayMessage struct {
	ID          string              `json:"id"`
	Run         string              `json:"runId"`
	Role        Role                `json:"role"`
	Content     string              `json:"content"`
	Channel     string              `json:"channel"`
	Status      Status              `json:"status"`
	CreatedAt   string              `json:"createdAt"`
	Attachments []gatewayAttachment `json:"attachments,omitempty"`
	*gatewayAnswer
}

type gatewayAttachment struct {
	Name      string `json:"name"`
	MediaType string `json:"mediaType"`
	Size      int    `json:"size"`
}

// NewGatewayMessage converts a run's prompt or answer.
func NewGatewayMessage(r *Run, role Role) GatewayMessage {
	m := GatewayMessage{ID: MessageID(r.ID, role), Run: r.ID, Role: role, Channel: r.Prompt.Channel, Status: r.Status}
	if role == RoleAssistant {
		m.Content, m.CreatedAt, m.gatewayAnswer = r.Answer.Content, WireTime(cmp.Or(r.StartedAt, r.EndedAt)), newGatewayAnswer(r)
		return m
	}
	m.Content, m.CreatedAt = r.Prompt.Text, WireTime(r.CreatedAt)
	for _, a := range r.Prompt.Attachments {
		m.Attachments = append(m.Attachments, gatewayAttachment(a))
	}
	if r.Status != StatusQueued {
		m.Status = StatusCompleted
	}
	return m
}

type gatewayAnswer struct {
	Model     string            `json:"model"`
	Thinking  string            `json:"thinking"`
	ToolCalls []gatewayToolCall `json:"toolCalls"`
	Approvals []gatewayApproval `json:"approvals"`
	Reason    FinishReason      `json:"finishReason,omitempty"`
	Usage     *gatewayUsage     `json:"usage,omitempty"`
	Error     *gatewayError     `json:"error,omitempty"`
}

func newGatewayAnswer(r *Run) *gatewayAnswer {
	a := &gatewayAnswer{
		Model: r.Answer.Model, Thinking: r.Answer.Thinking, Approvals: viewApprovals(&r.Answer, newGatewayApproval),
		ToolCalls: viewCalls(&r.Answer, func(c *ToolCall, offset int) gatewayToolCall {
			return gatewayToolCall{newGatewayTool(c), c.Status, c.input(), newGatewayToolResult(c), offset}
		}),
	}
	if o := r.Answer.Outcome; r.Status.Ended() {
		a.Reason, a.Usage, a.Error = o.Reason, newGatewayUsage(o.Usage), newGatewayError(o.Error)
	}
	return a
}

type gatewayToolCall struct {
	gatewayTool
	Status ToolStatus `json:"status"`
	Input  any        `json:"input"`
	gatewayToolResult
	ContentOffset int `json:"contentOffset"`
}

type gatewayTool struct {
	ID   string `json:"toolUseId"`
	Name string `json:"toolName"`
}

func newGatewayTool(c *ToolCall) gatewayTool { return gatewayTool{c.ID, c.Name} }

type gatewayToolResult struct {
	Output     string `json:"output"`
	IsError    bool   `json:"isError"`
	DurationMS int64  `json:"durationMs"`
}

func newGatewayToolResult(c *ToolCall) gatewayToolResult {
	return gatewayToolResult{c.Output, c.Failed, c.Elapsed.Milliseconds()}
}

type gatewayApproval struct {
	ID        string     `json:"approvalId"`
	ToolCall  string     `json:"toolUseId,omitempty"`
	ToolName  string     `json:"toolName,omitempty"`
	Input     any        `json:"input"`
	Questions []Question `json:"questions,omitempty"`
	ExpiresAt string     `json:"expiresAt"`
	Decision
}

func newGatewayApproval(a *Approval) gatewayApproval {
	return gatewayApproval{a.ID, a.ToolCall, a.ToolName, a.input(), a.Questions, WireTime(a.ExpiresAt), a.Decision}
}

type gatewayUsage struct {
	PromptTokens     int     `json:"promptTokens"`
	CompletionTokens int     `json:"completionTokens"`
	TotalTokens      int     `json:"totalTokens"`
	CostUSD          float64 `json:"costUsd,omitempty"`
}

func newGatewayUsage(u Usage) *gatewayUsage {
	return &gatewayUsage{u.PromptTokens, u.CompletionTokens, u.PromptTokens + u.CompletionTokens, u.CostUSD}
}

type gatewayError struct {
	Code       Code   `json:"code"`
	Message    string `json:"message"`
	RetryAfter int    `json:"retryAfter,omitempty"`
}

func newGatewayError(err *Error) *gatewayError {
	if err == nil {
		return nil
	}
	return &gatewayError{err.Code, err.Message, err.RetryAfter}
}
