// Package store keeps LarkPal's data in SQLite or PostgreSQL.
//
// Each query is written once, with ? for its arguments and three macros: {now} is
// the database's clock in microseconds, {lock} ends a SELECT whose rows must stay
// as they are until the transaction ends, and {try lock} also leaves out rows that
// another has locked. Whatever changes a conversation's runs locks the conversation first.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"

	"github.com/larkpal/larkpal/hub/run"
)

//go:embed migrations
var migrations embed.FS

// ErrNewerFormat refuses a database that a later release has migrated.
var ErrNewerFormat = errors.New("use a newer LarkPal")

// Store implements [run.Store], and the stores that the hub's other packages declare. It is
// safe for concurrent use, and must be closed. A failure of the database is [run.ErrStoreAway].
type Store struct {
	dialect        dialect
	writer, reader *sqlx.DB // one pool, unless the database has a single writer
	// upkeep is the store for leases and checkpoints. Where nodes watch each other's
	// leases it has connections of its own, so that busy users cannot make a node look dead.
	upkeep   *Store
	expanded sync.Map // query as written → query as sent
	prepared sync.Map // query as written → *sql.Stmt
	recent   recentReads
	pgvector bool // whether chunk_vectors exists
}

var _ run.Store = (*Store)(nil)

// dialect is all that differs between the databases.
type dialect struct {
	goose        goose.Dialect
	gooseOptions []goose.ProviderOption
	macros       *strings.Replacer
	bind         int
	// local says that the database is in this process, where a lookup is over sooner than it could be cancelled.
	local    bool
	collided func(error) bool // whether a failed transaction is worth repeating
}

func newStore(d dialect, writer, reader *sql.DB) *Store {
	s := &Store{dialect: d, writer: sqlx.NewDb(writer, ""), reader: sqlx.NewDb(reader, "")}
	s.upkeep = s
	return s
}

func open(ctx context.Context, d dialect, writer, reader *sql.DB) (*Store, error) {
	s := newStore(d, writer, reader)
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) migrate(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(s.dialect.goose, s.writer.DB, files, s.dialect.gooseOptions...)
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("the database has format %d, and this program knows only up to %d: %w", stored, known, ErrNewerFormat)
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	return nil
}

// Close waits for queries under way and closes the database.
func (s *Store) Close() error {
	return errors.Join(s.reader.Close(), s.writer.Close(), s.upkeep.writer.Close())
}

// Now reads the database's clock.
func (s *Store) Now(ctx context.Context) (time.Time, error) {
	now, err := s.read(ctx).now()
	return now.time(), err
}
