package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// apiClients is how many connections each send one request after another while CPU is measured.
	apiClients = 8
	// crowdSize is enough agents that none is read again while the node still has it.
	crowdSize = 500
	// pageReads is how often each page is timed in a round.
	pageReads = 60

	maxGetCost    = 3.0 // times that of /healthz
	maxPageGrowth = 2.0 // with a hundred times the messages
)

// apiDatabases are what a node can run on. Only a cluster has Redis, where it then keeps the rate limits.
var apiDatabases = []string{"sqlite", "postgres", "cluster"}

// apiSuite measures /api/v1 on each database. Its servers log each request and keep
// the rate limits, as they do by default; the limits are only raised out of reach.
type apiSuite struct {
	options
	scoreboard
	table *tabwriter.Writer
}

func benchAPI(ctx context.Context, opts options, out, progress io.Writer) error {
	s := &apiSuite{options: opts, table: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	parts := map[string]func(context.Context, string) error{"get": s.measureGet, "paging": s.measurePaging}
	names, databases := opts.scenarios, opts.servers
	if names == nil {
		names = []string{"get", "paging"}
	}
	if databases == nil {
		databases = apiDatabases
	}
	for _, name := range names {
		for _, database := range databases {
			if parts[name] == nil || !slices.Contains(apiDatabases, database) {
				return errors.New("this suite's scenarios are get and paging, and its servers sqlite, postgres and cluster")
			}
			fmt.Fprintln(progress, name, "on", database)
			if err := errors.Join(parts[name](ctx, database), s.table.Flush()); err != nil {
				return err
			}
		}
	}
	return s.conclude(out)
}

// apiServer is one node with an agent, and an admin's credentials.
type apiServer struct {
	deployment
	*restClient
	spec        Spec
	driver, dsn string
}

// withServer runs use with a server on one of apiDatabases.
func withServer(ctx context.Context, database string, use func(*apiServer) error, adjust ...func(*Spec)) (err error) {
	ctx, stop := context.WithCancel(ctx)
	s := &apiServer{deployment: deployment{parts: map[metric]int{}}, driver: "sqlite"}
	defer func() {
		stop()
		err = errors.Join(err, s.close())
	}()
	if s.dir, err = os.MkdirTemp("", "larkpal-bench-"); err != nil {
		return err
	}
	s.closers = append(s.closers, func() error { return os.RemoveAll(s.dir) })
	spec := Spec{Program: programLarkPal, RateLimits: "api=1000000000,person_api=1000000000,workflow=1000000000,upload=off", LogFile: filepath.Join(s.dir, "log")}
	spec.Workspace = filepath.Join(s.dir, "workspace")
	for _, f := range adjust {
		f(&spec)
	}
	if database != "sqlite" {
		if err := s.startStores(&spec); err != nil {
			return err
		}
		if s.driver = "pgx"; database == "postgres" {
			spec.RedisURL = ""
		}
	}
	if s.runNode, err = s.startNode(ctx, "node", cpuRunNode, spec); err != nil {
		return err
	}
	s.spec = spec
	s.dsn = cmp.Or(spec.DatabaseURL, filepath.Join(spec.Workspace, "larkpal.db")+"?_pragma=busy_timeout(60000)")
	if s.restClient, err = newRESTClient(ctx, s.runNode.url); err != nil {
		return err
	}
	return use(s)
}

// requestKind is a GET of some paths by turns. Its limit is zero if it has no target.
type requestKind struct {
	name       string
	paths      []string
	credential string
	limit      float64
}

// measureGet compares the node's CPU for a request of each kind. The kinds take turns, round after round.
func (s *apiSuite) measureGet(ctx context.Context, database string) error {
	return withServer(ctx, database, func(server *apiServer) error {
		crowd, err := server.addAgents(ctx, crowdSize)
		if err != nil {
			return err
		}
		agent := []string{agentsPath + "/" + server.agent}
		kinds := []requestKind{
			{"healthz", []string{"/healthz"}, "", 0}, {"agent-by-key", agent, server.key, maxGetCost}, {"agent-by-token", agent, server.token, maxGetCost},
			{"another-agent-each-time", crowd, server.key, 0},
		}
		samples := make([]map[metric][]float64, len(kinds))
		for round := range cmp.Or(s.rounds, 5) {
			for i, kind := range kinds {
				profile := ""
				if s.cpuProfiles != "" && round == 0 {
					profile = filepath.Join(s.cpuProfiles, database+"."+kind.name+".cpu.prof")
				}
				cost, err := s.cpuPerRequest(ctx, server, kind, profile)
				if err != nil {
					return err
				}
				if round == 0 {
					samples[i] = map[metric][]float64{}
				}
				for _, part := range []metric{cpuRunNode, cpuPostgres, cpuRedis} {
					samples[i][part] = append(samples[i][part], cost[part])
				}
			}
		}
		fmt.Fprintf(s.table, "\n%s: CPU µs a request\tnode\tPostgreSQL\tRedis\tnode against /healthz\n", database)
		for i, kind := range kinds {
			node := median(samples[i][cpuRunNode])
			verdict := s.verdict(node/median(samples[0][cpuRunNode]), kind.limit)
			fmt.Fprintf(s.table, "%s\t%.1f\t%.1f\t%.1f\t%s\n", kind.name, node, median(samples[i][cpuPostgres]), median(samples[i][cpuRedis]), verdict)
		}
		return nil
	})
}

func (s *apiSuite) cpuPerRequest(ctx context.Context, server *apiServer, kind requestKind, profile string) (cost figures, err error) {
	if _, err := server.load(ctx, kind, s.warmup/4); err != nil {
		return nil, err
	}
	if profile != "" {
		if profile, err = filepath.Abs(profile); err != nil {
			return nil, err
		}
		if err := cmp.Or(os.MkdirAll(s.cpuProfiles, 0o755), server.runNode.call("StartCPUProfile", profile, nil)); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, server.runNode.call("StopCPUProfile", none{}, nil)) }()
	}
	before, err := readCPU(server.parts)
	if err != nil {
		return nil, err
	}
	requests, err := server.load(ctx, kind, s.duration/2)
	if err != nil {
		return nil, err
	}
	after, err := readCPU(server.parts)
	cost = figures{}
	for part := range server.parts {
		cost[part] = float64((after.used[part] - before.used[part]).Microseconds()) / float64(requests)
	}
	return cost, err
}

// load sends requests for a while, and returns how many.
func (s *apiServer) load(ctx context.Context, kind requestKind, duration time.Duration) (int64, error) {
	var clients errgroup.Group
	var sent atomic.Int64
	end := time.Now().Add(duration)
	for range apiClients {
		clients.Go(func() error {
			for {
				_, err := s.do(ctx, "GET", kind.paths[int(sent.Add(1))%len(kind.paths)], kind.credential, "")
				if err != nil || time.Now().After(end) {
					return err
				}
			}
		})
	}
	err := clients.Wait()
	return sent.Load(), err
}
