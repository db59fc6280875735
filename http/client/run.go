package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"
)

// maxLine has room for a snapshot of the longest answer, with its escapes.
const maxLine = 128 << 20

// Prompt is something to ask. Only Text is needed.
type Prompt struct {
	Text string
	// Conversation is the id of the one to continue. Empty starts a new one.
	Conversation string
	// Agent is the id of who answers. Empty leaves that to the conversation.
	Agent string
	// Key makes a prompt safe to repeat even from another process: a second Ask
	// with it gets the first one's answer. Empty means a random one.
	Key string
}

// Run is a stored prompt, and a connection to its answer. It must be closed, which does not stop it.
// Only Cancel may be called concurrently with the other methods.
type Run struct {
	ID, Conversation string

	client  *Client
	ctx     context.Context
	request request // opens the stream, and opens it again
	body    io.Closer
	lines   *bufio.Scanner
	answer  answer
}

// Ask returns when the prompt is stored. ctx also bounds the reading of the answer.
func (c *Client) Ask(ctx context.Context, p Prompt) (*Run, error) {
	if !utf8.ValidString(p.Text) {
		return nil, errors.New("the prompt is not UTF-8")
	}
	body := map[string]string{"prompt": p.Text, "session_id": p.Conversation, "agentId": p.Agent, "channel": c.Channel}
	r := &Run{client: c, ctx: ctx, request: request{path: "/api/chat/stream", body: body, key: cmp.Or(p.Key, rand.Text())}}
	header, err := r.connect(false)
	if err != nil {
		return nil, err
	}
	r.ID, r.Conversation = header.Get("X-Run-Id"), header.Get("X-Session-Id")
	// Deleting the conversation frees the key. A repeat must then fail, and not start another.
	body["session_id"] = r.Conversation
	return r, nil
}

// Join returns the oldest run of a conversation that has not ended, wherever
// it was begun, or nil if there is none. Its events start from its beginning.
func (c *Client) Join(ctx context.Context, conversation string) (*Run, error) {
	query := url.Values{"session_id": {conversation}, "channel": {c.Channel}}
	r := &Run{Conversation: conversation, client: c, ctx: ctx, request: request{path: "/api/chat/events?" + query.Encode()}}
	if _, err := r.connect(false); err != nil { // first, so that the run cannot end unseen
		return nil, err
	}
	var found struct {
		Data struct {
			Run string `json:"active_run_id"`
		}
	}
	err := c.call(ctx, request{path: "/api/v1/conversations/" + url.PathEscape(conversation)}, &found)
	if r.ID = found.Data.Run; r.ID == "" {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Run) connect(begun bool) (header http.Header, err error) {
	err = r.client.persist(r.ctx, begun, func() error {
		response, err := r.client.send(r.ctx, r.request) //nolint:bodyclose // by Close
		if err != nil {
			return err
		}
		r.body, r.lines, header = response.Body, bufio.NewScanner(response.Body), response.Header
		r.lines.Buffer(nil, maxLine)
		if !strings.HasPrefix(header.Get("Content-Type"), "text/event-stream") {
			r.Close()
			return errNotLarkPal
		}
		return nil
	})
	return header, err
}

// Events yields the answer as it grows, with nothing missed or repeated. The
// last thing yielded is an [End], or the error that keeps the rest from being read.
// It can be ranged over once.
func (r *Run) Events() iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for {
			events, err := r.next()
			if err != nil {
				yield(nil, err)
				return
			}
			for _, event := range events {
				if _, last := event.(End); !yield(event, nil) || last {
					return
				}
			}
		}
	}
}

// next reads one whole event of the stream, reconnecting as needed.
func (r *Run) next() ([]Event, error) {
	for {
		fields := map[string][]byte{}
		for r.lines.Scan() {
			if name, value, ok := bytes.Cut(r.lines.Bytes(), []byte(": ")); ok {
				fields[string(name)] = bytes.Clone(value)
			} else if len(name) == 0 && fields["data"] != nil {
				r.request.cursor = cmp.Or(string(fields["id"]), r.request.cursor)
				return r.answer.apply(r.ID, string(fields["event"]), fields["data"])
			}
		}
		if r.Close(); errors.Is(r.lines.Err(), bufio.ErrTooLong) {
			return nil, r.lines.Err()
		}
		if r.request.key == "" && r.request.cursor == "" { // nothing would tell of an end that came meanwhile
			return nil, cmp.Or(r.lines.Err(), io.ErrUnexpectedEOF)
		}
		if err := sleep(r.ctx, firstPause); err != nil {
			return nil, err
		}
		if _, err := r.connect(true); err != nil {
			return nil, err
		}
	}
}

// Text returns the answer as far as Events has read it. After the [End] it is the stored one.
func (r *Run) Text() string { return r.answer.text.String() }

// Cancel stops the run, unless it has ended. Its events go on to their [End].
func (r *Run) Cancel(ctx context.Context) error {
	path := "/api/chat/sessions/" + url.PathEscape(r.Conversation) + "/cancel"
	return r.client.call(ctx, request{path: path, body: map[string]string{"runId": r.ID}}, new(struct{}))
}

// Close drops the connection.
func (r *Run) Close() { r.body.Close() }
