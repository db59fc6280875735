// Package sse sends a subscription to a client as Server-Sent Events.
//
// While a client keeps up, publishers write to its connection themselves. Its
// handler wakes only for heartbeats, and for what cannot be done without waiting.
package sse

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/locale"
	"github.com/larkpal/larkpal/protocol"
)

// writeChunk is how much must get through within one PingInterval.
const writeChunk = 32 << 10

var heartbeat = []byte(": ping\n\n")

// Config is what a Server is made of. Only Metrics may be nil.
type Config struct {
	Hub *hub.Hub
	// PingInterval is how long a client may read nothing. Heartbeats go out twice as often.
	PingInterval time.Duration
	Log          *slog.Logger
	Metrics      prometheus.Registerer
}

// Server owns a node's event streams.
type Server struct {
	cfg     Config
	metrics api.ConnectionMetrics
	closing chan struct{}
	close   sync.Once
}

// New returns a Server.
func New(cfg Config) *Server {
	return &Server{cfg: cfg, metrics: api.NewConnectionMetrics(cfg.Metrics, "sse"), closing: make(chan struct{})}
}

// Close has every stream send what it has and end. It does not wait: the HTTP server does.
func (s *Server) Close() { s.close.Do(func() { close(s.closing) }) }

// Stream is a subscription on its way to one client. It must be closed.
type Stream struct {
	*hub.Subscription
	server *Server
	woken  hub.Bell

	mu   sync.Mutex
	lent *shortcut // set while the handler waits and has nothing unsent
	left leftover
}

// Open subscribes, as [hub.Hub.Subscribe] does. Nothing is sent before Serve, so
// the request can still be refused.
func (s *Server) Open(ctx context.Context, user protocol.User, channel string) (*Stream, error) {
	st := &Stream{server: s, woken: hub.NewBell()}
	sub, err := s.cfg.Hub.Subscribe(ctx, user, channel, st)
	if err != nil {
		return nil, err
	}
	st.Subscription = sub
	return st, nil
}

// Wake implements [hub.Waker]. It sends what it can itself, if the handler is waiting.
func (st *Stream) Wake() {
	st.mu.Lock()
	defer st.mu.Unlock()
	needed := true
	if st.lent != nil {
		st.left, needed = st.lent.send(st.Subscription)
	}
	if needed {
		st.lent = nil
		st.woken.Wake()
	}
}

// lend gives publishers the subscription and the connection, or with nil takes them back.
func (st *Stream) lend(to *shortcut) (left leftover) {
	st.mu.Lock()
	defer st.mu.Unlock()
	left, st.left, st.lent = st.left, leftover{}, to
	return left
}

// Serve answers the request with the stream, until ctx ends or the client goes.
// Error events are in the language that the request prefers.
func (st *Stream) Serve(ctx context.Context, w http.ResponseWriter, r *http.Request, view View) {
	s := st.server
	s.metrics.Open.Inc()
	defer s.metrics.Open.Dec()

	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("Connection", "keep-alive")
	w.Header().Set("X-Accel-Buffering", "no")
	out := &writer{w: w, control: http.NewResponseController(w), patience: s.cfg.PingInterval}
	render := renderer{view, locale.Preferred(r.Header.Get("Accept-Language"))}
	err := st.relay(ctx, out, render, newShortcut(r, render))
	switch {
	case errors.Is(out.err, os.ErrDeadlineExceeded):
		s.metrics.Stalled.Inc()
	case err != nil && ctx.Err() == nil:
		s.cfg.Log.WarnContext(ctx, "event stream ended early", "error", err)
	}
}

func (st *Stream) relay(ctx context.Context, out *writer, render renderer, short *shortcut) error {
	ticker := time.NewTicker(out.patience / 2)
	defer ticker.Stop()
	var entries []*hub.Entry
	closing := false
	for out.write(heartbeat); out.err == nil && ctx.Err() == nil; clear(entries) {
		var err error
		if entries, err = st.Read(ctx, entries[:0]); err != nil || render.each(entries, out.write) {
			return err
		}
		if len(entries) > 0 {
			continue
		}
		if out.flush(); closing || out.err != nil {
			return nil
		}
		st.lend(short)
		beat := false
		select {
		case <-st.woken:
		case <-ticker.C:
			beat = true
		case <-st.server.closing:
			closing = true
		case <-ctx.Done():
		}
		left := st.lend(nil)
		if len(left.unsent) > 0 { // whatever else has happened, or the body would be cut inside a chunk
			out.writeTo(short.conn, left.unsent)
		}
		if left.over || render.each(left.large, out.write) {
			return nil
		}
		if beat {
			out.write(heartbeat)
		}
	}
	return nil
}

// writer gives each write a deadline, and keeps the first error.
type writer struct {
	w        http.ResponseWriter
	control  *http.ResponseController
	patience time.Duration
	err      error
}

func (o *writer) write(data []byte) { o.writeTo(o.w, data) }

func (o *writer) writeTo(w io.Writer, data []byte) {
	for chunk := range slices.Chunk(data, writeChunk) {
		if o.err == nil {
			o.err = o.control.SetWriteDeadline(time.Now().Add(o.patience))
		}
		if o.err == nil {
			_, o.err = w.Write(chunk)
		}
	}
}

func (o *writer) flush() {
	if o.err == nil {
		o.err = o.control.Flush()
	}
}
