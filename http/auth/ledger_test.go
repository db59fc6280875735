package auth_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/protocol"
	"github.com/larkpal/larkpal/store"
)

// countingStore counts the refreshes.
type countingStore struct {
	*store.Store
	reads atomic.Int64
}

func (s *countingStore) ChangedKeys(ctx context.Context, since time.Time) ([]protocol.APIKey, error) {
	s.reads.Add(1)
	return s.Store.ChangedKeys(ctx, since)
}

func TestKeysCostFewQueries(t *testing.T) {
	db, err := store.OpenSQLite(t.Context(), t.TempDir()+"/db")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	counted := &countingStore{Store: db}
	here, elsewhere := auth.New("api", "signing", time.Hour, counted), auth.New("api", "signing", time.Hour, db)
	_, key, err := elsewhere.CreateKey(t.Context(), auth.Caller{Identity: auth.Operator}, auth.KeyRequest{Name: "new"})
	if err != nil {
		t.Fatal(err)
	}
	for range 100 {
		if _, err := here.Verify(key); err != nil {
			t.Fatalf("a key from another node: %v", err)
		}
	}
	if reads := counted.reads.Swap(0); reads != 1 {
		t.Errorf("a good key was looked up %d times", reads)
	}

	began := time.Now()
	var flood sync.WaitGroup
	for i := range 1000 {
		flood.Go(func() {
			if _, err := here.Verify(fmt.Sprintf("lb_sk_%032d", i)); !protocol.HasCode(err, protocol.CodeUnauthenticated) {
				t.Errorf("a wrong key got %v", err)
			}
		})
	}
	flood.Wait()
	if reads, most := counted.reads.Load(), 1+int64(time.Since(began)/(100*time.Millisecond)); reads > most {
		t.Errorf("wrong keys caused %d lookups, want at most %d", reads, most)
	}
}
