package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
)

// BackUpSQLite writes the database at path, as of one moment, to a new file.
// It neither migrates the database nor holds up a server that uses it.
func BackUpSQLite(ctx context.Context, path, to string) error {
	db, err := connectSQLite(path, "mode=rw", 1) // not ro, which would leave the WAL's files behind, and as this user's
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, `VACUUM INTO ?`, to)
	return err
}

// BackUpPostgres is BackUpSQLite by way of pg_dump, into a file for pg_restore.
func BackUpPostgres(ctx context.Context, address, to string) error {
	const byHand = `pg_dump --format=custom --file=larkpal.dump --dbname="$LARKPAL_DATABASE_URL"`
	database, err := url.Parse(address)
	if err != nil || database.Scheme != "postgres" && database.Scheme != "postgresql" {
		return errors.New("the database's address is not a postgres:// URL, so copy it yourself: " + byHand)
	}
	// Arguments show in the list of processes, so the password goes by the environment.
	env, query := os.Environ(), database.Query()
	if password, ok := database.User.Password(); ok {
		env, database.User = append(env, "PGPASSWORD="+password), url.User(database.User.Username())
	}
	if query.Has("password") {
		env = append(env, "PGPASSWORD="+query.Get("password"))
		query.Del("password")
		database.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	}
	dump := exec.CommandContext(ctx, "pg_dump", "--format=custom", "--compress=0", "--no-password", "--file="+to, "--dbname="+database.String())
	dump.Env = env
	if said, err := dump.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s\nThis needs a pg_dump as new as the server. Where there is one: %s", err, bytes.TrimSpace(said), byHand)
	}
	return nil
}
