package brokertest

import (
	"fmt"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// Users returns so many different users.
func Users(count int) []protocol.User {
	users := make([]protocol.User, count)
	for i := range users {
		users[i] = protocol.User{Tenant: "tenant", OpenID: fmt.Sprint("ou_", i)}
	}
	return users
}

// Deltas returns a run's text events with the numbers first to last.
func Deltas(run string, first, last uint64) []*protocol.Event {
	var events []*protocol.Event
	for seq := first; seq <= last; seq++ {
		events = append(events, &protocol.Event{Kind: protocol.KindText, Conversation: "conv", Run: run, Seq: seq, Text: fmt.Sprint("word ", seq)})
	}
	return events
}

// Marker returns an event outside any run, which no broker fences.
func Marker(name string) *protocol.Event {
	return &protocol.Event{Kind: protocol.KindDeleted, Conversation: name}
}

// EveryKind returns a run from prompt to end, followed by the events outside runs.
func EveryKind() []*protocol.Event {
	const awkward = "\x00 \"<é> \\ \r\n \u2028 世界 🐦"
	at := time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC)
	run := &protocol.Run{
		ID: "run", Conversation: "conv", Turn: 3, Status: protocol.StatusRunning, Seq: 1, CreatedAt: at, StartedAt: at,
		Prompt: protocol.Prompt{Text: awkward, Channel: "web", RequestID: "request", Options: protocol.Options{MaxTurns: 2}},
	}
	call := &protocol.ToolCall{ID: "call", Name: "search", Status: protocol.ToolStarted}
	result := &protocol.ToolCall{ID: "call", Name: "search", Status: protocol.ToolEnded, Arguments: "{", Output: awkward, Failed: true, Elapsed: time.Second}
	outcome := &protocol.Outcome{Reason: protocol.FinishError, Usage: protocol.Usage{PromptTokens: 1}, Error: &protocol.Error{Message: awkward}}

	events := []*protocol.Event{run.Event(protocol.KindPrompt), run.Event(protocol.KindStart)}
	for _, e := range []*protocol.Event{
		{Kind: protocol.KindThinking, Text: awkward},
		{Kind: protocol.KindText, Text: awkward},
		{Kind: protocol.KindText},
		{Kind: protocol.KindToolStart, Tool: call},
		{Kind: protocol.KindToolDelta, Tool: call, Text: awkward},
		{Kind: protocol.KindToolDelta, Tool: result, Text: "}"},
		{Kind: protocol.KindToolRun, Tool: result},
		{Kind: protocol.KindToolProgress, Tool: result},
		{Kind: protocol.KindToolEnd, Tool: result},
		{Kind: protocol.KindTurnEnd, Text: "stop"},
		{Kind: protocol.KindSnapshot, State: run},
		{Kind: protocol.KindError, Outcome: outcome},
		{Kind: protocol.KindEnd, Outcome: outcome},
	} {
		e.Conversation, e.Run, e.RequestID, e.Seq = run.Conversation, run.ID, run.Prompt.RequestID, uint64(len(events))
		events = append(events, e)
	}
	details := &protocol.Conversation{ID: "conv", Title: awkward, CreatedAt: at, UpdatedAt: at}
	return append(events,
		&protocol.Event{Kind: protocol.KindCreated, Conversation: "conv", Details: details},
		&protocol.Event{Kind: protocol.KindUpdated, Conversation: "conv", Details: details},
		&protocol.Event{Kind: protocol.KindDeleted, Conversation: "conv"},
		&protocol.Event{Kind: protocol.KindPresence, Presence: protocol.Presence{"web": 2}},
		&protocol.Event{Kind: protocol.KindResync},
	)
}
