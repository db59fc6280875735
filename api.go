package larkpal

import (
	"context"
	"fmt"

	"github.com/larkpal/larkpal/http/gateway"
	"github.com/larkpal/larkpal/http/limit"
	"github.com/larkpal/larkpal/http/sse"
	v1 "github.com/larkpal/larkpal/http/v1"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/live"
)

// APIConfig is the part of a [Config] for /api/v1.
type APIConfig struct {
	RateLimits string `env:"LARKPAL_RATE_LIMITS"`
}

func (s *Server) startAPI(_ context.Context, cfg *Config) error {
	rates, err := limit.ParseRates(cfg.RateLimits)
	if err != nil {
		return fmt.Errorf("LARKPAL_RATE_LIMITS: %w", err)
	}
	s.limits = limit.New(rates, s.counter)
	s.streams = sse.New(sse.Config{Hub: s.hub, PingInterval: cfg.PingInterval, Log: s.log, Metrics: s.metrics})
	s.v1 = v1.New(v1.Config{Auth: s.auth, Limits: s.limits, Streams: s.streams, Log: s.log})
	s.catalog = catalog.New(s.store, s.secrets.cipher)
	return nil
}

func (s *Server) gate() gateway.Gate { return gateway.Gate{Auth: s.auth, Limits: s.limits, Log: s.log} }

// serveRuns adds the rest of /api/v1, now that there are runs.
func (s *Server) serveRuns(context.Context, *Config) error {
	s.live = live.New(live.Config{Hub: s.hub, Runs: s.runs, Store: s.store, Log: s.log})
	s.onClose(s.live.Close)
	runtime, model := s.runs.Runtime()
	s.v1.AddKeys()
	s.v1.AddMe(s.hub.Node(), runtime, model)
	s.v1.AddConversations(s.runs, s.store)
	s.v1.AddLive(s.live)
	s.v1.AddChat(s.runs)
	s.v1.AddExecutions(s.workflows, s.runs)
	return nil
}
