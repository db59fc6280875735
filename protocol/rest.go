package protocol

func encodeREST(e *Event, cursor string) []byte {
	if e.Kind == KindText { // without reflection, since deltas are nearly all of the traffic
		const punctuation = 64
		event := append(make([]byte, 0, punctuation+len(cursor)+len(e.Text)), "id: "...)
		event = appendField(append(event, cursor...), "\nevent: content_delta\ndata: {\"delta\":", e.Text)
		return append(event, ",\"index\":0}\n\n"...)
	}
	name, data := restEvent(e)
	return serverSentEvent(cursor, name, data)
}

func restEvent(e *Event) (name string, data any) {
	switch e.Kind {
	case KindStart:
		return "message_start", newSocketStart(e.State)
	case KindToolStart:
		return "tool_call_start", restToolStart{ID: e.Tool.ID, Name: e.Tool.Name}
	case KindToolDelta:
		return "tool_call_delta", restToolDelta{e.Tool.ID, e.Text}
	case KindToolProgress:
		if e.Tool.Progress == nil {
			return "", nil
		}
		return "tool_call_progress", restToolProgress{e.Tool.ID, e.Tool.Progress}
	case KindToolEnd:
		call := newSocketToolCall(e.Tool)
		return "tool_call_end", restToolEnd{call.ID, call.Name, call.Arguments, call.Result, e.Tool.Elapsed.Milliseconds()}
	case KindApproval:
		return "approval", newSocketApproval(e.Approval)
	case KindSnapshot:
		return "snapshot", restSnapshot{e.Conversation, newSocketSnapshot(e.State)}
	case KindError:
		return "error", e.Outcome.Error
	case KindEnd:
		return "message_end", restEnd{MessageID(e.Run, RoleAssistant), e.Outcome.Reason, e.Outcome.Usage.View()}
	default:
		return "", nil
	}
}

type (
	restToolStart struct {
		ID        string `json:"tool_call_id"`
		Name      string `json:"tool_name"`
		Arguments string `json:"arguments"` // always empty: they follow in deltas
	}
	restToolDelta struct {
		ID    string `json:"tool_call_id"`
		Delta string `json:"arguments_delta"`
	}
	restToolProgress struct {
		ID       string    `json:"tool_call_id"`
		Progress *Progress `json:"progress"`
	}
	restToolEnd struct {
		ID         string          `json:"tool_call_id"`
		Name       string          `json:"tool_name"`
		Arguments  any             `json:"arguments"`
		Result     *toolResultView `json:"result"`
		DurationMS int64           `json:"duration_ms"`
	}
	restSnapshot struct {
		Conversation string `json:"conversation_id"`
		socketSnapshot
	}
	restEnd struct {
		Message string       `json:"message_id"`
		Reason  FinishReason `json:"finish_reason"`
		Usage   UsageView    `json:"usage"`
	}
)
