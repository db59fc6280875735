package larkpal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/larkpal/larkpal/adapters/tarball"
	"github.com/larkpal/larkpal/store"
)

// dumpFile is a backup's copy of a PostgreSQL database.
const dumpFile = "larkpal.dump"

// Backup writes a .tar.gz that unpacks into a workspace: the database as of one
// moment, the secrets that open it, and the workspace's lasting files. A server may be
// running. Only its owner can read the file, and one that exists is never replaced.
func Backup(ctx context.Context, cfg Config, file string) error {
	if _, err := os.Lstat(file); err == nil {
		return fmt.Errorf("%s exists: give another name", file)
	}
	draft, err := os.MkdirTemp(filepath.Dir(file), ".larkpal-backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	secrets := filepath.Join(draft, secretsFolder)
	if err := cfg.copySecrets(secrets); err != nil {
		return err
	}
	database, err := cfg.copyDatabase(ctx, draft)
	if err != nil {
		return fmt.Errorf("copy the database: %w", err)
	}

	// The rest of a workspace is made again when it is needed.
	packed := filepath.Join(draft, "packed")
	leftOut, err := tarball.Pack(ctx, packed, secrets, database,
		cfg.sessionsDir(), cfg.chatsDir(), filepath.Join(cfg.Workspace, "users"), filepath.Join(cfg.Workspace, "tenants"))
	if err != nil {
		return err
	}
	for _, name := range leftOut {
		cfg.logger().WarnContext(ctx, "left out of the backup, since it is unreadable, too large or too deep", "path", name)
	}
	// Renaming replaces a file, so the name is claimed first. A link would do both, but not on every disk.
	claim, err := os.OpenFile(file, os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(claim.Close(), os.Rename(packed, file))
}

// copySecrets makes none that is missing: a new one would not open the database.
func (c *Config) copySecrets(to string) error {
	if err := os.Mkdir(to, 0o700); err != nil {
		return err
	}
	for _, s := range []secretSource{c.apiSecret(), c.encryptionKey()} {
		value := []byte(s.given + "\n")
		if s.given == "" {
			var err error
			if value, err = os.ReadFile(c.secretFile(s)); errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%s is not set, nor kept in %s: back up as the server's user, with its settings", s.variable, c.Workspace)
			} else if err != nil {
				return err
			}
		}
		if err := os.WriteFile(filepath.Join(to, s.file), value, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (c *Config) copyDatabase(ctx context.Context, folder string) (string, error) {
	backUp, from, to := store.BackUpPostgres, c.DatabaseURL, filepath.Join(folder, dumpFile)
	if from == "" {
		backUp, from, to = store.BackUpSQLite, c.sqliteFile(), filepath.Join(folder, filepath.Base(c.sqliteFile()))
		if _, err := os.Stat(from); err != nil {
			return "", err
		}
	}
	if err := backUp(ctx, from, to); err != nil {
		return "", err
	}
	return to, os.Chmod(to, 0o600)
}
