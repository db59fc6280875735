package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"

	"github.com/coder/websocket"
)

// maxMessage is above the largest answer that LarkPal allows.
const maxMessage = 32 << 20

// httpClient uses no proxy, and leaves no idle connection to count as a server's memory.
var httpClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}}

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

// request sends body as JSON, or a GET if it is nil, and returns the body of a
// successful response.
func request(ctx context.Context, url string, header http.Header, body any) (io.ReadCloser, error) {
	method, payload := http.MethodGet, []byte(nil)
	if body != nil {
		var err error
		if payload, err = json.Marshal(body); err != nil {
			return nil, err
		}
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	maps.Copy(req.Header, header)
	resp, err := httpClient.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		defer resp.Body.Close()
		reason, _ := io.ReadAll(io.LimitReader(resp.Body, 512))
		return nil, fmt.Errorf("%s %s: %s: %s", method, req.URL.Path, resp.Status, bytes.TrimSpace(reason))
	}
	return resp.Body, nil
}

// post is a request whose response is not read.
func post(ctx context.Context, url string, header http.Header, body any) error {
	response, err := request(ctx, url, header, body)
	if err != nil {
		return err
	}
	return response.Close()
}

// socket is a WebSocket that closes when the context of its dial ends, which
// spares each read the cost of watching one.
type socket struct {
	conn    *websocket.Conn
	message bytes.Buffer
}

func dialSocket(ctx context.Context, url string, header http.Header) (*socket, error) {
	conn, _, err := websocket.Dial(ctx, url, &websocket.DialOptions{HTTPClient: httpClient, HTTPHeader: header}) //nolint:bodyclose // Dial owns the body
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(maxMessage)
	context.AfterFunc(ctx, func() { _ = conn.CloseNow() })
	return &socket{conn: conn}, nil
}

func (s *socket) read() (string, error) {
	_, r, err := s.conn.Reader(context.Background())
	if err != nil {
		return "", err
	}
	s.message.Reset()
	_, err = s.message.ReadFrom(r)
	return s.message.String(), err
}

func (s *socket) write(message string) error {
	return s.conn.Write(context.Background(), websocket.MessageText, []byte(message))
}

// eventStream reads Server-Sent Events whose data is one line. It closes when
// the context of its request ends.
type eventStream struct{ lines *bufio.Scanner }

func openEventStream(ctx context.Context, url string, header http.Header, body any) (eventStream, error) {
	response, err := request(ctx, url, header, body)
	if err != nil {
		return eventStream{}, err
	}
	context.AfterFunc(ctx, func() { response.Close() })
	lines := bufio.NewScanner(response)
	lines.Buffer(nil, maxMessage)
	return eventStream{lines}, nil
}

func (s eventStream) read() (name, data string, err error) {
	for s.lines.Scan() {
		field, value, _ := bytes.Cut(s.lines.Bytes(), []byte(": "))
		switch string(field) {
		case "event":
			name = string(value)
		case "data":
			return name, string(value), nil
		}
	}
	return "", "", cmp.Or(s.lines.Err(), io.ErrUnexpectedEOF)
}
