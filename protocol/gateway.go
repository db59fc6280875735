package protocol

// gatewayRun is in the data of every event of a run.
type gatewayRun struct {
	Session string `json:"sessionId"`
	Run     string `json:"runId,omitempty"`
}

func gatewayEvent(e *Event) (name string, data any) {
	run := gatewayRun{e.Conversation, e.Run}
	switch e.Kind {
	case KindText:
		return "text-delta", gatewayDelta{e.Text, run}
	case KindThinking:
		return "thinking-delta", gatewayDelta{e.Text, run}
	case KindToolRun:
		return "tool-use-start", gatewayToolStart{newGatewayTool(e.Tool), e.Tool.input(), run}
	case KindToolProgress:
		return "tool-progress", gatewayToolProgress{newGatewayTool(e.Tool), int(e.Tool.Elapsed.Seconds()), e.Tool.Progress, run}
	case KindToolEnd:
		return "tool-result", gatewayToolEnd{newGatewayTool(e.Tool), newGatewayToolResult(e.Tool), run}
	case KindApproval:
		return "approval", gatewayApprovalEvent{newGatewayApproval(e.Approval), run}
	case KindTurnEnd:
		return "turn-end", gatewayTurnEnd{e.Text, run}
	case KindError:
		return "error", gatewayFailure{newGatewayError(e.Outcome.Error), run}
	case KindEnd:
		o := e.Outcome
		return "done", gatewayDone{run, MessageID(e.Run, RoleAssistant), o.Status(), o.Reason, o.Duration.Milliseconds(), newGatewayUsage(o.Usage)}
	case KindSnapshot:
		r := e.State
		return "snapshot", gatewaySnapshot{
			gatewayRun: run, Message: MessageID(r.ID, RoleAssistant), Status: r.Status, Content: r.Answer.Content,
			gatewayAnswer: newGatewayAnswer(r), Prompt: NewGatewayMessage(r, RoleUser),
		}
	case KindPrompt:
		return "prompt", gatewayPrompt{e.Conversation, NewGatewayMessage(e.State, RoleUser)}
	case KindStart:
		return "start", gatewayStart{run, MessageID(e.Run, RoleAssistant), e.State.Answer.Model}
	case KindCreated:
		return "session-created", NewGatewaySession(e.Details)
	case KindUpdated:
		return "session-updated", NewGatewaySession(e.Details)
	case KindDeleted:
		return "session-deleted", run
	case KindPresence:
		return "presence", e.Presence.data()
	case KindResync:
		return "resync", struct{}{}
	default:
		return "", nil
	}
}

type (
	gatewayDelta struct {
		Text string `json:"text"`
		gatewayRun
	}
	gatewayToolStart struct {
		gatewayTool
		Input any `json:"input"`
		gatewayRun
	}
	gatewayToolProgress struct {
		gatewayTool
		ElapsedSeconds int       `json:"elapsedSeconds"`
		Progress       *Progress `json:"progress,omitempty"`
		gatewayRun
	}
	gatewayToolEnd struct {
		gatewayTool
		gatewayToolResult
		gatewayRun
	}
	gatewayApprovalEvent struct {
		gatewayApproval
		gatewayRun
	}
	gatewayTurnEnd struct {
		StopReason string `json:"stopReason"`
		gatewayRun
	}
	gatewayFailure struct {
		*gatewayError
		gatewayRun
	}
	gatewayDone struct {
		gatewayRun
		Message    string        `json:"messageId"`
		Status     Status        `json:"status"`
		Reason     FinishReason  `json:"finishReason"`
		DurationMS int64         `json:"durationMs"`
		Usage      *gatewayUsage `json:"usage"`
	}
	gatewaySnapshot struct {
		gatewayRun
		Message string `json:"messageId"`
		Status  Status `json:"status"`
		Content string `json:"content"`
		*gatewayAnswer
		Prompt GatewayMessage `json:"prompt"`
	}
	gatewayPrompt struct {
		Session string `json:"sessionId"`
		GatewayMessage
	}
	gatewayStart struct {
		gatewayRun
		Message string `json:"messageId"`
		Model   string `json:"model"`
	}
)
