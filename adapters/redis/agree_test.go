package redis_test

import (
	"errors"
	"testing"

	"github.com/larkpal/larkpal/adapters/redis"
	"github.com/larkpal/larkpal/adapters/redis/redistest"
	"github.com/larkpal/larkpal/hub/brokertest"
)

func expectAgreed(t *testing.T, n node, offered, want string) {
	t.Helper()
	if got, err := n.broker.Agree(t.Context(), "database", offered); got != want || err != nil {
		t.Fatalf("offered %q and got %q, %v; want %q", offered, got, err, want)
	}
}

func TestAgree(t *testing.T) {
	inEachTopology(t, func(t *testing.T, s setUp) {
		first, second, stranger := join(t, s.URL()), join(t, s.URL()), join(t, s.URL())
		expectAgreed(t, first, "one", "one")
		expectAgreed(t, stranger, "two", "one")
		expectAgreed(t, second, "one", "one")
		must(t, first.Close())
		expectAgreed(t, stranger, "two", "one")
		must(t, second.Close())
		expectAgreed(t, stranger, "two", "two")
	})
}

func TestAgreementReturnsWithRedis(t *testing.T) {
	t.Parallel()
	s := start(t, redistest.Start)
	s.Crash()
	holder := join(t, s.URL())
	if _, err := holder.broker.Agree(t.Context(), "database", "one"); !errors.Is(err, redis.ErrUnavailable) {
		t.Fatalf("got %v without Redis", err)
	}
	for range 2 {
		must(t, s.Resume())
		brokertest.Eventually(t, "the value is held", func() bool { return do(t, s, "EXISTS", prefix+"{nodes}:agree:database") == int64(1) })
		stranger := join(t, s.URL())
		expectAgreed(t, stranger, "two", "one")
		must(t, stranger.Close())
		s.Crash()
	}
}
