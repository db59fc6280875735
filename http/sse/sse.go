// Package sse sends a subscription to a client as Server-Sent Events.
package sse

import (
	"context"
	"errors"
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
}

// Open subscribes, as [hub.Hub.Subscribe] does. Nothing is sent before Serve, so
// the request can still be refused.
func (s *Server) Open(ctx context.Context, user protocol.User, channel string) (*Stream, error) {
	woken := hub.NewBell()
	sub, err := s.cfg.Hub.Subscribe(ctx, user, channel, woken)
	if err != nil {
		return nil, err
	}
	return &Stream{sub, s, woken}, nil
}

// View is how a stream shows events.
type View struct {
	Dialect protocol.Dialect
	Hide    []protocol.Kind
	// OneRun ends the stream with the first end of a run.
	OneRun bool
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
	err := st.relay(ctx, out, view, locale.Preferred(r.Header.Get("Accept-Language")))
	switch {
	case errors.Is(out.err, os.ErrDeadlineExceeded):
		s.metrics.Stalled.Inc()
	case err != nil && ctx.Err() == nil:
		s.cfg.Log.WarnContext(ctx, "event stream ended early", "error", err)
	}
}

func (st *Stream) relay(ctx context.Context, out *writer, view View, language locale.Language) error {
	ticker := time.NewTicker(out.patience / 2)
	defer ticker.Stop()
	var entries []*hub.Entry
	closing := false
	for out.write(heartbeat); out.err == nil && ctx.Err() == nil; clear(entries) {
		var err error
		if entries, err = st.Read(ctx, entries[:0]); err != nil {
			return err
		}
		for _, e := range entries {
			if !slices.Contains(view.Hide, e.Event.Kind) {
				out.write(encode(e, view.Dialect, language))
			}
			if view.OneRun && e.Event.Kind == protocol.KindEnd {
				return nil
			}
		}
		if len(entries) > 0 {
			continue
		}
		if out.flush(); closing || out.err != nil {
			return nil
		}
		select {
		case <-st.woken:
		case <-ticker.C:
			out.write(heartbeat)
		case <-st.server.closing:
			closing = true
		case <-ctx.Done():
		}
	}
	return nil
}

// encode returns the bytes that all subscribers share, unless they would be an error in another language.
func encode(e *hub.Entry, dialect protocol.Dialect, language locale.Language) []byte {
	if e.Event.Kind != protocol.KindError || language == locale.English {
		return e.Encoded(dialect)
	}
	event, outcome, failure := *e.Event, *e.Event.Outcome, *e.Event.Outcome.Error
	event.Outcome, outcome.Error, failure.Message = &outcome, &failure, language.Explain(&failure)
	return dialect.Encode(&event, e.Cursor())
}

// writer gives each write a deadline, and keeps the first error.
type writer struct {
	w        http.ResponseWriter
	control  *http.ResponseController
	patience time.Duration
	err      error
}

func (o *writer) write(data []byte) {
	for chunk := range slices.Chunk(data, writeChunk) {
		if o.err == nil {
			o.err = o.control.SetWriteDeadline(time.Now().Add(o.patience))
		}
		if o.err == nil {
			_, o.err = o.w.Write(chunk)
		}
	}
}

func (o *writer) flush() {
	if o.err == nil {
		o.err = o.control.Flush()
	}
}
