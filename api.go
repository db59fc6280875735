package larkpal

import (
	"context"

	"github.com/larkpal/larkpal/http/sse"
	v1 "github.com/larkpal/larkpal/http/v1"
	"github.com/larkpal/larkpal/hub/catalog"
)

// APIConfig is the part of a [Config] for /api/v1.
type APIConfig struct{}

func (s *Server) startAPI(_ context.Context, cfg *Config) (err error) {
	s.streams = sse.New(sse.Config{Hub: s.hub, PingInterval: cfg.PingInterval, Log: s.log, Metrics: s.metrics})
	s.v1 = v1.New(v1.Config{Auth: s.auth, Streams: s.streams, Log: s.log})
	s.catalog, err = catalog.New(s.store, s.secrets.encryption)
	return err
}
