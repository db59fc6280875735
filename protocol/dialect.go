package protocol

import (
	"slices"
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
