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

// maxAttempts bounds the repeats of a transaction that collides with another.
const maxAttempts = 4

// Store implements [run.Store]. A failure of the database is [run.ErrStoreAway].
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
		return fmt.Errorf("the database has format %d, and this program knows only up to %d: use a newer LarkPal", stored, known)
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

// micros is a time as the database holds it.
type micros int64

func (m micros) time() time.Time { return time.UnixMicro(int64(m)).UTC() }

// session runs queries for one call, inside a transaction or not.
type session struct {
	ctx   context.Context
	store *Store
	on    sqlx.ExtContext
}

func (s *Store) read(ctx context.Context) session  { return session{ctx, s, s.reader} }
func (s *Store) write(ctx context.Context) session { return session{ctx, s, s.writer} }

// transact runs do in a transaction, and again if that collides with another node's.
func transact[T any](ctx context.Context, s *Store, do func(session) (T, error)) (T, error) {
	attempt := func() (result T, err error) {
		tx, err := s.writer.BeginTxx(ctx, nil)
		if err != nil {
			return result, unavailable(err)
		}
		defer tx.Rollback() //nolint:errcheck // it does nothing after a commit, and the first error is the one to report
		done, err := do(session{ctx, s, tx})
		if err != nil {
			return result, err
		}
		if err := tx.Commit(); err != nil {
			return result, unavailable(err)
		}
		return done, nil
	}
	for n := 1; ; n++ {
		if result, err := attempt(); err == nil || n == maxAttempts || !s.dialect.collided(err) {
			return result, err
		}
	}
}

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", run.ErrStoreAway, err)
}

func (q session) expand(query string) string {
	if sent, ok := q.store.expanded.Load(query); ok {
		return sent.(string)
	}
	sent := sqlx.Rebind(q.store.dialect.bind, q.store.dialect.macros.Replace(query))
	q.store.expanded.Store(query, sent)
	return sent
}

func (q session) exec(query string, args ...any) error {
	_, err := q.on.ExecContext(q.ctx, q.expand(query), args...)
	return unavailable(err)
}

// all returns a query's rows.
func all[T any](q session, query string, args ...any) ([]T, error) {
	var rows []T
	err := sqlx.SelectContext(q.ctx, q.on, &rows, q.expand(query), args...)
	return rows, unavailable(err)
}

// until returns a query's rows, up to and with the first at which enough reports true.
func until[T any](q session, enough func(*T) bool, query string, args ...any) (taken []T, err error) {
	rows, err := q.on.QueryxContext(q.ctx, q.expand(query), args...)
	if err != nil {
		return nil, unavailable(err)
	}
	defer rows.Close()
	for done := false; !done && rows.Next(); {
		taken = append(taken, *new(T))
		row := &taken[len(taken)-1]
		if err := rows.StructScan(row); err != nil {
			return nil, unavailable(err)
		}
		done = enough(row)
	}
	return taken, unavailable(rows.Err())
}

// one returns a query's first row, or nil.
func one[T any](q session, query string, args ...any) (*T, error) {
	rows, err := all[T](q, query, args...)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return &rows[0], nil
}

// lookUp reads one row by its key, and reports whether there is one. It is for the few
// queries that are hot enough to be kept prepared, and to be scanned without reflection.
func (s *Store) lookUp(ctx context.Context, query string, args []any, into ...any) (found bool, err error) {
	ctx, statement, err := s.prepare(ctx, s.reader, query)
	if err == nil {
		err = statement.QueryRowContext(ctx, args...).Scan(into...)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, unavailable(err)
}

// prepare returns a hot query's statement, and the context to run it in. A query always comes with the same pool.
func (s *Store) prepare(ctx context.Context, pool *sqlx.DB, query string) (context.Context, *sql.Stmt, error) {
	if s.dialect.local {
		ctx = context.WithoutCancel(ctx)
	}
	statement, ok := s.prepared.Load(query)
	if !ok {
		fresh, err := pool.PrepareContext(ctx, s.read(ctx).expand(query))
		if err != nil {
			return ctx, nil, err
		}
		if statement, ok = s.prepared.LoadOrStore(query, fresh); ok {
			fresh.Close()
		}
	}
	return ctx, statement.(*sql.Stmt), nil
}

func (q session) now() (micros, error) {
	now, err := one[micros](q, `SELECT {now}`)
	if err != nil {
		return 0, err
	}
	return *now, nil
}

// orNull stores an absent key as NULL, which unique indexes pass over.
func orNull(s string) sql.NullString { return sql.NullString{String: s, Valid: s != ""} }
