package pgtest

import (
	"errors"
	"os"
	"testing"
)

// StartFor starts a server that lasts for a test. Without PostgreSQL it skips
// the test, unless CI is "true".
func StartFor(t testing.TB) *Server {
	t.Helper()
	s, err := Start()
	if errors.Is(err, ErrNotInstalled) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}
