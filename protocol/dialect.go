package protocol

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"
)

// Dialect is a way of writing events for clients.
type Dialect int

const (
	// Socket is the WebSocket's: one JSON object per event.
	Socket Dialect = iota
	// Gateway is the Chat API's: one Server-Sent Event.
	Gateway
	// REST is that of /api/v1: one Server-Sent Event.
	REST

	// Dialects is the number of dialects.
	Dialects = iota
)

// Encode writes an event that a client resumes after with the given cursor.
// The result is empty if the dialect has no form for the event.
func (d Dialect) Encode(e *Event, cursor string) []byte {
	if e.Workflow != "" {
		return d.encodeExecution(e, cursor)
	}
	switch d {
	case Gateway:
		name, data := gatewayEvent(e)
		return serverSentEvent(cursor, name, data)
	case REST:
		return encodeREST(e, cursor)
	default:
		return encodeSocket(e, cursor)
	}
}

// serverSentEvent returns nil for an event without a name.
func serverSentEvent(cursor, name string, data any) []byte {
	if name == "" {
		return nil
	}
	return frameEvent(cursor, name, Marshal(data))
}

// frameEvent takes JSON, which has no raw line breaks, so the data is always one line.
func frameEvent(cursor, name string, data []byte) []byte {
	return slices.Concat([]byte("id: "+cursor+"\nevent: "+name+"\ndata: "), data, []byte("\n\n"))
}

// Marshal returns the JSON of a value that always has one, such as this package's
// types. It does not escape HTML, which would make some text six times as long.
func Marshal(v any) []byte {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(fmt.Sprintf("protocol: encode %T: %v", v, err))
	}
	return data.Bytes()[:data.Len()-1] // without the line break
}

// appendField appends some JSON, and then valid UTF-8 as a JSON string.
func appendField(buf []byte, lead, text string) []byte {
	buf = append(buf, lead...)
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' || c == 0xe2 { // 0xe2 begins U+2028, where some readers split lines
			return append(buf, Marshal(text)...)
		}
	}
	return append(append(append(buf, '"'), text...), '"')
}

// WireTime is how clients see a time: RFC 3339 in UTC, with a fixed number of digits, so that times sort as text.
func WireTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func orNull(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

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
