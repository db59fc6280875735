package http

import (
	"cmp"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const (
	requestIDHeader = "X-Request-Id"
	maxLoggedPath   = 200
)

// observe gives each request an id, and logs and counts it. It leaves out the query, which may hold a token.
func observe(log *slog.Logger, metrics prometheus.Registerer, next http.Handler) http.Handler {
	responses := promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "larkpal_http_responses_total", Help: "Answers to requests, other than to probes and scrapes.",
	}, []string{"status"})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		id := r.Header.Get(requestIDHeader)
		if id == "" || !run.IsName(id) {
			id = protocol.NewID(protocol.RequestPrefix)
		}
		w.Header().Set(requestIDHeader, id)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		ctx := api.WithRequestID(r.Context(), id)
		recorder := &statusRecorder{ResponseWriter: w}

		next.ServeHTTP(recorder, r.WithContext(ctx))

		level, path, status := slog.LevelInfo, r.URL.Path, cmp.Or(recorder.status, http.StatusOK)
		if path == "/healthz" || path == "/readyz" || path == "/metrics" {
			level = slog.LevelDebug
		} else {
			responses.WithLabelValues(strconv.Itoa(status)).Inc()
		}
		log.LogAttrs(ctx, level, "request", slog.String("method", r.Method), slog.String("path", path[:min(len(path), maxLoggedPath)]),
			slog.Int("status", status), slog.Duration("duration", time.Since(began)))
	})
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (s *statusRecorder) WriteHeader(status int) {
	s.status = status
	s.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController flush and hijack.
func (s *statusRecorder) Unwrap() http.ResponseWriter { return s.ResponseWriter }
