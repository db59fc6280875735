package openaitest

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"
)

// Reply is the script of one response. Unless a step ends it, a finish reason
// ("tool_calls" after a [ToolCall], else "stop"), the usage and [DONE] follow.
type Reply []Step

// Step is one action of a Reply. It can be used any number of times.
type Step func(*stream)

// Text sends one chunk for each piece.
func Text(pieces ...string) Step { return deltas("content", pieces) }

// Thinking sends one chunk of reasoning_content for each piece.
func Thinking(pieces ...string) Step { return deltas("reasoning_content", pieces) }

func deltas(field string, pieces []string) Step {
	return func(s *stream) {
		for _, piece := range pieces {
			s.delta(object{field: piece})
		}
	}
}

// ToolCall sends a chunk that starts a call, and one for each piece of its arguments.
func ToolCall(id, name string, arguments ...string) Step {
	return func(s *stream) {
		s.delta(object{"tool_calls": []object{{"index": s.calls, "id": id, "type": "function", "function": object{"name": name, "arguments": ""}}}})
		for _, piece := range arguments {
			s.delta(object{"tool_calls": []object{{"index": s.calls, "function": object{"arguments": piece}}}})
		}
		s.calls++
	}
}

// Finish sets the finish reason that the reply will end with.
func Finish(reason string) Step { return func(s *stream) { s.finish = reason } }

// Usage sets the token counts that the reply will end with, if the client asked for them.
func Usage(prompt, completion int) Step {
	return func(s *stream) {
		s.usage = object{"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}
	}
}

// Pace makes each later piece wait for d.
func Pace(d time.Duration) Step { return func(s *stream) { s.pace = d } }

// Pause waits for d.
func Pause(d time.Duration) Step { return func(s *stream) { await(s, time.After(d)) } }

// Wait waits to receive from release, as when it is closed.
func Wait(release <-chan struct{}) Step { return func(s *stream) { await(s, release) } }

// Hang sends nothing more, and keeps the connection open until the client leaves.
func Hang() Step { return Wait(nil) }

// Cut breaks the connection.
func Cut() Step { return func(*stream) { panic(http.ErrAbortHandler) } }

// Raw sends text as it is.
func Raw(text string) Step { return func(s *stream) { s.write(text) } }

// End ends the response with nothing added.
func End() Step { return func(s *stream) { s.ended = true } }

// Header sets a header of the response. It must come before anything is sent.
func Header(name, value string) Step { return func(s *stream) { s.w.Header().Set(name, value) } }

// Fail answers with an error in OpenAI's form, in place of a stream.
func Fail(status int, message string) Step {
	return Respond(status, marshal(object{"error": object{"message": message}}))
}

// Respond answers with any body, in place of a stream.
func Respond(status int, body string) Step {
	return func(s *stream) {
		s.w.Header().Set("Content-Type", "application/json")
		s.w.WriteHeader(status)
		s.write(body)
		s.ended = true
	}
}

type object = map[string]any

// stream is a response being written.
type stream struct {
	ctx     context.Context
	w       http.ResponseWriter
	request Request

	pace   time.Duration
	calls  int
	finish string
	usage  object
	ended  bool
}

func (r Reply) play(s *stream) {
	s.w.Header().Set("Content-Type", "text/event-stream")
	for _, step := range r {
		if step(s); s.ended {
			return
		}
	}
	reason := "stop"
	if s.calls > 0 {
		reason = "tool_calls"
	}
	s.chunk([]object{{"index": 0, "delta": object{}, "finish_reason": cmp.Or(s.finish, reason)}}, nil)
	if s.usage != nil && s.request.StreamOptions.IncludeUsage {
		s.chunk([]object{}, s.usage)
	}
	s.write("data: [DONE]\n\n")
}

func (s *stream) delta(delta object) {
	if s.pace > 0 {
		await(s, time.After(s.pace))
	}
	s.chunk([]object{{"index": 0, "delta": delta, "finish_reason": nil}}, nil)
}

func (s *stream) chunk(choices []object, usage object) {
	s.write("data: " + marshal(object{
		"id": "chatcmpl-openaitest", "object": "chat.completion.chunk", "created": time.Now().Unix(),
		"model": s.request.Model, "choices": choices, "usage": usage,
	}) + "\n\n")
}

// write abandons the reply if the client has left.
func (s *stream) write(text string) {
	if _, err := io.WriteString(s.w, text); err != nil || http.NewResponseController(s.w).Flush() != nil {
		panic(http.ErrAbortHandler)
	}
}

// await abandons the reply if the client leaves or the server closes first.
func await[T any](s *stream, ready <-chan T) {
	select {
	case <-ready:
	case <-s.ctx.Done():
		panic(http.ErrAbortHandler)
	}
}

func marshal(o object) string {
	data, _ := json.Marshal(o) // it holds only strings, numbers and more of the same
	return string(data)
}
