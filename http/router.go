// Package http puts LarkPal's routes behind one handler.
package http

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/mux"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/budget"
	v1 "github.com/larkpal/larkpal/http/v1"
	"github.com/larkpal/larkpal/http/ws"
	"github.com/larkpal/larkpal/protocol"
)

// Config is what the routes are made of. All fields are required.
type Config struct {
	Auth    *auth.Authority
	Budget  *budget.Budget
	Origins *Origins
	// APIs add their own routes.
	APIs    []func(*mux.Router)
	Sockets *ws.Server
	Console http.Handler
	// Ready says why the node should get no traffic, if it should not.
	Ready   func(context.Context) error
	Metrics *prometheus.Registry
	Log     *slog.Logger
}

// NewServer returns an HTTP server with all routes, and limits that event streams lift for themselves.
func NewServer(cfg Config) *http.Server {
	server := &http.Server{
		Handler:           observe(cfg.Log, cfg.Metrics, cfg.Origins.cors.Handler(newIndex(newRouter(cfg)))),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(cfg.Log.Handler(), slog.LevelWarn),
	}
	cfg.Budget.Guard(server)
	return server
}

func newRouter(cfg Config) *mux.Router {
	router := mux.NewRouter()
	get := func(path string, handler func(http.ResponseWriter, *http.Request) error) {
		router.Handle(path, api.Handle(cfg.Log, handler)).Methods(http.MethodGet, http.MethodHead)
	}
	get("/healthz", healthy)
	get("/readyz", func(w http.ResponseWriter, r *http.Request) error {
		if err := cfg.Ready(r.Context()); err != nil {
			api.WriteError(w, r, protocol.Public(err))
			return nil
		}
		return healthy(w, r)
	})
	metrics := promhttp.HandlerFor(cfg.Metrics, promhttp.HandlerOpts{})
	get("/metrics", func(w http.ResponseWriter, r *http.Request) error {
		err := cfg.Auth.CheckSecret(auth.Bearer(r))
		if err == nil {
			metrics.ServeHTTP(w, r)
		}
		return err
	})
	get("/ws/chat", cfg.Sockets.Upgrade)
	for _, mount := range cfg.APIs {
		mount(router)
	}

	router.MethodNotAllowedHandler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Allow", allowedMethods(router, r))
		refuse(w, r, protocol.Errorf(protocol.CodeMethodNotAllowed, "this route does not take that method"))
	})
	router.NotFoundHandler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead
		if reads && !strings.HasPrefix(r.URL.Path, "/api/") && !strings.HasPrefix(r.URL.Path, "/ws/") {
			cfg.Console.ServeHTTP(w, r)
			return
		}
		refuse(w, r, protocol.Errorf(protocol.CodeNotFound, "no such route"))
	})
	return router
}

// refuse answers in the form of the API that the path belongs to.
func refuse(w http.ResponseWriter, r *http.Request, err *protocol.Error) {
	if strings.HasPrefix(r.URL.Path, v1.Prefix) {
		v1.WriteError(w, r, err)
	} else {
		api.WriteError(w, r, err)
	}
}

func healthy(w http.ResponseWriter, _ *http.Request) error {
	api.WriteJSON(w, http.StatusOK, map[string]string{"status": "ok"})
	return nil
}
