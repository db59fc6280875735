package client

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/larkpal/larkpal/protocol"
)

// Event is a [Text], [Thinking], [Tool], [Approval], [Restart] or [End].
type Event interface{ event() }

// Text adds to the answer.
type Text string

// Thinking adds to the reasoning behind the answer.
type Thinking string

// Tool is all that is known of a tool call: when it begins, as it goes on, and at its end.
type Tool struct {
	ID             string              `json:"toolUseId"`
	Name           string              `json:"toolName"`
	Status         protocol.ToolStatus `json:"status"`
	Input          json.RawMessage     `json:"input"`
	ElapsedSeconds int                 `json:"elapsedSeconds"`
	Progress       *protocol.Progress  `json:"progress"`
	Output         string              `json:"output"`
	IsError        bool                `json:"isError"`
	DurationMS     int64               `json:"durationMs"`
}

// Approval asks for leave to call a tool, or for answers; see [Client.Decide].
// It comes while it is pending, and again once any device has decided it.
type Approval struct {
	ID        string              `json:"approvalId"`
	Tool      string              `json:"toolName"`
	Input     json.RawMessage     `json:"input"`
	Questions []protocol.Question `json:"questions"`
	protocol.Decision
}

// Restart voids all text, thinking and tool calls so far: the model was asked
// again, or its node died. What remains of them follows.
type Restart struct{}

// End is how a run ended.
type End struct {
	Status protocol.Status       `json:"status"`
	Reason protocol.FinishReason `json:"finishReason"`
	Usage  struct {
		PromptTokens, CompletionTokens int
	} `json:"usage"`
	// Error is set if the run failed.
	Error *protocol.Error `json:"-"`
}

func (Text) event()     {}
func (Thinking) event() {}
func (Tool) event()     {}
func (Approval) event() {}
func (Restart) event()  {}
func (End) event()      {}

// answer is what has been yielded of a run, by which a snapshot is cut down to what is new in it.
type answer struct {
	text, thinking strings.Builder
	tools          map[string]Tool
	approvals      map[string]protocol.ApprovalStatus
	failure        *protocol.Error
}

// apply returns what one event of the wire adds to a run.
func (a *answer) apply(run, name string, data []byte) (events []Event, err error) {
	if a.tools == nil {
		a.tools, a.approvals = map[string]Tool{}, map[string]protocol.ApprovalStatus{}
	}
	decode := func(into any) {
		if malformed := json.Unmarshal(data, into); malformed != nil {
			err = fmt.Errorf("read the event %q: %w", name, malformed)
		}
	}
	var common struct{ RunID, ToolUseID, Text string }
	if decode(&common); name == "session-deleted" {
		return nil, protocol.Errorf(protocol.CodeNotFound, "no such conversation")
	}
	if common.RunID != run {
		return nil, err
	}
	switch name {
	case "text-delta":
		events = grow[Text](&a.text, common.Text)
	case "thinking-delta":
		events = grow[Thinking](&a.thinking, common.Text)
	case "tool-use-start", "tool-progress", "tool-result":
		tool := a.tools[common.ToolUseID]
		tool.Status, tool.Progress = protocol.ToolRunning, nil
		if decode(&tool); name == "tool-result" {
			tool.Status = protocol.ToolEnded
		}
		a.tools[tool.ID], events = tool, []Event{tool}
	case "approval":
		var approval Approval
		decode(&approval)
		events = a.note(approval)
	case "snapshot":
		var s snapshot
		decode(&s)
		events = a.catchUp(s)
	case "error":
		var told struct {
			protocol.Error
			Wait int `json:"retryAfter"`
		}
		decode(&told)
		a.failure, told.RetryAfter = &told.Error, told.Wait
	case "done":
		end := End{Error: a.failure}
		decode(&end)
		events = []Event{end}
	}
	return events, err
}

func grow[E interface {
	~string
	Event
}](held *strings.Builder, more string) []Event {
	if more == "" {
		return nil
	}
	held.WriteString(more)
	return []Event{E(more)}
}

func (a *answer) note(approval Approval) []Event {
	if a.approvals[approval.ID] == approval.Status {
		return nil
	}
	a.approvals[approval.ID] = approval.Status
	return []Event{approval}
}

type snapshot struct {
	Content, Thinking string
	ToolCalls         []struct {
		Tool
		ContentOffset int // in code points
	}
	Approvals []Approval
}

func (a *answer) catchUp(s snapshot) (events []Event) {
	kept := 0
	for _, call := range s.ToolCalls {
		if _, ok := a.tools[call.ID]; ok {
			kept++
		}
	}
	if kept < len(a.tools) || !strings.HasPrefix(s.Content, a.text.String()) || !strings.HasPrefix(s.Thinking, a.thinking.String()) {
		a.text.Reset()
		a.thinking.Reset()
		clear(a.tools)
		events = append(events, Restart{})
	}
	events = append(events, grow[Thinking](&a.thinking, s.Thinking[a.thinking.Len():])...)
	at, points := a.text.Len(), utf8.RuneCountInString(a.text.String())
	for _, call := range s.ToolCalls {
		for ; points < call.ContentOffset && at < len(s.Content); points++ {
			_, size := utf8.DecodeRuneInString(s.Content[at:])
			at += size
		}
		events = append(events, grow[Text](&a.text, s.Content[a.text.Len():at])...)
		if call.Status != protocol.ToolStarted && call.Status != a.tools[call.ID].Status {
			a.tools[call.ID], events = call.Tool, append(events, call.Tool)
		}
	}
	events = append(events, grow[Text](&a.text, s.Content[at:])...)
	for _, approval := range s.Approvals {
		events = append(events, a.note(approval)...)
	}
	return events
}
