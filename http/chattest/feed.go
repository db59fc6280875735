package chattest

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
)

// Event is a WebSocket frame or a Server-Sent Event.
type Event struct {
	Type         string `json:"type"`
	Conversation string `json:"conversation_id"`
	Run          string `json:"run_id"`
	RequestID    string `json:"request_id"`
	Cursor       string `json:"cursor"`
	Timestamp    int64  `json:"timestamp"`
	Data         Object `json:"data"`
}

// Text returns a string field of the data.
func (e Event) Text(field string) string { return text(e.Data, field) }

// Feed is a WebSocket or an event stream. It reads only when asked, so a test
// that does not ask is a stalled client.
type Feed struct {
	Header http.Header
	Socket *websocket.Conn // nil for an event stream
	// View has seen every event that was read.
	View *View

	t     testing.TB
	next  func() (Event, error)
	close func()
}

// Next returns the next event. It closes the feed if none comes within Patience.
func (f *Feed) Next() (Event, error) {
	defer time.AfterFunc(Patience, f.close).Stop()
	e, err := f.next()
	if err == nil {
		f.View.Apply(e)
	}
	return e, err
}

// Until reads up to and including the next event of one of the types, and returns that.
func (f *Feed) Until(types ...string) Event {
	f.t.Helper()
	events := f.Through(types...)
	return events[len(events)-1]
}

// Through is Until, but returns all that it read.
func (f *Feed) Through(types ...string) []Event {
	f.t.Helper()
	var events []Event
	for {
		e, err := f.Next()
		if err != nil {
			f.t.Fatalf("waiting for %v: %v; the last events were %.2000s", types, err, fmt.Sprint(events[max(0, len(events)-5):]))
		}
		if events = append(events, e); slices.Contains(types, e.Type) {
			return events
		}
	}
}

// Drain reads until the feed ends, and returns why it did.
func (f *Feed) Drain() error {
	for {
		if _, err := f.Next(); err != nil {
			return err
		}
	}
}

// Send writes a frame, or raw text if kind is empty.
func (f *Feed) Send(kind, requestID string, data any) {
	f.t.Helper()
	if err := f.TrySend(kind, requestID, data); err != nil {
		f.t.Fatalf("send %s: %v", kind, err)
	}
}

// TrySend is Send for a socket that may have broken.
func (f *Feed) TrySend(kind, requestID string, data any) error {
	if kind != "" {
		data = Object{"type": kind, "request_id": requestID, "data": data}
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	return f.Socket.Write(ctx, websocket.MessageText, encode(data))
}

// Close drops the connection without a goodbye.
func (f *Feed) Close() { f.close() }

// TryDial opens a WebSocket. A refusal is a [Refusal].
func (c Client) TryDial(query string, header ...string) (*Feed, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	socket, res, err := websocket.Dial(ctx, c.URL+"/ws/chat?"+query, &websocket.DialOptions{HTTPClient: httpClient, HTTPHeader: c.header(header)}) //nolint:bodyclose // the library or refusal does
	if err != nil {
		if res != nil && res.Body != nil {
			err = c.refusal(res)
		}
		return nil, err
	}
	socket.SetReadLimit(-1)
	next := func() (e Event, err error) {
		_, data, err := socket.Read(context.Background())
		if err == nil {
			err = json.Unmarshal(data, &e)
		}
		return e, err
	}
	return &Feed{Header: res.Header, Socket: socket, View: new(View), t: c.T, next: next, close: func() { _ = socket.CloseNow() }}, nil
}

// tryEvents opens /api/chat/events. A refusal is a [Refusal].
func (c Client) tryEvents(query string, header ...string) (*Feed, error) {
	return c.openStream(http.MethodGet, "/api/chat/events?"+query, nil, header)
}

// TryStream posts to /api/chat/stream. A refusal is a [Refusal].
func (c Client) TryStream(body any, header ...string) (*Feed, error) {
	return c.openStream(http.MethodPost, "/api/chat/stream", body, header)
}

func (c Client) openStream(method, path string, body any, header []string) (*Feed, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer time.AfterFunc(Patience, cancel).Stop()
	res, err := c.send(ctx, method, path, body, header) //nolint:bodyclose // cancel or refusal does
	if err == nil && res.StatusCode != http.StatusOK {
		err = c.refusal(res)
	}
	if err != nil {
		cancel()
		return nil, err
	}
	lines := bufio.NewReader(res.Body)
	return &Feed{Header: res.Header, View: new(View), t: c.T, next: func() (Event, error) { return readEvent(lines) }, close: cancel}, nil
}

// readEvent reads one event. A comment is an event of the type ":".
func readEvent(lines *bufio.Reader) (e Event, err error) {
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return e, err
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
		case line == "\n":
			e.Conversation, e.Run = e.Text("sessionId"), e.Text("runId")
			return e, nil
		case field == "":
			e.Type = ":"
		case field == "id":
			e.Cursor = value
		case field == "event":
			e.Type = value
		case field == "data":
			if err := json.Unmarshal([]byte(value), &e.Data); err != nil {
				return e, err
			}
		}
	}
}

// Dial opens a WebSocket that is closed with the test, and reads its greeting.
func (c Client) Dial(query string, header ...string) *Feed {
	c.T.Helper()
	f := c.keep(c.TryDial(query, header...))
	if e, err := f.Next(); e.Type != "connection.established" {
		c.T.Fatalf("the first frame is %v, %v", e, err)
	}
	return f
}

// Events opens an event stream that is closed with the test.
func (c Client) Events(query string, header ...string) *Feed {
	c.T.Helper()
	return c.keep(c.tryEvents(query, header...))
}

// Ask sends a prompt, in a new session if none is given. The stream is closed with the test.
func (c Client) Ask(session, prompt string, header ...string) *Feed {
	c.T.Helper()
	return c.keep(c.TryStream(Object{"session_id": session, "prompt": prompt}, header...))
}

// Stream posts to any route that answers with events. The stream is closed with the test.
func (c Client) Stream(path string, body any, header ...string) *Feed {
	c.T.Helper()
	return c.keep(c.openStream(http.MethodPost, path, body, header))
}

// Watch is Stream for a GET.
func (c Client) Watch(path string, header ...string) *Feed {
	c.T.Helper()
	return c.keep(c.openStream(http.MethodGet, path, nil, header))
}

func (c Client) keep(f *Feed, err error) *Feed {
	c.T.Helper()
	if err != nil {
		c.T.Fatal(err)
	}
	c.T.Cleanup(f.Close)
	return f
}

// Session returns the id of the session that Ask used.
func (f *Feed) Session() string { return f.Header.Get("X-Session-Id") }

// Run returns the id of the run that Ask started.
func (f *Feed) Run() string { return f.Header.Get("X-Run-Id") }
