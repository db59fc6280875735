package store_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/task"
	"github.com/larkpal/larkpal/protocol"
	"github.com/larkpal/larkpal/store"
	"github.com/larkpal/larkpal/store/pgtest"
	"github.com/larkpal/larkpal/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sqliteAt(t *testing.T, path string) *store.Store {
	s, err := store.OpenSQLite(t.Context(), path)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func newPostgres(t *testing.T, server *pgtest.Server) *store.Store {
	url, err := server.NewDatabase()
	must(t, err)
	s, err := store.OpenPostgres(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func checkStore(t *testing.T, open func(*testing.T) *store.Store) {
	storetest.Run(t, func(t *testing.T) run.Store { return open(t) })
	t.Run("a key's schedules rest while it is revoked", func(t *testing.T) {
		s, user := open(t), protocol.User{Tenant: "acme", OpenID: "key_first"}
		wantDue := func(want int) {
			t.Helper()
			if due, err := s.DueSchedules(t.Context(), 10); len(due) != want || err != nil {
				t.Errorf("%d are due, want %d: %v", len(due), want, err)
			}
		}
		addKey := func(id string) {
			_, err := s.AddKey(t.Context(), protocol.APIKey{ID: id, User: user})
			must(t, err)
		}
		addKey(user.OpenID)
		must(t, s.AddSchedule(t.Context(), &task.Schedule{ID: "any", User: user, NextAt: time.Unix(1, 0)}, 1))
		wantDue(1)
		must(t, s.RevokeKey(t.Context(), user.OpenID))
		wantDue(0)
		addKey("key_replacement")
		wantDue(1)
	})
	t.Run("an execution outlives its nodes", func(t *testing.T) { checkHandovers(t, open(t)) })
	t.Run("a list without a tenant has nobody's resources", func(t *testing.T) {
		s := open(t)
		agent := &catalog.Record{Header: catalog.Header{ID: "agent_a", Tenant: "acme"}, Kind: "agent"}
		must(t, s.SaveResource(t.Context(), agent, catalog.Index{Name: "Helper"}))
		for tenant, want := range map[string]int{"acme": 1, "other": 0, "": 0} {
			page, err := s.Resources(t.Context(), tenant, "agent", "", catalog.Query{Size: 10})
			if len(page.Items) != want || page.Total != want || err != nil {
				t.Errorf("tenant %q has %d of %d, want %d: %v", tenant, len(page.Items), page.Total, want, err)
			}
		}
	})
	t.Run("a sign-in code works once, until it expires", func(t *testing.T) {
		s := open(t)
		must(t, s.SaveSignIn(t.Context(), "fresh", "alice", time.Hour))
		must(t, s.SaveSignIn(t.Context(), "stale", "bob", 0))
		var taken []string
		for _, hash := range []string{"fresh", "fresh", "stale", "unknown"} {
			identity, err := s.TakeSignIn(t.Context(), hash)
			must(t, err)
			taken = append(taken, identity)
		}
		if got := strings.Join(taken, ","); got != "alice,,," {
			t.Errorf("took %s", got)
		}
	})
}

func TestSQLite(t *testing.T) {
	t.Parallel()
	checkStore(t, func(t *testing.T) *store.Store { return sqliteAt(t, filepath.Join(t.TempDir(), "db")) })
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	server := pgtest.StartFor(t)
	checkStore(t, func(t *testing.T) *store.Store { return newPostgres(t, server) })

	t.Run("nodes migrate together", func(t *testing.T) {
		url, err := server.NewDatabase()
		must(t, err)
		var nodes sync.WaitGroup
		for range 6 {
			nodes.Go(func() {
				if s, err := store.OpenPostgres(t.Context(), url); err != nil {
					t.Error(err)
				} else {
					s.Close()
				}
			})
		}
		nodes.Wait()
	})
}

func TestNewerDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	refuses := func(t *testing.T, driver, address string, open func(context.Context, string) (*store.Store, error)) {
		s, err := open(t.Context(), address)
		must(t, err)
		s.Close()
		db, err := sql.Open(driver, address)
		must(t, err)
		defer db.Close()
		// This one also seems to lack a migration, which must not be tried on it.
		_, err = db.Exec(`UPDATE goose_db_version SET version_id = 9999 WHERE version_id = 11; DROP INDEX tasks_by_conversation`)
		must(t, err)
		if _, err := open(t.Context(), address); err == nil || !strings.Contains(err.Error(), "newer LarkPal") {
			t.Errorf("got %v", err)
		}
		if _, err := db.Exec(`DROP INDEX tasks_by_conversation`); err == nil {
			t.Error("the database was migrated")
		}
	}
	t.Run("SQLite", func(t *testing.T) { refuses(t, "sqlite", filepath.Join(t.TempDir(), "db"), store.OpenSQLite) })
	t.Run("PostgreSQL", func(t *testing.T) { refuses(t, "pgx", pgtest.StartFor(t).URL(), store.OpenPostgres) })
}

func TestFailureIsUnavailable(t *testing.T) {
	t.Parallel()
	s := sqliteAt(t, filepath.Join(t.TempDir(), "db"))
	s.Close()
	if _, err := s.Enqueue(t.Context(), run.Submission{}, nil); !protocol.HasCode(err, protocol.CodeUnavailable) {
		t.Errorf("got %v", err)
	}
}
