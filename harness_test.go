package larkpal_test

import (
	"bytes"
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

	"go.uber.org/goleak"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/hub/run"
)

const secret = "a-secret-for-these-tests-only"

type object = chattest.Object

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// script is a runtime written as a function.
type script func(ctx context.Context, req run.Request, out run.Output) (run.Result, error)

type scripted struct {
	run.Stateless
	script
}

func (scripted) Name() string { return "script" }

func (s scripted) Execute(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	return s.script(ctx, req, out)
}

// echo answers at once, except that after a prompt with "hang" in it, it waits to be stopped.
func echo(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	out.Text("re: " + req.Prompt.Text)
	if strings.Contains(req.Prompt.Text, "hang") {
		<-ctx.Done()
	}
	return run.Result{}, nil
}

// puppet is a runtime that says what it is sent, and ends when it is sent "".
type puppet chan string

func (p puppet) play(ctx context.Context, _ run.Request, out run.Output) (run.Result, error) {
	for {
		select {
		case text := <-p:
			if text == "" {
				return run.Result{}, nil
			}
			out.Text(text)
		case <-ctx.Done():
			return run.Result{}, ctx.Err()
		}
	}
}

type node struct {
	t    *testing.T
	cfg  larkpal.Config
	url  string
	log  *logBuffer
	stop func()
}

// start serves until the test ends. A nil script leaves the runtime to the variables, which are pairs.
func start(t *testing.T, answer script, variables ...string) *node {
	t.Helper()
	vars := map[string]string{"HOME": t.TempDir(), "LARKPAL_API_SECRET": secret, "LARKPAL_SHUTDOWN_GRACE": "0s"}
	for pair := range slices.Chunk(variables, 2) {
		vars[pair[0]] = pair[1]
	}
	cfg, err := larkpal.LoadConfig(vars)
	if err != nil {
		t.Fatal(err)
	}
	if answer != nil {
		cfg.Runtime = scripted{script: answer}
	}
	return serve(t, cfg)
}

func serve(t *testing.T, cfg larkpal.Config) *node {
	t.Helper()
	n := &node{t: t, cfg: cfg, log: new(logBuffer)}
	cfg.Log = slog.New(slog.NewTextHandler(n.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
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
	go func() { served <- server.Serve(ctx, listener) }()
	n.url, n.stop = "http://"+listener.Addr().String(), sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			t.Errorf("serve: %v", err)
		}
	})
	t.Cleanup(n.stop)
	return n
}

func (n *node) user(name string) chattest.Client {
	n.t.Helper()
	return chattest.SignIn(n.t, n.url, secret, "acme", name)
}

func (n *node) anonymous() chattest.Client { return chattest.Client{T: n.t, URL: n.url} }

// metric returns the value of one line of /metrics.
func (n *node) metric(name string) float64 {
	n.t.Helper()
	page := n.anonymous().Do("GET", "/metrics", nil, "Authorization", "Bearer "+secret).Want(http.StatusOK).Body
	line := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + ` (.*)$`).FindSubmatch(page)
	if line == nil {
		n.t.Fatalf("no metric %s", name)
	}
	value, _ := strconv.ParseFloat(string(line[1]), 64)
	return value
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// types returns the types of the events, without those that may come at any time.
func types(events []chattest.Event) string {
	var names []string
	for _, e := range events {
		if e.Type != "presence" && e.Type != ":" && e.Type != "ping" {
			names = append(names, e.Type)
		}
	}
	return strings.Join(names, " ")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %.500v, want %.500v", what, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
