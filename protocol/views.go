package protocol

import (
	"encoding/json"
	"unicode/utf8"
)

// What follows is shared by the dialects' views.

// input returns a call's arguments as a JSON value, or as a string if they are not one.
func (c *ToolCall) input() any {
	switch {
	case c.Arguments == "" && c.Status != ToolStarted:
		return struct{}{}
	case json.Valid([]byte(c.Arguments)):
		return json.RawMessage(c.Arguments)
	default:
		return c.Arguments
	}
}

// viewCalls converts each tool call, given how many code points of the answer precede it.
func viewCalls[T any](a *Answer, view func(call *ToolCall, offset int) T) []T {
	views := make([]T, len(a.ToolCalls))
	counted, offset := 0, 0
	for i := range a.ToolCalls {
		at := min(max(a.ToolCalls[i].ContentAt, counted), len(a.Content))
		offset += utf8.RuneCountInString(a.Content[counted:at])
		counted = at
		views[i] = view(&a.ToolCalls[i], offset)
	}
	return views
}

func (a *Approval) input() any { return (&ToolCall{Arguments: a.Arguments}).input() }

func viewApprovals[T any](a *Answer, view func(*Approval) T) []T {
	views := make([]T, len(a.Approvals))
	for i := range a.Approvals {
		views[i] = view(&a.Approvals[i])
	}
	return views
}

type presenceData struct {
	Connections int            `json:"connections"`
	Channels    map[string]int `json:"channels"`
}

func (p Presence) data() presenceData {
	data := presenceData{Channels: make(map[string]int, len(p))}
	for channel, n := range p {
		data.Connections += n
		data.Channels[channel] = n
	}
	return data
}
