// Package chattest is a client of the Chat API and the WebSocket for tests. It
// shares no types with the server, so it checks the wire and not the code.
package chattest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"
)

// Patience is how long a test waits for anything before it fails.
const Patience = 30 * time.Second

// Object is a JSON object.
type Object = map[string]any

// Client is one user at one address. Methods that return no error fail the test instead.
type Client struct {
	T     testing.TB
	URL   string
	Token string
}

// Each request has a connection of its own, so that none outlives its test.
var httpClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// SignIn gets a token the way a backend does.
func SignIn(t testing.TB, address, secret, tenant, openID string) Client {
	t.Helper()
	c := Client{T: t, URL: address}
	body := Object{"tenantKey": tenant, "userId": "user_" + openID, "openId": openID}
	c.Token = c.Do(http.MethodPost, "/api/chat/auth", body, "X-Internal-Secret", secret).Want(http.StatusOK).Text("token")
	return c
}

// At returns the same user at another address.
func (c Client) At(address string) Client {
	c.URL = address
	return c
}

// Response is an HTTP response, read whole.
type Response struct {
	t      testing.TB
	Status int
	Header http.Header
	Body   []byte
	JSON   Object
}

func (r *Response) String() string { return fmt.Sprintf("status %d: %.500s", r.Status, r.Body) }

// Refusal is the error of a feed that was not opened.
type Refusal struct{ *Response }

func (r Refusal) Error() string { return r.String() }

func (c Client) refusal(res *http.Response) error {
	r, _ := c.read(res) // the status alone says enough
	return Refusal{r}
}

// Want fails the test unless the response has that status.
func (r *Response) Want(status int) *Response {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("got %v, want status %d", r, status)
	}
	return r
}

// WantError fails the test unless the response is that error.
func (r *Response) WantError(status, code int) *Response {
	r.t.Helper()
	if r.Want(status); r.JSON["code"] != float64(code) || r.Text("message") == "" {
		r.t.Fatalf("got %v, want code %d with a message", r, code)
	}
	return r
}

// Text returns a string field of the body.
func (r *Response) Text(field string) string { return text(r.JSON, field) }

func text(o Object, field string) string {
	s, _ := o[field].(string)
	return s
}

func (c Client) read(res *http.Response) (*Response, error) {
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	r := &Response{t: c.T, Status: res.StatusCode, Header: res.Header, Body: body}
	_ = json.Unmarshal(body, &r.JSON) // not every body is JSON
	return r, err
}

// send makes a request. A string body is sent as it is. header is pairs of name and value.
func (c Client) send(ctx context.Context, method, path string, body any, header []string) (*http.Response, error) {
	var content io.Reader
	if body != nil {
		content = bytes.NewReader(encode(body))
	}
	req, err := http.NewRequestWithContext(ctx, method, c.URL+path, content)
	if err != nil {
		return nil, err
	}
	req.Header = c.header(header)
	return httpClient.Do(req)
}

func (c Client) header(pairs []string) http.Header {
	header := http.Header{}
	if c.Token != "" {
		header.Set("Authorization", "Bearer "+c.Token)
	}
	for pair := range slices.Chunk(pairs, 2) {
		header.Set(pair[0], pair[1])
	}
	return header
}

func encode(v any) []byte {
	if raw, ok := v.(string); ok {
		return []byte(raw)
	}
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// Try makes a request. A string body is sent as it is. header is pairs of name and value.
func (c Client) Try(method, path string, body any, header ...string) (*Response, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	res, err := c.send(ctx, method, path, body, header)
	if err != nil {
		return nil, err
	}
	return c.read(res)
}

// Do is Try for a request that must be answered.
func (c Client) Do(method, path string, body any, header ...string) *Response {
	c.T.Helper()
	r, err := c.Try(method, path, body, header...)
	if err != nil {
		c.T.Fatalf("%s %s: %v", method, path, err)
	}
	return r
}

// NewSession creates a session and returns its id.
func (c Client) NewSession() string {
	c.T.Helper()
	return c.Do(http.MethodPost, "/api/chat/sessions", nil).Want(http.StatusCreated).Text("id")
}

// Cancel asks for a run to be stopped; the oldest one if run is empty.
func (c Client) Cancel(session, run string, header ...string) *Response {
	c.T.Helper()
	return c.Do(http.MethodPost, "/api/chat/sessions/"+session+"/cancel", Object{"runId": run}, header...)
}

// Message is an entry of a session's history.
type Message struct {
	ID, RunID, Role, Content, Thinking, Channel, Status, FinishReason string

	ToolCalls, Approvals []Object
	Error                Object
}

// History returns all of a session's messages.
func (c Client) History(session string) []Message {
	c.T.Helper()
	var all []Message
	for cursor := ""; ; {
		var page struct {
			Messages   []Message
			NextCursor string
		}
		query := url.Values{"session_id": {session}, "cursor": {cursor}}
		if err := json.Unmarshal(c.Do(http.MethodGet, "/api/chat/history?"+query.Encode(), nil).Want(http.StatusOK).Body, &page); err != nil {
			c.T.Fatal(err)
		}
		if all, cursor = append(page.Messages, all...), page.NextCursor; cursor == "" {
			return all
		}
	}
}

// Answers waits until all of a session's runs have ended, and returns their answers.
func (c Client) Answers(session string) []Message {
	c.T.Helper()
	var history []Message
	Eventually(c.T, "the session's runs have ended", func() bool {
		history = c.History(session)
		return !slices.ContainsFunc(history, func(m Message) bool { return m.Status == "queued" || m.Status == "running" })
	})
	return slices.DeleteFunc(history, func(m Message) bool { return m.Role != "assistant" })
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
