package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
)

// lastingTables selects those whose contents outlive a process. They come in the
// order in which they were made, so each follows those that it refers to.
const lastingTables = `
	SELECT name FROM sqlite_schema WHERE type = 'table'
	AND name NOT IN ('leases', 'members', 'settings', 'goose_db_version', 'sqlite_sequence') ORDER BY rowid`

// Copy moves the contents of a SQLite store into a PostgreSQL store that has no
// conversations, all or nothing. It leaves the source as it is, and returns the
// number of rows of each table.
func Copy(ctx context.Context, from, to *Store) (map[string]int64, error) {
	for _, s := range []*Store{from, to} {
		members, err := s.Members(ctx)
		if err != nil {
			return nil, err
		}
		if len(members) > 0 {
			return nil, errors.New("a server is using one of the databases, or was until a few seconds ago: stop it first")
		}
	}
	source, err := from.writer.BeginTxx(ctx, nil) // which keeps all other writers out
	if err != nil {
		return nil, err
	}
	defer source.Rollback() //nolint:errcheck // it has written nothing
	target, err := to.writer.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer target.Close()

	counts := map[string]int64{}
	err = target.Raw(func(driverConn any) error {
		postgres, ok := driverConn.(*stdlib.Conn)
		if !ok {
			return errors.New("the target is not PostgreSQL")
		}
		return pgx.BeginFunc(ctx, postgres.Conn(), func(tx pgx.Tx) error { return copyTables(ctx, source, tx, counts) })
	})
	return counts, err
}

func copyTables(ctx context.Context, source *sqlx.Tx, target pgx.Tx, counts map[string]int64) error {
	var used bool
	if err := target.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM conversations)`).Scan(&used); err != nil {
		return err
	}
	if used {
		return errors.New("the PostgreSQL database already has conversations: give an empty one")
	}
	var tables []string
	if err := source.SelectContext(ctx, &tables, lastingTables); err != nil {
		return err
	}
	for _, table := range tables {
		var err error
		if counts[table], err = copyTable(ctx, source, target, table); err != nil {
			return fmt.Errorf("copy %s: %w", table, err)
		}
	}
	return nil
}

func copyTable(ctx context.Context, source *sqlx.Tx, target pgx.Tx, table string) (int64, error) {
	rows, err := source.QueryxContext(ctx, `SELECT * FROM `+table)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return 0, err
	}
	return target.CopyFrom(ctx, pgx.Identifier{table}, columns, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		return rows.SliceScan()
	}))
}
