package protocol

import "time"

// Types of the frames that a WebSocket client sends.
const (
	FrameSend        = "chat.send"
	FrameCancel      = "chat.cancel"
	FrameApprove     = "chat.approve"
	FrameSubscribe   = "chat.subscribe"
	FrameUnsubscribe = "chat.unsubscribe"
	FrameWatchLive   = "live.subscribe"
	FrameUnwatchLive = "live.unsubscribe"
	FramePong        = "pong"
)

// WebSocket close codes.
const (
	CloseResume       = 4000 // reconnect with the last cursor
	CloseTokenExpired = 4001 // or was revoked: get a new one first
)

type frame struct {
	Type         string `json:"type"`
	Conversation string `json:"conversation_id,omitempty"`
	Run          string `json:"run_id,omitempty"`
	RequestID    string `json:"request_id,omitempty"`
	Cursor       string `json:"cursor,omitempty"`
	Timestamp    int64  `json:"timestamp,omitempty"`
	Data         any    `json:"data,omitempty"`
}

// EstablishedFrame is the first frame on a socket.
func EstablishedFrame(socketID string, now time.Time) []byte {
	return Marshal(frame{Type: "connection.established", Data: struct {
		Session    string `json:"session_id"`
		ServerTime string `json:"server_time"`
	}{socketID, WireTime(now)}})
}

// PingFrame asks the client for a pong.
func PingFrame(now time.Time) []byte {
	return Marshal(frame{Type: "ping", Timestamp: now.UnixMilli()})
}

// LiveFrame carries a snapshot of the dashboard.
func LiveFrame(snapshot any) []byte { return Marshal(frame{Type: "live.snapshot", Data: snapshot}) }

// RefusalFrame answers a client's frame that was not carried out.
func RefusalFrame(requestID string, err *Error) []byte {
	return Marshal(frame{Type: "chat.error", RequestID: requestID, Data: err})
}

func encodeSocket(e *Event, cursor string) []byte {
	f := frame{Conversation: e.Conversation, Run: e.Run, RequestID: e.RequestID, Cursor: cursor}
	switch e.Kind {
	case KindText:
		return socketDelta("chat.delta", e, cursor)
	case KindThinking:
		return socketDelta("chat.thinking", e, cursor)
	case KindPrompt:
		f.Type, f.Data = "chat.message", newSocketPrompt(e.State)
	case KindStart:
		f.Type, f.Data = "chat.start", newSocketStart(e.State)
	case KindToolStart, KindToolDelta, KindToolRun, KindToolProgress, KindToolEnd:
		f.Type, f.Data = "chat.tool_call", newSocketToolEvent(e)
	case KindApproval:
		f.Type, f.Data = "chat.approval", newSocketApproval(e.Approval)
	case KindSnapshot:
		f.Type, f.Data = "chat.snapshot", newSocketSnapshot(e.State)
	case KindError:
		f.Type, f.Data = "chat.error", e.Outcome.Error
	case KindEnd:
		f.Type, f.Data = "chat.end", newSocketEnd(e.Run, e.Outcome)
	case KindCreated:
		f.Type, f.Data = "conversation.created", newSocketConversation(e.Details)
	case KindUpdated:
		f.Type, f.Data = "conversation.updated", newSocketConversation(e.Details)
	case KindDeleted:
		f.Type, f.Data = "conversation.deleted", map[string]string{"id": e.Conversation}
	case KindPresence:
		f.Type, f.Data = "presence", e.Presence.data()
	case KindDocument:
		f.Type, f.Data = "document.progress", e.Document
	case KindResync:
		f.Type = "resync"
	default:
		return nil
	}
	return Marshal(f)
}

// socketDelta writes a frame without reflection, since deltas are nearly all of the traffic.
func socketDelta(kind string, e *Event, cursor string) []byte {
	const punctuation = 112
	f := make([]byte, 0, punctuation+len(e.Conversation)+len(e.Run)+len(e.RequestID)+len(cursor)+len(e.Text))
	f = appendField(f, `{"type":`, kind)
	f = appendField(f, `,"conversation_id":`, e.Conversation)
	f = appendField(f, `,"run_id":`, e.Run)
	f = appendField(f, `,"request_id":`, e.RequestID)
	f = appendField(f, `,"cursor":`, cursor)
	f = appendField(f, `,"data":{"delta":`, e.Text)
	return append(f, `,"index":0}}`...)
}

type socketPrompt struct {
	ID          string       `json:"id"`
	Role        Role         `json:"role"`
	Content     string       `json:"content"`
	Channel     string       `json:"channel"`
	CreatedAt   string       `json:"created_at"`
	Attachments []Attachment `json:"attachments,omitempty"`
}

func newSocketPrompt(r *Run) socketPrompt {
	return socketPrompt{MessageID(r.ID, RoleUser), RoleUser, r.Prompt.Text, r.Prompt.Channel, WireTime(r.CreatedAt), r.Prompt.Attachments}
}

type socketStart struct {
	Message      string `json:"message_id"`
	Conversation string `json:"conversation_id"`
	Model        string `json:"model"`
	CreatedAt    string `json:"created_at"`
}

