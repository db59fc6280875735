// Package larkpal is a realtime hub for AI agents. It builds a whole server from
// a [Config], to which a Go program can give a runtime of its own.
//
// This package only wires. Each file starts one part, with that part's variables, and
// parts are released in the reverse order. docs/architecture.md is the map of the rest.
package larkpal

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/gorilla/mux"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/larkpal/larkpal/adapters/egress"
	"github.com/larkpal/larkpal/adapters/feishu"
	"github.com/larkpal/larkpal/adapters/openai"
	"github.com/larkpal/larkpal/adapters/sandbox"
	routes "github.com/larkpal/larkpal/http"
	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/budget"
	"github.com/larkpal/larkpal/http/gateway"
	"github.com/larkpal/larkpal/http/limit"
	"github.com/larkpal/larkpal/http/sse"
	v1 "github.com/larkpal/larkpal/http/v1"
	"github.com/larkpal/larkpal/http/ws"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/agent/profile"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/knowledge"
	"github.com/larkpal/larkpal/hub/live"
	"github.com/larkpal/larkpal/hub/model"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/tool/registry"
	"github.com/larkpal/larkpal/hub/workflow"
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
	metrics  *prometheus.Registry
	grace    time.Duration
	draining atomic.Bool
	closers  []func() error

	// The parts, in the order in which they are started.
	secrets   secrets
	store     *store.Store
	hub       *hub.Hub
	counter   limit.Counter // nil without Redis
	auth      *auth.Authority
	egress    *egress.Clients
	sandbox   func() (*sandbox.Sandbox, error)
	limits    *limit.Limiter
	streams   *sse.Server
	v1        *v1.API
	catalog   *catalog.Catalog
	outfitter run.Outfitter
	ownModel  *openai.Client // the environment's, if it has one
	models    *model.Registry
	knowledge *knowledge.Service
	tools     *registry.Registry
	agents    *profile.Agents
	workflows *workflow.Workflows
	runs      *run.Manager
	live      *live.Feed
	bot       *feishu.Bot // nil while it is off
	apis      []func(*mux.Router)
	sockets   *ws.Server
	http      *http.Server
}

// New opens the database and starts the hub, which at once takes up prompts that
// are still queued. Serve must follow: it is what releases everything.
func New(ctx context.Context, cfg Config) (*Server, error) {
	s := &Server{log: api.LogRequestIDs(cfg.logger()), metrics: prometheus.NewRegistry(), grace: cfg.ShutdownGrace}
	if err := s.wire(ctx, &cfg); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *Server) wire(ctx context.Context, cfg *Config) (err error) {
	if err := cfg.check(); err != nil {
		return err
	}
	if s.secrets, err = cfg.secrets(); err != nil {
		return err
	}
	s.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for _, start := range []func(context.Context, *Config) error{
		s.startHub, s.join, s.startAuth, s.confine, s.startAPI, s.startKits,
		s.startModels, s.startKnowledge, s.startTools, s.startAgents, s.startWorkflows,
		s.startRuns, s.startTasks, s.serveRuns, s.startFeishu,
	} {
		if err := start(ctx, cfg); err != nil {
			return err
		}
	}
	s.route(cfg)
	return nil
}

func (s *Server) startHub(ctx context.Context, cfg *Config) (err error) {
	if s.store, err = cfg.openStore(ctx); err != nil {
		return err
	}
	s.onClose(s.store.Close)
	s.metrics.MustRegister(s.store)
	broker, err := s.openBroker(ctx, cfg)
	if err != nil {
		return err
	}
	s.hub, err = hub.New(ctx, hub.Config{
		Broker: broker, Archive: s.store, FlushInterval: cfg.tickInterval(), MaxSubscribers: cfg.MaxUserConnections,
		Log: s.log, Metrics: s.metrics,
	})
	if err != nil {
		return errors.Join(err, broker.Close())
	}
	s.onClose(s.hub.Close)
	s.counter, _ = broker.(limit.Counter)
	return nil
}

func (s *Server) startAuth(ctx context.Context, cfg *Config) error {
	s.auth = auth.New(s.secrets.api, s.secrets.signing, cfg.TokenLife, s.store)
	if err := s.auth.Refresh(ctx); err != nil {
		return err
	}
	s.every(revocationInterval, s.auth.Refresh)
	return nil
}

func (s *Server) startRuns(ctx context.Context, cfg *Config) error {
	runtime, err := s.newRuntime(ctx, cfg)
	if err != nil {
		return err
	}
	s.runs = run.New(run.Config{
		Hub: s.hub, Store: s.store, Runtime: runtime, Specialists: []run.Specialist{s.agents, s.workflows}, Outfitter: s.outfitter,
		Log: s.log, Metrics: s.metrics,
		SessionsDir: cfg.sessionsDir(), ChatsDir: cfg.chatsDir(), ScratchDir: cfg.scratchDir(),
	})
	// Serve has usually done this already, with a grace period.
	s.onClose(func() error {
		now, cancel := context.WithCancel(context.Background())
		cancel()
		return s.runs.Shutdown(now)
	})
	s.log.InfoContext(ctx, "node started", "node", s.hub.Node(), "runtime", runtime.Name())
	return nil
}

func (s *Server) route(cfg *Config) {
	origins := routes.NewOrigins(cfg.origins())
	held := budget.New(cfg.budgetLimits(), s.metrics)
	s.sockets = ws.New(ws.Config{
		Hub: s.hub, Runs: s.runs, Auth: s.auth, Limits: s.limits, Budget: held, Live: s.live, OriginAllowed: origins.Allowed,
		PingInterval: cfg.PingInterval, Log: s.log, Metrics: s.metrics,
	})
	chat := &gateway.Gateway{Gate: s.gate(), SignIns: s.store, Runs: s.runs, Streams: s.streams}
	s.apis = append(s.apis, chat.Mount, s.v1.Mount)
	s.http = routes.NewServer(routes.Config{
		Auth: s.auth, Budget: held, Origins: origins, Sockets: s.sockets, APIs: s.apis, Console: web.Handler(),
		Ready: s.ready, Metrics: s.metrics, Log: s.log,
	})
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
