package openai

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/protocol"
)

const (
	maxLine = 4 << 20

	usageWait = 5 * time.Second        // for the usage that follows the finish reason
	drainWait = 250 * time.Millisecond // for the end of the body, which frees the connection for reuse
)

var errLineTooLong = errors.New("line too long")

// chunk is the part of a streamed event that matters. Any of it may be missing or null.
type chunk struct {
	Choices []choice        `json:"choices"`
	Usage   *protocol.Usage `json:"usage"`
	Error   any             `json:"error"`
	Model   json.RawMessage `json:"model"` // raw, so that one buffer serves every chunk
}

type choice struct {
	Delta        delta  `json:"delta"`
	FinishReason string `json:"finish_reason"`
}

type delta struct {
	Content          string      `json:"content"`
	Refusal          string      `json:"refusal"`
	ReasoningContent string      `json:"reasoning_content"`
	Reasoning        string      `json:"reasoning"` // Ollama's name for it
	ToolCalls        []callDelta `json:"tool_calls"`
}

// decoder turns one response into calls of a Receiver.
type decoder struct {
	to    agent.Receiver
	reply agent.Reply
	calls calls

	started  bool // a token has come
	finished bool // a finish reason has come

	// Reused from line to line.
	chunk chunk
	long  []byte
}

// read decodes a stream of Server-Sent Events, each with its JSON on one line.
func (d *decoder) read(body io.Reader, dog *watchdog) *failure {
	lines := bufio.NewReader(body)
	var stray []byte // what is not an event: perhaps an error sent with status 200
	for {
		line, err := d.readLine(lines)
		if errors.Is(err, errLineTooLong) {
			return malformed(protocol.Phrasef("the model sent a line longer than 4 MiB"))
		}
		dog.sawLine()
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimSpace(value)
		switch string(field) {
		case "data":
			if string(value) == "[DONE]" {
				dog.endWithin(drainWait)
				_, _ = lines.Discard(maxLine)
				return d.end(io.EOF, stray)
			}
			if len(value) == 0 || err != nil && !json.Valid(value) {
				break // nothing, or the half of a line before a cut
			}
			if f := d.decode(value, dog); f != nil {
				return f
			}
		case "error": // older llama.cpp
			return rejection(http.StatusOK, value)
		case "", "event", "id", "retry":
		default:
			stray = append(stray, line[:min(len(line), maxErrorBody-len(stray))]...)
		}
		if err != nil {
			return d.end(err, stray)
		}
	}
}

// readLine returns a line that is valid until the next call. With an error it is unfinished.
func (d *decoder) readLine(r *bufio.Reader) ([]byte, error) {
	line, err := r.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		d.long = append(d.long[:0], line...)
		for errors.Is(err, bufio.ErrBufferFull) {
			line, err = r.ReadSlice('\n')
			if d.long = append(d.long, line...); len(d.long) > maxLine {
				return nil, errLineTooLong
			}
		}
		line = d.long
	}
	return bytes.TrimSpace(line), err
}

func (d *decoder) decode(data []byte, dog *watchdog) *failure {
	// Unmarshal keeps what it finds in a slice's spare capacity.
	clear(d.chunk.Choices[:cap(d.chunk.Choices)])
	d.chunk = chunk{Choices: d.chunk.Choices[:0], Model: d.chunk.Model}
	if err := json.Unmarshal(data, &d.chunk); err != nil {
		return malformed(protocol.Phrasef("the model sent an event that is not a chat completion chunk"))
	}
	if d.chunk.Usage != nil {
		d.reply.Usage = *d.chunk.Usage
	}
	if d.chunk.Error != nil {
		return rejection(http.StatusOK, data)
	}
	if len(d.chunk.Choices) == 0 {
		return nil
	}
	return d.take(&d.chunk.Choices[0], dog)
}

// readWhole decodes an answer that is not streamed, as if it were one chunk.
func (d *decoder) readWhole(body io.Reader, dog *watchdog) *failure {
	data, f := readWhole(body)
	if f != nil {
		return f
	}
	var whole struct {
		chunk
		Choices []struct {
			Message      delta  `json:"message"`
			FinishReason string `json:"finish_reason"`
		} `json:"choices"`
	}
	if json.Unmarshal(data, &whole) != nil || len(whole.Choices) == 0 {
		if parseComplaint(data).message != "" {
			return rejection(http.StatusOK, data)
		}
		return malformed(protocol.Phrasef("the provider did not answer with a chat completion; check the base URL"))
	}
	d.chunk, d.reply.Usage = whole.chunk, *cmp.Or(whole.Usage, &protocol.Usage{})
	first := whole.Choices[0]
	for i := range first.Message.ToolCalls {
		first.Message.ToolCalls[i].Index = &i
	}
	if f := d.take(&choice{first.Message, cmp.Or(first.FinishReason, "stop")}, dog); f != nil {
		return f
	}
	return d.end(io.EOF, nil)
}

// result returns how the turn ended.
func (d *decoder) result() agent.Reply {
	_ = json.Unmarshal(d.chunk.Model, &d.reply.Model) // a provider need not name its model
	return d.reply
}

func (d *decoder) take(first *choice, dog *watchdog) *failure {
	thinking := cmp.Or(first.Delta.ReasoningContent, first.Delta.Reasoning)
	text := cmp.Or(first.Delta.Content, first.Delta.Refusal)
	if thinking != "" {
		d.to.Thinking(thinking)
	}
	if text != "" {
		d.to.Text(text)
	}
	token := thinking != "" || text != ""
	for _, piece := range first.Delta.ToolCalls {
		if piece.empty() {
			continue
		}
		token, d.started = true, true
		if f := d.calls.add(piece, d.to); f != nil {
			return f
		}
	}
	if token {
		d.started = true
		dog.sawToken()
	}
	if first.FinishReason == "" || d.finished {
		return nil
	}
	dog.endWithin(usageWait)
	return d.finish(first.FinishReason)
}

func (d *decoder) finish(reason string) *failure {
	switch reason {
	case "insufficient_system_resource", "aborted", "abort", "error":
		return &failure{code: protocol.CodeModelUnreachable, summary: protocol.Phrasef("the model gave up on its answer"), detail: reason, transient: true}
	case "content_filter":
		return &failure{code: protocol.CodeModelParameters, summary: protocol.Phrasef("the provider's content filter stopped the answer")}
	}
	d.finished, d.reply.Truncated = true, reason == "length"
	return nil
}

// end judges a stream that has stopped. After a finish reason, only usage can have been lost.
func (d *decoder) end(cause error, stray []byte) *failure {
	switch {
	case d.finished:
		d.calls.flush(d.to)
		return nil
	case parseComplaint(stray).message != "":
		return rejection(http.StatusOK, stray)
	case len(stray) == 0 || d.started || !errors.Is(cause, io.EOF):
		return cutOff(cause)
	default:
		return malformed(protocol.Phrasef("the provider did not answer with a stream of chat completions; check the base URL"))
	}
}
