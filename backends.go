package larkpal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/larkpal/larkpal/adapters/redis"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/store"
)

func (c *Config) openStore(ctx context.Context) (*store.Store, error) {
	if c.DatabaseURL != "" {
		db, err := store.OpenPostgres(ctx, c.DatabaseURL)
		if err != nil {
			return nil, fmt.Errorf("LARKPAL_DATABASE_URL: %w", err)
		}
		return db, nil
	}
	if err := os.MkdirAll(c.Workspace, 0o700); err != nil {
		return nil, fmt.Errorf("LARKPAL_WORKSPACE: %w", err)
	}
	return store.OpenSQLite(ctx, c.sqliteFile())
}

func (s *Server) openBroker(ctx context.Context, cfg *Config) (hub.Broker, error) {
	if cfg.RedisURL == "" {
		return new(hub.Memory).Broker(), nil
	}
	installation, err := s.store.Installation(ctx)
	if err != nil {
		return nil, err
	}
	// With the database's name in every key and channel, two installations that
	// share a Redis can never hear each other's users.
	broker, err := redis.Open(ctx, redis.Config{URL: cfg.RedisURL, Prefix: cfg.RedisPrefix + installation[:10] + ":", Log: s.log, Metrics: s.metrics})
	if err != nil {
		return nil, fmt.Errorf("LARKPAL_REDIS_URL: %w", err)
	}
	return broker, nil
}

// tickInterval is how often merged deltas leave. A cluster keeps a tenth of the
// flush interval back for their way through Redis.
func (c *Config) tickInterval() time.Duration {
	if c.RedisURL != "" {
		return c.FlushInterval - c.FlushInterval/10
	}
	return c.FlushInterval
}

// MigrateStore copies the workspace's SQLite database into the empty PostgreSQL
// database at cfg.DatabaseURL, and returns the number of rows of each table.
func MigrateStore(ctx context.Context, cfg Config) (map[string]int64, error) {
	if cfg.DatabaseURL == "" {
		return nil, errors.New("set LARKPAL_DATABASE_URL to the PostgreSQL database to move to")
	}
	if _, err := os.Stat(cfg.sqliteFile()); err != nil {
		return nil, fmt.Errorf("no database in LARKPAL_WORKSPACE: %w", err)
	}
	from, err := store.OpenSQLite(ctx, cfg.sqliteFile())
	if err != nil {
		return nil, err
	}
	defer from.Close()
	to, err := cfg.openStore(ctx)
	if err != nil {
		return nil, err
	}
	defer to.Close()
	return store.Copy(ctx, from, to)
}
