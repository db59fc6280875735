package store

import (
	"context"
	"database/sql/driver"
	"errors"
)

// maxKept is more statements than there are queries, but for those that lists put together.
const maxKept = 512

// keepingConnector makes SQLite connections that keep their statements, as pgx does by itself.
// Parsing a short query takes SQLite longer than running it.
type keepingConnector struct{ driver.Connector }

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.SessionResetter
	driver.Validator
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func (c keepingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &keepingConn{conn.(sqliteConn), map[string]statement{}}, nil
}

// keepingConn needs no lock, since database/sql makes one call on a connection at a time.
type keepingConn struct {
	sqliteConn
	idle map[string]statement // by query
}

// take returns a statement that nobody else has until it is given back.
func (c *keepingConn) take(ctx context.Context, query string) (statement, error) {
	if kept := c.idle[query]; kept != nil {
		delete(c.idle, query)
		return kept, nil
	}
	fresh, err := c.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return fresh.(statement), nil
}

// giveBack keeps a statement unless it has failed, and returns that failure.
func (c *keepingConn) giveBack(query string, s statement, failure error) error {
	if failure != nil || c.idle[query] != nil {
		s.Close()
		return failure
	}
	if len(c.idle) == maxKept {
		_ = c.forget() // it could only repeat a failure, and none of these has had one
	}
	c.idle[query] = s
	return nil
}

func (c *keepingConn) forget() (err error) {
	for _, s := range c.idle {
		err = errors.Join(err, s.Close())
	}
	clear(c.idle)
	return err
}

func (c *keepingConn) Close() error { return errors.Join(c.forget(), c.sqliteConn.Close()) }

func (c *keepingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	s, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	result, err := s.ExecContext(ctx, args)
	return result, c.giveBack(query, s, err)
}

func (c *keepingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := s.QueryContext(ctx, args)
	if err != nil {
		return nil, c.giveBack(query, s, err)
	}
	return keptRows{rows, c, query, s}, nil
}

type keptRows struct {
	driver.Rows
	conn      *keepingConn
	query     string
	statement statement
}

func (r keptRows) Close() error { return r.conn.giveBack(r.query, r.statement, r.Rows.Close()) }
