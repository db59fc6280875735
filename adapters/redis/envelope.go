package redis

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"strings"

	"github.com/larkpal/larkpal/protocol"
)

// An envelope holds one event, on a channel and in a replay log alike:
//
//	version byte | sender's id | form byte | body
//
// Deltas are nearly all of the traffic, so their body is binary: the number as a
// varint, then strings that each follow their length. Any other body is JSON.
const (
	version      = 1
	idLength     = 12
	headerLength = 1 + idLength + 1

	formJSON     = 'j'
	formText     = 't' // conversation, run, request id, text
	formThinking = 'h' // the same
	formTool     = 'a' // the same, then the call's id, name and status
	formNode     = 'n' // the same as text, then the workflow and the node
)

var errEnvelope = errors.New("not an event of this version")

func appendEnvelope(buf []byte, sender string, e *protocol.Event) ([]byte, error) {
	form := formOf(e)
	buf = append(append(append(buf, version), sender...), form)
	if form == formJSON {
		body, err := json.Marshal(e)
		return append(buf, body...), err
	}
	buf = appendStrings(binary.AppendUvarint(buf, e.Seq), e.Conversation, e.Run, e.RequestID, e.Text)
	if form == formTool {
		buf = appendStrings(buf, e.Tool.ID, e.Tool.Name, string(e.Tool.Status))
	}
	if form == formNode {
		buf = appendStrings(buf, e.Workflow, e.Node.ID)
	}
	return buf, nil
}

func formOf(e *protocol.Event) byte {
	switch call := e.Tool; {
	case e.Kind == protocol.KindText:
		return formText
	case e.Kind == protocol.KindThinking:
		return formThinking
	case e.Kind == protocol.KindToolDelta && *call == protocol.ToolCall{ID: call.ID, Name: call.Name, Status: call.Status}:
		return formTool
	case e.Kind == protocol.KindNodeText:
		return formNode
	default:
		return formJSON
	}
}

func appendStrings(buf []byte, fields ...string) []byte {
	for _, s := range fields {
		buf = append(binary.AppendUvarint(buf, uint64(len(s))), s...)
	}
	return buf
}

func sentBy(envelope, sender string) bool {
	return envelope != "" && strings.HasPrefix(envelope[1:], sender)
}

// openEnvelope returns an event that is safe to hand to the hub, whatever the input.
func openEnvelope(envelope string) (*protocol.Event, error) {
	if len(envelope) < headerLength || envelope[0] != version {
		return nil, errEnvelope
	}
	e, body := new(protocol.Event), envelope[headerLength:]
	var ok bool
	switch envelope[headerLength-1] {
	case formJSON:
		ok = json.Unmarshal([]byte(body), e) == nil
	case formText:
		ok = readDelta(e, protocol.KindText, body)
	case formThinking:
		ok = readDelta(e, protocol.KindThinking, body)
	case formTool:
		ok = readDelta(e, protocol.KindToolDelta, body)
	case formNode:
		ok = readDelta(e, protocol.KindNodeText, body)
	}
	if !ok || !isWhole(e) {
		return nil, errEnvelope
	}
	return e, nil
}

// readDelta fills e with strings that share the memory of body.
func readDelta(e *protocol.Event, kind protocol.Kind, body string) bool {
	r := reader{rest: body}
	e.Kind, e.Seq = kind, r.number()
	e.Conversation, e.Run, e.RequestID, e.Text = r.string(), r.string(), r.string(), r.string()
	if kind == protocol.KindToolDelta {
		e.Tool = &protocol.ToolCall{ID: r.string(), Name: r.string(), Status: protocol.ToolStatus(r.string())}
	}
	if kind == protocol.KindNodeText {
		e.Workflow, e.Node = r.string(), &protocol.NodeRun{ID: r.string()}
	}
	return !r.failed && r.rest == ""
}

type reader struct {
	rest   string
	failed bool
}

func (r *reader) number() uint64 {
	n, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		r.failed = true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) string() (s string) {
	length := r.number()
	if length > uint64(len(r.rest)) {
		r.failed = true
		return ""
	}
	s, r.rest = r.rest[:length], r.rest[length:]
	return s
}

// isWhole reports whether e has the parts that its kind promises, which the hub takes on trust.
func isWhole(e *protocol.Event) bool {
	switch e.Kind {
	case protocol.KindPrompt, protocol.KindStart, protocol.KindSnapshot:
		return e.State != nil && e.Run != "" && e.State.ID == e.Run
	case protocol.KindToolStart, protocol.KindToolDelta, protocol.KindToolRun, protocol.KindToolProgress, protocol.KindToolEnd:
		return e.State == nil && e.Tool != nil
	case protocol.KindNodeStart, protocol.KindNodeState, protocol.KindNodeText, protocol.KindNodeEnd:
		return e.State == nil && e.Node != nil
	case protocol.KindApproval:
		return e.State == nil && e.Approval != nil
	case protocol.KindError:
		return e.State == nil && e.Outcome != nil && e.Outcome.Error != nil
	case protocol.KindEnd:
		return e.State == nil && e.Outcome != nil
	case protocol.KindCreated, protocol.KindUpdated:
		return e.State == nil && e.Details != nil
	case protocol.KindDocument:
		return e.State == nil && e.Document != nil
	default:
		return e.State == nil && e.Kind != ""
	}
}
