package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

const (
	postgresConns  = 16
	upkeepConns    = 4
	connectTimeout = 2 * time.Second
	// frozenTimeout ends the transaction of a node that has frozen in the middle
	// of it. Its locks would keep others from ending its runs.
	frozenTimeout = "3s"
)

// OpenPostgres connects to a PostgreSQL database and migrates it. Nodes may do so at the same time.
func OpenPostgres(ctx context.Context, url string) (*Store, error) {
	cfg, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, errors.New("the PostgreSQL URL cannot be read") // the cause may quote the password
	}
	if cfg.ConnectTimeout == 0 {
		cfg.ConnectTimeout = connectTimeout
	}
	cfg.RuntimeParams["idle_in_transaction_session_timeout"] = frozenTimeout
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
	if err != nil {
		return nil, err
	}
	connect := func(conns int) *sql.DB {
		db := stdlib.OpenDB(*cfg)
		db.SetMaxOpenConns(conns)
		db.SetMaxIdleConns(conns)
		return db
	}
	db := connect(postgresConns)
	s, err := open(ctx, dialect{
		goose:        goose.DialectPostgres,
		gooseOptions: []goose.ProviderOption{goose.WithSessionLocker(locker)},
		macros: strings.NewReplacer(
			"{now}", "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint",
			"{lock}", "FOR UPDATE", "{try lock}", "FOR UPDATE SKIP LOCKED",
		),
		bind: sqlx.DOLLAR,
		collided: func(err error) bool {
			const uniqueViolation, deadlock = "23505", "40P01"
			failure, ok := errors.AsType[*pgconn.PgError](err)
			return ok && (failure.Code == uniqueViolation || failure.Code == deadlock)
		},
	}, db, db)
	if err != nil {
		return nil, fmt.Errorf("open PostgreSQL: %w", err)
	}
	if err := s.findPgvector(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("set up pgvector: %w", err), s.Close())
	}
	upkeep := connect(upkeepConns)
	s.upkeep = newStore(s.dialect, upkeep, upkeep)
	return s, nil
}
