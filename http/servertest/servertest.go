// Package servertest starts whole servers inside a test, alone or as a cluster.
package servertest

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/adapters/redis/redistest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/hub/logtest"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/store/pgtest"
)

const (
	// Secret is the API secret of every server.
	Secret = "a-secret-for-these-tests-only"
	// Tenant is that of the users whom a Node signs in.
	Tenant = "acme"
)

// EncryptionKey is that of every Cluster.
var EncryptionKey = strings.Repeat("ab", 32)

// Script is a runtime written as a function.
type Script func(ctx context.Context, req run.Request, out run.Output) (run.Result, error)

// Runtime returns the script as a runtime named "script".
func (s Script) Runtime() run.Runtime { return scripted{script: s} }

type scripted struct {
	run.Stateless
	script Script
}

func (scripted) Name() string { return "script" }

func (s scripted) Execute(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	return s.script(ctx, req, out)
}

// Node is a server that runs until Stop, or the end of its test.
type Node struct {
	T      testing.TB
	Config larkpal.Config
	URL    string
	Log    *logtest.Log
	Stop   func()
}

// Start serves with variables that are given in pairs. A nil script leaves the runtime to them.
func Start(t testing.TB, answer Script, variables ...string) *Node {
	t.Helper()
	vars := map[string]string{
		"HOME": t.TempDir(), "LARKPAL_API_SECRET": Secret, "LARKPAL_SHUTDOWN_GRACE": "0s", "LARKPAL_RATE_LIMITS": "off",
		"LARKPAL_PING_INTERVAL": "10m", // a test's idle sockets answer no ping, however slow the machine
	}
	for pair := range slices.Chunk(variables, 2) {
		vars[pair[0]] = pair[1]
	}
	cfg, err := larkpal.LoadConfig(vars)
	if err != nil {
		t.Fatal(err)
	}
	if answer != nil {
		cfg.Runtime = answer.Runtime()
	}
	return Serve(t, cfg)
}

// Serve is Start with a Config, such as that of a Node that has stopped.
func Serve(t testing.TB, cfg larkpal.Config) *Node {
	t.Helper()
	return ServeThrough(t, cfg, func(l net.Listener) net.Listener { return l })
}

// ServeThrough is Serve on what wrap makes of the listener.
func ServeThrough(t testing.TB, cfg larkpal.Config, wrap func(net.Listener) net.Listener) *Node {
	t.Helper()
	n := &Node{T: t, Config: cfg, Log: new(logtest.Log)}
	cfg.Log = n.Log.Logger(slog.LevelDebug)
	server, err := larkpal.New(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- server.Serve(ctx, wrap(listener)) }()
	n.URL, n.Stop = "http://"+listener.Addr().String(), sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			t.Errorf("serve: %v", err)
		}
	})
	t.Cleanup(n.Stop)
	return n
}

// User signs in a user of [Tenant].
func (n *Node) User(name string) chattest.Client {
	n.T.Helper()
	return chattest.SignIn(n.T, n.URL, Secret, Tenant, name)
}

// Admin signs in an admin of a tenant. Those of "default" are the operator.
func (n *Node) Admin(tenant string) chattest.Client {
	n.T.Helper()
	c := n.Anonymous()
	identity := chattest.Object{"tenantKey": tenant, "openId": "admin", "role": "admin"}
	c.Token = c.Do(http.MethodPost, "/api/chat/auth", identity, "X-Internal-Secret", Secret).Want(http.StatusOK).Text("token")
	return c
}

// Anonymous returns a client without a token.
func (n *Node) Anonymous() chattest.Client { return chattest.Client{T: n.T, URL: n.URL} }

// Metric returns the value of one line of /metrics.
func (n *Node) Metric(name string) float64 {
	n.T.Helper()
	page := n.Anonymous().Do(http.MethodGet, "/metrics", nil, "Authorization", "Bearer "+Secret).Want(http.StatusOK).Body
	line := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + ` (.*)$`).FindSubmatch(page)
	if line == nil {
		n.T.Fatalf("no metric %s", name)
	}
	value, _ := strconv.ParseFloat(string(line[1]), 64)
	return value
}

// Cluster is the PostgreSQL and Redis that nodes share.
type Cluster struct {
	T        testing.TB
	Postgres *pgtest.Server
	Redis    *redistest.Server
	RedisURL string
}

// NewCluster starts both servers for the length of a test.
func NewCluster(t testing.TB) *Cluster {
	t.Helper()
	redis, err := redistest.Start(t.TempDir())
	redistest.Require(t, err)
	t.Cleanup(redis.Close)
	return &Cluster{t, pgtest.StartFor(t), redis, redis.URL()}
}

// Node is Start for one more node of the cluster.
func (c *Cluster) Node(answer Script, variables ...string) *Node {
	c.T.Helper()
	shared := []string{"LARKPAL_DATABASE_URL", c.Postgres.URL(), "LARKPAL_REDIS_URL", c.RedisURL, "LARKPAL_ENCRYPTION_KEY", EncryptionKey}
	return Start(c.T, answer, append(shared, variables...)...)
}

// OnOneNodeAndAcross runs a check with a and b as one node on SQLite, and again as two of a cluster.
func OnOneNodeAndAcross(t *testing.T, answer Script, check func(t *testing.T, a, b *Node), variables ...string) {
	t.Parallel()
	t.Run("one node", func(t *testing.T) {
		n := Start(t, answer, variables...)
		check(t, n, n)
	})
	t.Run("across nodes", func(t *testing.T) {
		c := NewCluster(t)
		check(t, c.Node(answer, variables...), c.Node(answer, variables...))
	})
}
