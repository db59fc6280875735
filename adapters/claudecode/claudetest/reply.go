package claudetest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
)

// The usage that every reply reports.
const (
	inputTokens  = 1000
	outputTokens = 100
)

type object = map[string]any

// Reply is one message of the model's.
type Reply struct {
	Thinking string
	Text     string
	Calls    []Call
	// Fault spoils a streamed reply in the middle of its text.
	Fault Fault

	status int // of an error, whose message is Text
}

// Call is a use of a tool.
type Call struct {
	Tool  string
	Input map[string]any
}

// Fault is a way for a stream to go wrong.
type Fault int

// The faults.
const (
	Stall      Fault = iota + 1 // nothing more comes
	Drop                        // the connection is closed
	ErrorEvent                  // the stream ends with an error event
)

// Say returns a reply of text.
func Say(text string) Reply { return Reply{Text: text} }

// Use returns a reply that calls one tool.
func Use(tool string, input map[string]any) Reply { return Reply{Calls: []Call{{tool, input}}} }

// Fail returns an HTTP error that asks not to be retried.
func Fail(status int, message string) Reply { return Reply{status: status, Text: message} }

func apiError(message string) object {
	return object{"type": "error", "error": object{"type": "api_error", "message": message}}
}

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func (r Reply) blocks() (blocks []object, stopReason string) {
	if r.Thinking != "" {
		blocks = append(blocks, object{"type": "thinking", "thinking": r.Thinking, "signature": "signed"})
	}
	if r.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": r.Text})
	}
	stopReason = "end_turn"
	for _, call := range r.Calls {
		blocks, stopReason = append(blocks, object{"type": "tool_use", "id": "toolu_" + rand.Text(), "name": call.Tool, "input": call.Input}), "tool_use"
	}
	return blocks, stopReason
}

func (r Reply) write(w http.ResponseWriter, req *http.Request, asked Request) {
	blocks, stopReason := r.blocks()
	usage := object{"input_tokens": inputTokens, "output_tokens": outputTokens}
	message := object{"type": "message", "id": "msg_" + rand.Text(), "role": "assistant", "model": asked.Model, "content": []object{}, "usage": usage}
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.status != 0:
		w.Header().Set("X-Should-Retry", "false")
		w.WriteHeader(r.status)
		fmt.Fprint(w, encode(apiError(r.Text)))
		return
	case !asked.Stream:
		message["content"], message["stop_reason"] = blocks, stopReason
		fmt.Fprint(w, encode(message))
		return
	}

	w.Header().Set("Content-Type", "text/event-stream")
	emit := func(kind string, data object) {
		data["type"] = kind
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encode(data))
		w.(http.Flusher).Flush()
	}
	emit("message_start", object{"message": message})
	for i, block := range blocks {
		empty, deltas := split(block)
		emit("content_block_start", object{"index": i, "content_block": empty})
		for _, delta := range deltas {
			emit("content_block_delta", object{"index": i, "delta": delta})
		}
		if block["type"] == "text" && r.Fault != 0 {
			if r.Fault == Stall {
				<-req.Context().Done()
			}
			if r.Fault == Drop {
				panic(http.ErrAbortHandler)
			}
			emit("error", apiError("the stream broke"))
			return
		}
		emit("content_block_stop", object{"index": i})
	}
	emit("message_delta", object{"delta": object{"stop_reason": stopReason}, "usage": usage})
	emit("message_stop", object{})
}

// split returns a block as it starts, and the deltas that fill it.
func split(block object) (empty object, deltas []object) {
	empty = maps.Clone(block)
	switch block["type"] {
	case "thinking":
		empty["thinking"], empty["signature"] = "", ""
		return empty, []object{{"type": "thinking_delta", "thinking": block["thinking"]}, {"type": "signature_delta", "signature": block["signature"]}}
	case "tool_use":
		empty["input"] = object{}
		return empty, []object{{"type": "input_json_delta", "partial_json": encode(block["input"])}}
	default:
		empty["text"] = ""
		for word := range strings.SplitAfterSeq(block["text"].(string), " ") {
			deltas = append(deltas, object{"type": "text_delta", "text": word})
		}
		return empty, deltas
	}
}
