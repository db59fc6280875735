package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
)

func init() {
	// SQLite's own clock stops at milliseconds, too coarse to order what one node does.
	sqlite.MustRegisterScalarFunction("larkpal_now", 0, func(*sqlite.FunctionContext, []driver.Value) (driver.Value, error) {
		return time.Now().UnixMicro(), nil
	})
}

// OpenSQLite opens the database in a file, which it makes and migrates as needed.
func OpenSQLite(ctx context.Context, path string) (*Store, error) {
	// SQLite would let others read a file that it made. Closing a file drops this
	// process's locks on it, so one that exists is left alone.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	}
	// FULL syncs each commit, so an acknowledged prompt outlasts a power cut.
	// Without secure_delete, the text of a deleted conversation would stay in the file.
	writer, err := connectSQLite(path, "_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)&_pragma=secure_delete(ON)&_txlock=immediate", 1)
	if err != nil {
		return nil, err
	}
	reader, err := connectSQLite(path, "_pragma=query_only(ON)", max(4, runtime.GOMAXPROCS(0)))
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	s, err := open(ctx, dialect{
		goose:    goose.DialectSQLite3,
		macros:   strings.NewReplacer("{now}", "larkpal_now()", "{lock}", "", "{try lock}", ""), // a transaction locks the whole file
		local:    true,
		bind:     sqlx.QUESTION,
		collided: func(error) bool { return false },
	}, writer, reader)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return s, nil
}

func connectSQLite(path, options string, conns int) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	dsn := url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: "_pragma=busy_timeout(10000)&" + options}
	connector, err := sqlite.NewConnector(dsn.String())
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(keepingConnector{connector})
	db.SetMaxOpenConns(conns)
	db.SetMaxIdleConns(conns)
	return db, nil
}
