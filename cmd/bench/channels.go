package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// person is a user at one node.
type person struct{ address, token string }

// talk sends a prompt, in a new conversation if none is given, and returns the whole answer.
type talk func(ctx context.Context, conversation, prompt string) (string, error)

// channel is a way to talk. What it opens lasts as long as ctx.
type channel struct {
	name    string
	streams bool
	open    func(p person, ctx context.Context) (talk, error)
}

var channels = []channel{
	{"websocket", true, person.overSocket},
	{"gateway-sse", true, byRequest(person.overGateway)},
	{"v1-sse", true, byRequest(person.overV1)},
	{"sync-chat", false, byRequest(person.synchronously)},
	{"completion", false, byRequest(person.complete)},
}

func byRequest(ask func(person, context.Context, string, string) (string, error)) func(person, context.Context) (talk, error) {
	return func(p person, _ context.Context) (talk, error) {
		return func(ctx context.Context, conversation, prompt string) (string, error) {
			ctx, hangUp := context.WithCancel(ctx)
			defer hangUp()
			return ask(p, ctx, conversation, prompt)
		}, nil
	}
}

// want fails unless an order gets its answer.
func (t talk) want(ctx context.Context, conversation string, o order) error {
	got, err := t(ctx, conversation, o.String())
	return cmp.Or(err, sameText(got, o.answer()))
}

func sameText(got, want string) error {
	if got != want {
		return fmt.Errorf("%w: got %d bytes, %.60q, want %d", errWrongText, len(got), got, len(want))
	}
	return nil
}

func (p person) dial(ctx context.Context, query string) (*socket, error) {
	return dialSocket(ctx, p.address+"/ws/chat?"+query, bearer(p.token))
}

func (p person) overSocket(ctx context.Context) (talk, error) {
	s, err := p.dial(ctx, "")
	return func(_ context.Context, conversation, prompt string) (string, error) {
		var heard hearing
		if err := s.send(conversation, prompt); err != nil {
			return "", err
		}
		_, err := heard.until(s, "chat.end")
		return heard.String(), err
	}, err
}

func (s *socket) send(conversation, prompt string) error {
	return s.write(fmt.Sprintf(`{"type": "chat.send", "data": {"conversation_id": %q, "message": %q}}`, conversation, prompt))
}

// hearing is the text of one answer so far.
type hearing struct{ strings.Builder }

// take applies an event of any dialect. A delta's text is in the field that is named.
func (h *hearing) take(kind, data, field string) error {
	switch kind {
	case "chat.delta", "text-delta", "content_delta":
		h.WriteString(gjson.Get(data, field).Str)
	case "chat.snapshot", "snapshot":
		h.Reset()
		h.WriteString(gjson.Get(data, "content").Str)
	case "chat.error", "error":
		return fmt.Errorf("the server sent %s", data)
	}
	return nil
}

// until reads a socket up to a frame of that type, and returns the frame.
func (h *hearing) until(s *socket, last string) (string, error) {
	for {
		frame, err := s.read()
		kind := gjson.Get(frame, "type").Str
		if err == nil && kind == "ping" {
			err = s.write(`{"type":"pong"}`)
		}
		if err = cmp.Or(err, h.take(kind, gjson.Get(frame, "data").Raw, "delta")); err != nil || kind == last {
			return frame, err
		}
	}
}

func (p person) stream(ctx context.Context, path string, body any, field, last string) (string, error) {
	var heard hearing
	events, err := openEventStream(ctx, p.address+path, bearer(p.token), body)
	for kind, data := "", ""; err == nil && kind != last; {
		if kind, data, err = events.read(); err == nil {
			err = heard.take(kind, data, field)
		}
	}
	return heard.String(), err
}

func (p person) overGateway(ctx context.Context, conversation, prompt string) (string, error) {
	return p.stream(ctx, "/api/chat/stream", map[string]string{"session_id": conversation, "prompt": prompt}, "text", "done")
}

const defaultChat = agentsPath + "/default/chat"

func chatBody(conversation, prompt string) map[string]string {
	return map[string]string{"conversation_id": conversation, "message": prompt}
}

func (p person) overV1(ctx context.Context, conversation, prompt string) (string, error) {
	return p.stream(ctx, defaultChat+"?stream=true", chatBody(conversation, prompt), "delta", "message_end")
}

func (p person) synchronously(ctx context.Context, conversation, prompt string) (string, error) {
	return fetch(ctx, p.address+defaultChat, bearer(p.token), chatBody(conversation, prompt), "data.content")
}

// complete has no conversation, and is the operator's.
func (p person) complete(ctx context.Context, _, prompt string) (string, error) {
	body := map[string]string{"taskId": rand.Text(), "prompt": prompt}
	return fetch(ctx, p.address+"/api/agent/completion", http.Header{"X-Internal-Secret": {secret}}, body, "result")
}

// fetch is a request of whose answer one field is wanted.
func fetch(ctx context.Context, url string, header http.Header, body any, field string) (string, error) {
	response, err := request(ctx, url, header, body)
	if err != nil {
		return "", err
	}
	defer response.Close()
	answer, err := io.ReadAll(response)
	return gjson.GetBytes(answer, field).String(), err
}
