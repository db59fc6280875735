package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/larkpal/larkpal/protocol"
)

const statusCompleted = string(protocol.StatusCompleted)

type larkpalClient struct{ url string }

func (c larkpalClient) signIn(ctx context.Context, user string) (string, error) {
	response, err := request(ctx, c.url+"/api/chat/auth", http.Header{"X-Internal-Secret": {secret}},
		map[string]string{"tenantKey": "bench", "userId": user, "openId": user})
	if err != nil {
		return "", err
	}
	defer response.Close()
	var grant struct{ Token string }
	err = json.NewDecoder(response).Decode(&grant)
	return grant.Token, err
}

// prompt hangs up on the stream, which would be one reader too many. The run goes on.
func (c larkpalClient) prompt(ctx context.Context, token, text string) error {
	return post(ctx, c.url+"/api/chat/stream", bearer(token), map[string]string{"prompt": text})
}

func (c larkpalClient) openSocket(ctx context.Context, token string) (feed, error) {
	s, err := dialSocket(ctx, c.url+"/ws/chat", bearer(token))
	if err != nil {
		return nil, err
	}
	if _, err := s.read(); err != nil { // connection.established
		return nil, err
	}
	return func(t *transcript) error {
		frame, err := s.read()
		if err != nil {
			return err
		}
		at := now()
		switch gjson.Get(frame, "type").Str {
		case "chat.delta":
			return t.add(gjson.Get(frame, "data.delta").Str, at)
		case "chat.snapshot":
			return t.replace(gjson.Get(frame, "data.content").Str, at)
		case "chat.end":
			return t.end(gjson.Get(frame, "data.status").Str)
		case "chat.error":
			return fmt.Errorf("the server sent %s", frame)
		case "ping":
			return s.write(`{"type":"pong"}`)
		}
		return nil
	}, nil
}

func (c larkpalClient) openEvents(ctx context.Context, token string) (feed, error) {
	events, err := openEventStream(ctx, c.url+"/api/chat/events", bearer(token), nil)
	if err != nil {
		return nil, err
	}
	return func(t *transcript) error {
		name, data, err := events.read()
		if err != nil {
			return err
		}
		at := now()
		switch name {
		case "text-delta":
			return t.add(gjson.Get(data, "text").Str, at)
		case "snapshot":
			return t.replace(gjson.Get(data, "content").Str, at)
		case "done":
			return t.end(gjson.Get(data, "status").Str)
		case "error":
			return fmt.Errorf("the server sent %s", data)
		}
		return nil
	}, nil
}
