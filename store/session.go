package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/larkpal/larkpal/hub/run"
)

// maxAttempts bounds the repeats of a transaction that collides with another.
const maxAttempts = 4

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

// atomically is transact for work that has no result.
func (s *Store) atomically(ctx context.Context, do func(session) error) error {
	_, err := transact(ctx, s, func(q session) (struct{}, error) { return struct{}{}, do(q) })
	return err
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

// allAs returns what convert makes of each of a query's rows.
func allAs[Row, T any](q session, convert func(Row) (T, error), query string, args ...any) ([]T, error) {
	rows, err := all[Row](q, query, args...)
	if err != nil {
		return nil, err
	}
	items := make([]T, len(rows))
	for i := range rows {
		if items[i], err = convert(rows[i]); err != nil {
			return nil, err
		}
	}
	return items, nil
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

// oneOrZero returns a query's first row, or the zero T.
func oneOrZero[T any](q session, query string, args ...any) (zero T, err error) {
	row, err := one[T](q, query, args...)
	if row == nil {
		return zero, err
	}
	return *row, nil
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

func (q session) now() (micros, error) { return oneOrZero[micros](q, `SELECT {now}`) }

// repeated joins n copies of a piece of SQL.
func repeated(piece, separator string, n int) string {
	return piece + strings.Repeat(separator+piece, n-1)
}
