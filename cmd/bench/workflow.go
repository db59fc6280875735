package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tidwall/gjson"
)

const (
	shortChain, longChain = 20, 200
	fanOut                = 10
	slowCall              = 200 * time.Millisecond

	maxNodeCost   = time.Millisecond // on SQLite
	maxNodeGrowth = 1.5              // from the short chain to the long one
	maxFanOut     = 250 * time.Millisecond
)

// workflowSuite times whole executions as a client does, and divides by their nodes.
// The chains' nodes do next to nothing, so that time is the engine's.
type workflowSuite struct {
	apiSuite
	server *apiServer
}

func benchWorkflow(ctx context.Context, opts options, out, progress io.Writer) error {
	s := &workflowSuite{apiSuite: apiSuite{options: opts, table: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}}
	slow := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(slowCall) }))
	defer slow.Close()
	databases := opts.servers
	if databases == nil {
		databases = []string{"sqlite", "cluster"}
	}
	for _, database := range databases {
		fmt.Fprintln(progress, "workflows on", database)
		err := withServer(ctx, database, func(server *apiServer) error {
			s.server = server
			return s.measure(ctx, database, slow.URL)
		})
		if err = errors.Join(err, s.table.Flush()); err != nil {
			return err
		}
	}
	return s.conclude(out)
}

func (s *workflowSuite) measure(ctx context.Context, database, slowURL string) (err error) {
	calculator, err := s.server.create(ctx, "/api/v1/tools", `{"name": "calculator", "type": "builtin"}`)
	if err != nil {
		return err
	}
	waiter, err := s.server.create(ctx, "/api/v1/tools", `{"name": "slow", "type": "http", "config": {"url": "`+slowURL+`"}}`)
	if err != nil {
		return err
	}
	if s.cpuProfiles != "" {
		profile, err := filepath.Abs(filepath.Join(s.cpuProfiles, database+".workflow.cpu.prof"))
		if err := cmp.Or(err, os.MkdirAll(s.cpuProfiles, 0o755), s.server.runNode.call("StartCPUProfile", profile, nil)); err != nil {
			return err
		}
		defer func() { _ = s.server.runNode.call("StopCPUProfile", none{}, nil) }() // a profile that is missing shows
	}
	target := map[bool]float64{true: 1}[database == "sqlite"]

	fmt.Fprintf(s.table, "\n%s: ms a node\t%d nodes\t%d nodes\tthe worse against %v\tlong against short\n", database, shortChain, longChain, maxNodeCost)
	for _, chain := range []struct{ kind, handle, config string }{
		{"tool", "", `{"tool_id": "` + calculator + `", "inputs": {"expression": "{{input.n}} + 1"}}`},
		{"condition", "on", `{"conditions": [{"expression": "input.n < 0", "output": "off"}, {"expression": "input.n > 0", "output": "on"}]}`},
	} {
		var cost [2]float64
		for i, size := range []int{shortChain, longChain} {
			w, err := s.server.publishChain(ctx, size-2, chain.kind, chain.handle, chain.config)
			if err != nil {
				return err
			}
			whole, err := s.time(ctx, w)
			if err != nil {
				return err
			}
			cost[i] = whole / float64(size)
		}
		fmt.Fprintf(s.table, "chain of %s nodes\t%.3f\t%.3f\t%s\t%s\n", chain.kind, cost[0], cost[1],
			s.verdict(max(cost[0], cost[1])/inMS(maxNodeCost), target), s.verdict(cost[1]/cost[0], maxNodeGrowth))
	}
	var edges []string
	for i := range fanOut {
		edges = append(edges, edge("start", "", fmt.Sprint("n", i)), edge(fmt.Sprint("n", i), "", "end"))
	}
	w, err := s.server.publish(ctx, fanOut, "tool", `{"tool_id": "`+waiter+`"}`, edges)
	if err != nil {
		return err
	}
	whole, err := s.time(ctx, w)
	fmt.Fprintf(s.table, "\n%s\tms\tagainst %v\n%d parallel calls of %v\t%.1f\t%s\n", database, maxFanOut, fanOut, slowCall, whole, s.verdict(whole/inMS(maxFanOut), 1))
	return err
}

func inMS(d time.Duration) float64 { return d.Seconds() * 1000 }

func edge(source, handle, target string) string {
	return fmt.Sprintf(`{"source": %q, "source_handle": %q, "target": %q}`, source, handle, target)
}

// published is a workflow that can be executed.
type published struct {
	path  string
	nodes int
}

// publish makes a workflow of n like nodes, n0 and so on, between its start and end.
func (c *restClient) publish(ctx context.Context, n int, kind, config string, edges []string) (published, error) {
	nodes := []string{`{"id": "start", "type": "start"}`, `{"id": "end", "type": "end"}`}
	for i := range n {
		nodes = append(nodes, fmt.Sprintf(`{"id": "n%d", "type": %q, "config": %s}`, i, kind, config))
	}
	id, err := c.create(ctx, "/api/v1/workflows", fmt.Sprintf(`{"name": %q, "graph": {"nodes": [%s], "edges": [%s]}}`, rand.Text(), strings.Join(nodes, ","), strings.Join(edges, ",")))
	w := published{"/api/v1/workflows/" + id, len(nodes)}
	if err == nil {
		_, err = c.create(ctx, w.path+"/actions/publish", "")
	}
	return w, err
}

// publishChain has each node lead to the next by a handle.
func (c *restClient) publishChain(ctx context.Context, n int, kind, handle, config string) (published, error) {
	edges := []string{edge("start", "", "n0"), edge(fmt.Sprint("n", n-1), handle, "end")}
	for i := range n - 1 {
		edges = append(edges, edge(fmt.Sprint("n", i), handle, fmt.Sprint("n", i+1)))
	}
	return c.publish(ctx, n, kind, config, edges)
}

// execute fails unless every node completes.
func (w published) execute(ctx context.Context, c *restClient) error {
	answer, err := c.do(ctx, "POST", w.path+"/actions/execute", c.key, `{"inputs": {"n": 1}}`)
	if done := gjson.GetBytes(answer, `data.node_executions.#(status=="completed")#`).Array(); err == nil && len(done) != w.nodes {
		err = fmt.Errorf("%d of %d nodes completed: %.500s", len(done), w.nodes, answer)
	}
	return err
}

// time returns the median milliseconds of an execution.
func (s *workflowSuite) time(ctx context.Context, w published) (float64, error) {
	var samples []float64
	for range 1 + cmp.Or(s.rounds, 21) {
		began := time.Now()
		if err := w.execute(ctx, s.server.restClient); err != nil {
			return 0, err
		}
		samples = append(samples, inMS(time.Since(began)))
	}
	return median(samples[1:]), nil // the first warms up
}
