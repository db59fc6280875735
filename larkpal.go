// Package larkpal is a realtime hub for AI agents. It builds a whole server from
// a [Config], to which a Go program can give a runtime of its own.
package larkpal

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	routes "github.com/larkpal/larkpal/http"
	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/gateway"
	"github.com/larkpal/larkpal/http/sse"
	"github.com/larkpal/larkpal/http/ws"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
	"github.com/larkpal/larkpal/store"
	"github.com/larkpal/larkpal/web"
)

const (
	// goodbyeTimeout is how long clients get to take their last events and leave.
	goodbyeTimeout     = 3 * time.Second
	revocationInterval = time.Second
	readyTimeout       = 2 * time.Second
)

// Server is one node.
type Server struct {
	log      *slog.Logger
	grace    time.Duration
	store    *store.Store
	runs     *run.Manager
	sockets  *ws.Server
	streams  *sse.Server
	http     *http.Server
	draining atomic.Bool
	closers  []func() error
}

// New opens the database and starts the hub, which at once takes up prompts that
// are still queued. Serve must follow: it is what releases everything.
func New(ctx context.Context, cfg Config) (*Server, error) {
	s := &Server{log: api.LogRequestIDs(cfg.logger()), grace: cfg.ShutdownGrace}
	if err := s.wire(ctx, &cfg); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *Server) wire(ctx context.Context, cfg *Config) error {
	if err := cfg.check(); err != nil {
		return err
	}
	secrets, err := cfg.secrets()
	if err != nil {
		return err
	}
	runtime, err := s.newRuntime(cfg)
	if err != nil {
		return err
	}
	if s.store, err = cfg.openStore(ctx); err != nil {
		return err
	}
	s.onClose(s.store.Close)

	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	broker, err := s.openBroker(ctx, cfg, metrics)
	if err != nil {
		return err
	}
	events, err := hub.New(ctx, hub.Config{
		Broker: broker, Archive: s.store, FlushInterval: cfg.tickInterval(), MaxSubscribers: cfg.MaxUserConnections,
		Log: s.log, Metrics: metrics,
	})
	if err != nil {
		return errors.Join(err, broker.Close())
	}
	s.onClose(events.Close)
	if err := s.join(ctx, events.Node(), cfg, secrets); err != nil {
		return err
	}
	authority := auth.New(secrets.api, secrets.signing, cfg.TokenLife, s.store)
	if err := authority.Refresh(ctx); err != nil {
		return err
	}
	s.every(revocationInterval, authority.Refresh)

	origins := routes.NewOrigins(cfg.origins())
	s.runs = run.New(run.Config{Hub: events, Store: s.store, Runtime: runtime, Log: s.log, Metrics: metrics})
	s.streams = sse.New(sse.Config{Hub: events, PingInterval: cfg.PingInterval, Log: s.log, Metrics: metrics})
	s.sockets = ws.New(ws.Config{
		Hub: events, Runs: s.runs, Auth: authority, OriginAllowed: origins.Allowed, PingInterval: cfg.PingInterval,
		Log: s.log, Metrics: metrics,
	})
	s.http = routes.NewServer(routes.Config{
		Auth: authority, Origins: origins, Sockets: s.sockets, Console: web.Handler(), Ready: s.ready, Metrics: metrics, Log: s.log,
		Gateway: &gateway.Gateway{Auth: authority, SignIns: s.store, Runs: s.runs, Streams: s.streams, Log: s.log},
	})
	s.log.InfoContext(ctx, "node started", "node", events.Node(), "runtime", runtime.Name())
	return nil
}

// Serve answers on the listener until ctx ends, and then shuts down: readiness
// fails, running answers get the grace period, and clients are told to resume.
// It returns when everything has been released.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	served := make(chan error, 1)
	go func() { served <- s.http.Serve(listener) }()
	var failure error
	select {
	case <-ctx.Done():
		defer func() { <-served }()
	case failure = <-served:
	}
	ctx = context.WithoutCancel(ctx)
	s.log.InfoContext(ctx, "shutting down", "grace", s.grace)
	s.draining.Store(true)

	grace, cancel := context.WithTimeout(ctx, s.grace)
	defer cancel()
	stopped := s.runs.Shutdown(grace)

	goodbye, cancel := context.WithTimeout(ctx, goodbyeTimeout)
	defer cancel()
	s.streams.Close()
	requestsDone := make(chan error, 1)
	go func() { requestsDone <- s.http.Shutdown(goodbye) }() // first, so that clients do not come back here
	s.sockets.Close(goodbye)
	if <-requestsDone != nil {
		s.http.Close()
	}
	return errors.Join(failure, stopped, s.close())
}

func (s *Server) ready(ctx context.Context) error {
	if s.draining.Load() {
		return protocol.Errorf(protocol.CodeUnavailable, "the node is shutting down")
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	_, err := s.store.Now(ctx)
	return err
}

func (s *Server) onClose(release func() error) { s.closers = append(s.closers, release) }

func (s *Server) close() error {
	var errs []error
	for _, release := range slices.Backward(s.closers) {
		errs = append(errs, release())
	}
	return errors.Join(errs...)
}
