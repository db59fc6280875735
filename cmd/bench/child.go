package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/rpc"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"time"

	"github.com/prometheus/procfs"
)

const (
	// specVariable holds a Spec as JSON, and makes this binary a server.
	specVariable = "BENCH_SERVER"
	// controlFD is a child's connection to the load generator.
	controlFD = 3

	// secret signs and encrypts in every server. They last seconds, on loopback.
	secret = "62656e6368206f6e6c793a206e6f742061207265616c207365637265742e2e2e"
)

type program string

const (
	programLarkPal    program = "larkpal"
	programCentrifuge program = "centrifuge"
	programModel      program = "model"
	programMCP        program = "mcp"
)

// Spec tells a child process what to serve.
type Spec struct {
	Program program
	// Batch is LarkPal's flush interval, or the write delay of a tuned centrifuge.
	// Zero leaves centrifuge with all its defaults.
	Batch    time.Duration
	Workload Workload
	Readers  int // of each conversation

	ModelURL              string // where tokens come from, if not from this process
	RedisURL, DatabaseURL string

	Workspace string // in its home unless it is set
	FeishuURL string // turns the bot on
	// Brief shortens the lives of idle MCP servers and of tasks, so that they come and go during a soak.
	Brief bool

	RateLimits string // off unless it is set
	LogFile    string // gets all of the log, in place of its warnings going to standard error
}

// serveFunc serves until ctx ends and it has shut down.
type serveFunc func(ctx context.Context, listener net.Listener) error

// runChild is the life of a server process. It ends when the control connection
// does, so it cannot outlive the load generator.
func runChild(encoded string) error {
	var spec Spec
	if err := json.Unmarshal([]byte(encoded), &spec); err != nil {
		return fmt.Errorf("read %s: %w", specVariable, err)
	}
	if spec.Program == programMCP {
		return serveMCP()
	}
	slog.SetLogLoggerLevel(slog.LevelWarn)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	tokens := newGenerator(spec.Workload)
	serve, err := spec.build(ctx, tokens)
	if err != nil {
		return fmt.Errorf("start %s: %w", spec.Program, err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	conn, err := fileConn(os.NewFile(controlFD, "control"))
	if err != nil {
		return err
	}
	if err := rpc.Register(&Control{url: "http://" + listener.Addr().String(), tokens: tokens}); err != nil {
		return err
	}
	go func() {
		rpc.ServeConn(conn)
		stop()
	}()
	return serve(ctx, listener)
}

func (s Spec) build(ctx context.Context, tokens *generator) (serveFunc, error) {
	switch s.Program {
	case programLarkPal:
		return newLarkPal(ctx, s, tokens)
	case programCentrifuge:
		return newCentrifuge(s, tokens)
	case programModel:
		return modelServer{tokens}.serve, nil
	default:
		return nil, errors.New("no such program")
	}
}

func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	srv := &http.Server{Handler: handler}
	defer context.AfterFunc(ctx, func() { srv.Close() })()
	if err := srv.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// none is the argument or reply of a call that has no use for one.
type none = struct{}

// Control is what the load generator calls in a child, one call at a time.
type Control struct {
	url     string
	tokens  *generator
	profile *os.File
}

// URL says where the server listens.
func (c *Control) URL(_ none, url *string) error { //nolint:unparam // net/rpc needs the error
	*url = c.url
	return nil
}

// Begin starts the tokens.
func (c *Control) Begin(none, *none) error { //nolint:unparam // net/rpc needs the error
	c.tokens.begin()
	return nil
}

// Produced says when each token was produced.
func (c *Control) Produced(_ none, times *[][]instant) error { //nolint:unparam // net/rpc needs the error
	*times = c.tokens.times()
	return nil
}

// Footprint is what a process holds. Sizes are in bytes.
type Footprint struct{ Resident, Heap, Stack, Goroutines int }

// Footprint drops all garbage, and measures what is left.
func (c *Control) Footprint(_ none, f *Footprint) error {
	runtime.GC() // a sync.Pool takes two collections to empty
	debug.FreeOSMemory()
	self, err := procfs.Self()
	if err != nil {
		return err
	}
	pages, err := self.ProcSMapsRollup()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	*f = Footprint{int(pages.Rss), int(stats.HeapInuse), int(stats.StackInuse), runtime.NumGoroutine()}
	return err
}

// StartCPUProfile profiles into a file until StopCPUProfile.
func (c *Control) StartCPUProfile(path string, _ *none) (err error) {
	if c.profile, err = os.Create(path); err != nil {
		return err
	}
	return pprof.StartCPUProfile(c.profile)
}

// StopCPUProfile completes the file.
func (c *Control) StopCPUProfile(none, *none) error {
	pprof.StopCPUProfile()
	return c.profile.Close()
}

// WriteHeapProfile writes what is in use now, and all that was allocated.
func (c *Control) WriteHeapProfile(path string, _ *none) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	runtime.GC()
	return errors.Join(pprof.WriteHeapProfile(file), file.Close())
}