func newSocketStart(r *Run) socketStart {
	return socketStart{MessageID(r.ID, RoleAssistant), r.Conversation, r.Answer.Model, WireTime(r.StartedAt)}
}

// ToolCallView is a tool call as the WebSocket and /api/v1 show it.
type ToolCallView struct {
	Status         ToolStatus      `json:"status"`
	ID             string          `json:"tool_call_id"`
	Name           string          `json:"tool_name"`
	Arguments      any             `json:"arguments,omitempty"`
	ArgumentsDelta string          `json:"arguments_delta,omitempty"`
	ElapsedSeconds *int            `json:"elapsed_seconds,omitempty"`
	Progress       *Progress       `json:"progress,omitempty"`
	Result         *toolResultView `json:"result,omitempty"`
	DurationMS     *int64          `json:"duration_ms,omitempty"`
	ContentOffset  *int            `json:"content_offset,omitempty"`
}

type toolResultView struct {
	Status string `json:"status"`
	Output string `json:"output"`
}

func newSocketToolCall(c *ToolCall) ToolCallView {
	call := ToolCallView{Status: c.Status, ID: c.ID, Name: c.Name, Arguments: c.input()}
	switch c.Status {
	case ToolStarted:
	case ToolRunning:
		call.ElapsedSeconds, call.Progress = new(int(c.Elapsed.Seconds())), c.Progress
	case ToolEnded:
		call.Result, call.DurationMS = &toolResultView{"success", c.Output}, new(c.Elapsed.Milliseconds())
		if c.Failed {
			call.Result.Status = "error"
		}
	}
	return call
}

func newSocketToolEvent(e *Event) ToolCallView {
	call := newSocketToolCall(e.Tool)
	switch e.Kind {
	case KindToolDelta:
		call.Status, call.Arguments, call.ArgumentsDelta = "delta", nil, e.Text
	case KindToolProgress:
		call.Arguments = nil
	default:
	}
	return call
}

// ApprovalView is an approval as the WebSocket and /api/v1 show it.
type ApprovalView struct {
	ID        string     `json:"approval_id"`
	ToolCall  string     `json:"tool_call_id,omitempty"`
	ToolName  string     `json:"tool_name,omitempty"`
	Arguments any        `json:"arguments"`
	Questions []Question `json:"questions,omitempty"`
	ExpiresAt string     `json:"expires_at"`
	Decision
}

func newSocketApproval(a *Approval) ApprovalView {
	return ApprovalView{a.ID, a.ToolCall, a.ToolName, a.input(), a.Questions, WireTime(a.ExpiresAt), a.Decision}
}

type socketSnapshot struct {
	Message   string         `json:"message_id"`
	Model     string         `json:"model"`
	Status    Status         `json:"status"`
	Content   string         `json:"content"`
	Thinking  string         `json:"thinking"`
	ToolCalls []ToolCallView `json:"tool_calls"`
	Approvals []ApprovalView `json:"approvals"`
	Prompt    socketPrompt   `json:"prompt"`
}

func newSocketSnapshot(r *Run) socketSnapshot {
	return socketSnapshot{
		Message: MessageID(r.ID, RoleAssistant), Model: r.Answer.Model, Status: r.Status,
		Content: r.Answer.Content, Thinking: r.Answer.Thinking, Prompt: newSocketPrompt(r),
		ToolCalls: r.Answer.ToolCallViews(), Approvals: r.Answer.ApprovalViews(),
	}
}

// ToolCallViews returns the answer's tool calls, each with its place in the text. It is never nil.
func (a *Answer) ToolCallViews() []ToolCallView {
	return viewCalls(a, func(c *ToolCall, offset int) ToolCallView {
		call := newSocketToolCall(c)
		call.ContentOffset = &offset
		return call
	})
}

// ApprovalViews returns the answer's approvals. It is never nil.
func (a *Answer) ApprovalViews() []ApprovalView { return viewApprovals(a, newSocketApproval) }

type socketEnd struct {
	Message    string       `json:"message_id"`
	Status     Status       `json:"status"`
	Reason     FinishReason `json:"finish_reason"`
	DurationMS int64        `json:"duration_ms"`
	Usage      UsageView    `json:"usage"`
}

// UsageView is a Usage as the WebSocket and /api/v1 show it.
type UsageView struct {
	Usage
	TotalTokens int `json:"total_tokens"`
}

// View adds the total.
func (u Usage) View() UsageView { return UsageView{u, u.PromptTokens + u.CompletionTokens} }

func newSocketEnd(runID string, o *Outcome) socketEnd {
	return socketEnd{MessageID(runID, RoleAssistant), o.Status(), o.Reason, o.Duration.Milliseconds(), o.Usage.View()}
}

type socketConversation struct {
	ID        string  `json:"id"`
	Title     string  `json:"title"`
	CreatedAt string  `json:"created_at"`
	UpdatedAt string  `json:"updated_at"`
	ActiveRun *string `json:"active_run_id"`
	Agent     *string `json:"agent_id"`
}

func newSocketConversation(c *Conversation) socketConversation {
	return socketConversation{c.ID, c.Title, WireTime(c.CreatedAt), WireTime(c.UpdatedAt), OrNull(c.ActiveRun), OrNull(c.Agent)}
}
