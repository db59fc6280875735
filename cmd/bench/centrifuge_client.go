package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/tidwall/gjson"
)

// centrifugePing is also the pong.
const centrifugePing = "{}"

type centrifugeClient struct{ url string }

// signIn needs no request: centrifuge leaves tokens to the application's backend.
func (centrifugeClient) signIn(_ context.Context, user string) (string, error) {
	claims := jwt.RegisteredClaims{Subject: user, ExpiresAt: jwt.NewNumericDate(time.Now().Add(24 * time.Hour))}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
}

func (c centrifugeClient) prompt(ctx context.Context, token, text string) error {
	return post(ctx, c.url+"/prompt", bearer(token), text)
}

func (c centrifugeClient) openSocket(ctx context.Context, token string) (feed, error) {
	s, err := dialSocket(ctx, c.url+"/websocket", nil)
	if err != nil {
		return nil, err
	}
	if err := s.write(connectCommand(token)); err != nil {
		return nil, err
	}
	if _, err := awaitConnected(s.read); err != nil {
		return nil, err
	}
	return centrifugeFeed(s.read, func() error { return s.write(centrifugePing) }), nil
}

func (c centrifugeClient) openEvents(ctx context.Context, token string) (feed, error) {
	events, err := openEventStream(ctx, c.url+"/sse", nil, json.RawMessage(connectCommand(token)))
	if err != nil {
		return nil, err
	}
	read := func() (string, error) {
		_, data, err := events.read()
		return data, err
	}
	connected, err := awaitConnected(read)
	if err != nil {
		return nil, err
	}
	pong := map[string]string{"node": connected.Get("node").Str, "session": connected.Get("session").Str, "data": centrifugePing}
	return centrifugeFeed(read, func() error { return post(ctx, c.url+"/emulation", nil, pong) }), nil
}

func connectCommand(token string) string { return `{"id":1,"connect":{"token":"` + token + `"}}` }

// awaitConnected returns the reply to the connect command, which must show that recovery is on.
func awaitConnected(read func() (string, error)) (gjson.Result, error) {
	reply, err := read()
	if err == nil && !gjson.Get(reply, "connect.subs.*.recoverable").Bool() {
		err = fmt.Errorf("no recoverable subscription in %s", reply)
	}
	return gjson.Get(reply, "connect"), err
}

// centrifugeFeed reads messages that hold one reply on each line.
func centrifugeFeed(read func() (string, error), pong func() error) feed {
	apply := func(t *transcript, reply string, at instant) error {
		if reply == centrifugePing {
			return pong()
		}
		if delta := gjson.Get(reply, "push.pub.data.delta"); delta.Exists() {
			return t.add(delta.Str, at)
		}
		if status := gjson.Get(reply, "push.pub.data.status"); status.Exists() {
			return t.end(status.Str)
		}
		return fmt.Errorf("the server sent %s", reply)
	}
	return func(t *transcript) error {
		message, err := read()
		if err != nil {
			return err
		}
		at := now()
		for reply := range strings.Lines(message) {
			if err := apply(t, strings.TrimSuffix(reply, "\n"), at); err != nil {
				return err
			}
		}
		return nil
	}
}
