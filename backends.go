package larkpal

import (
	"context"
	"os"
	"path/filepath"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/store"
)

const databaseFile = "larkpal.db"

func (c *Config) openStore(ctx context.Context) (*store.Store, error) {
	if c.DatabaseURL != "" {
		return store.OpenPostgres(ctx, c.DatabaseURL)
	}
	if err := os.MkdirAll(c.Workspace, 0o700); err != nil {
		return nil, err
	}
	return store.OpenSQLite(ctx, filepath.Join(c.Workspace, databaseFile))
}

func (s *Server) openBroker(context.Context, *Config) (hub.Broker, error) {
	return new(hub.Memory).Broker(), nil
}
