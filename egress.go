package larkpal

import (
	"context"

	"github.com/larkpal/larkpal/adapters/egress"
	"github.com/larkpal/larkpal/http/auth"
)

func (s *Server) startEgress(_ context.Context, cfg *Config) error {
	s.egress = egress.New(auth.Operator.TenantKey, cfg.TenantNetworks)
	s.onClose(s.egress.Close)
	return nil
}
