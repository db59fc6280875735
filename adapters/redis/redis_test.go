package redis_test

import (
	"log/slog"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"

	"github.com/larkpal/larkpal/adapters/redis"
	"github.com/larkpal/larkpal/adapters/redis/redistest"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/brokertest"
	"github.com/larkpal/larkpal/hub/logtest"
	"github.com/larkpal/larkpal/protocol"
)

func TestMain(m *testing.M) {
	// After an outage, go-redis takes up to a second to notice that it was closed.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).tryDial"))
}

const prefix = "test:"

var alice = protocol.User{Tenant: "tenant", OpenID: "alice"}

// setUp is Redis in any topology.
type setUp interface {
	URL() string
	KillPubSub() error
	Close()
}

func start[S setUp](t testing.TB, starter func(string, ...redistest.Option) (S, error), options ...redistest.Option) S {
	t.Helper()
	s, err := starter(t.TempDir(), options...)
	redistest.Require(t, err)
	t.Cleanup(s.Close)
	return s
}

var topologies = map[string]func(testing.TB, ...redistest.Option) setUp{
	"standalone": func(t testing.TB, o ...redistest.Option) setUp { return start(t, redistest.Start, o...) },
	"sentinel":   func(t testing.TB, o ...redistest.Option) setUp { return start(t, redistest.StartSentinel, o...) },
	"cluster":    func(t testing.TB, o ...redistest.Option) setUp { return start(t, redistest.StartCluster, o...) },
}

func inEachTopology(t *testing.T, test func(*testing.T, setUp), options ...redistest.Option) {
	for name, start := range topologies {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t, options...))
		})
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func do(t testing.TB, s *redistest.Server, args ...any) any {
	t.Helper()
	reply, err := s.Do(args...)
	must(t, err)
	return reply
}

// node is a listening broker with its own log and metrics.
type node struct {
	*brokertest.Node
	broker  *redis.Broker
	log     *logtest.Log
	metrics *prometheus.Registry
}

func join(t testing.TB, url string) node {
	t.Helper()
	n := node{log: new(logtest.Log), metrics: prometheus.NewRegistry()}
	var err error
	n.broker, err = redis.Open(t.Context(), redis.Config{URL: url, Prefix: prefix, Log: n.log.Logger(slog.LevelInfo), Metrics: n.metrics})
	must(t, err)
	n.Node = brokertest.NewNode(t, n.broker)
	return n
}

// metric returns the value of larkpal_redis_NAME, for one reason if it has several.
func (n node) metric(name, reason string) float64 {
	families, _ := n.metrics.Gather()
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() == "larkpal_redis_"+name && (reason == "" || m.GetLabel()[0].GetValue() == reason) {
				return m.GetCounter().GetValue() + m.GetGauge().GetValue()
			}
		}
	}
	panic("no metric " + name)
}

func (n node) await(t testing.TB, up float64) {
	t.Helper()
	brokertest.Eventually(t, "the broker knows whether Redis is up", func() bool { return n.metric("up", "") == up })
}

func TestContract(t *testing.T) {
	inEachTopology(t, func(t *testing.T, s setUp) { runContract(t, s.URL()) })
}

func runContract(t *testing.T, url string) {
	brokertest.Run(t, func(t *testing.T) func() hub.Broker {
		cfg := redis.Config{URL: url, Prefix: protocol.NewID(prefix) + ":"}
		return func() hub.Broker {
			b, err := redis.Open(t.Context(), cfg)
			must(t, err)
			return b
		}
	})
}
