package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"
)

// server is a program with its settings: one row of a table.
type server struct {
	name    string
	program program
	batch   time.Duration
}

const batchInterval = 40 * time.Millisecond

var (
	ours         = server{"larkpal", programLarkPal, batchInterval}
	oursUnmerged = server{"larkpal-0ms", programLarkPal, 0}
	peer         = server{"centrifuge", programCentrifuge, 0}
	peerTuned    = server{"centrifuge-tuned", programCentrifuge, batchInterval}
)

// scenario is one load, put on several servers in turn.
type scenario struct {
	name, about string
	servers     []server
	rounds      int

	topology               topology
	conversations, readers int
	open                   opener
	measure                func(trial, context.Context) (figures, error)

	ratios []ratio
}

// ratio compares two medians. With a limit it is a target; without, it is only shown.
type ratio struct {
	of, to cell
	limit  float64
}

// cell names one figure in a scenario's table.
type cell struct {
	server server
	metric metric
}

func compare(m metric, of, to server, limit float64) ratio {
	return ratio{cell{of, m}, cell{to, m}, limit}
}

func oneNodeSuite(o options) []scenario {
	shown := o.streaming()

	sockets := shown
	sockets.name, sockets.about, sockets.rounds = "sockets", "WebSocket readers", 9
	sockets.servers = []server{ours, peer, oursUnmerged, peerTuned}
	sockets.ratios = []ratio{
		compare(cpuTotal, ours, peer, 0.5),
		compare(cpuTotal, ours, peerTuned, 0.7),
		compare(delayP99, ours, peerTuned, 1),
		compare(cpuTotal, oursUnmerged, peer, 1),
	}

	idle := shown
	idle.name, idle.about, idle.rounds = "idle", "authenticated WebSockets with nothing to read", 3
	idle.conversations, idle.readers, idle.measure = o.idle, 1, trial.measureMemory
	idle.ratios = []ratio{compare(memoryResident, ours, peer, 0.4), compare(memoryResident, ours, peerTuned, 0)}

	busy := shown
	busy.name, busy.about, busy.rounds = "busy", "three times as many conversations", 3
	busy.conversations *= 3
	busy.servers, busy.ratios = []server{ours, peerTuned}, shown.ratios[1:]

	sse := shown
	sse.name, sse.about, sse.open = "sse", "SSE readers", client.openEvents
	sse.rounds = 3

	watchers := shown
	watchers.name, watchers.about = "watchers", "one conversation, many WebSockets"
	watchers.conversations, watchers.readers = 1, o.watchers

	model := shown
	model.name, model.about = "model", "from an HTTP model server to WebSockets"
	model.topology = topology{model: true}

	return []scenario{sockets, idle, busy, sse, watchers, model}
}

func clusterSuite(o options) []scenario {
	sockets := o.streaming()
	sockets.name, sockets.about, sockets.rounds = "sockets", "runs on one node, WebSockets on the other", 5
	sockets.topology = topology{cluster: true}
	sockets.ratios = []ratio{
		compare(cpuTotal, ours, peerTuned, 0.5),
		compare(delayP99, ours, peerTuned, 1),
		compare(cpuTotal, ours, peer, 0),
	}

	idleNode := sockets
	idleNode.name, idleNode.about, idleNode.rounds = "idle-node", "the same beside a third node that gets no tokens", 3
	idleNode.topology.idleNode = true
	idleNode.servers = []server{ours, peerTuned}
	// The target is zero, and the limit leaves room for noise.
	idleNode.ratios = []ratio{{of: cell{ours, cpuIdleNode}, to: cell{ours, cpuTotal}, limit: 0.02}}

	return []scenario{sockets, idleNode}
}

// streaming is the scenario that the others vary. It has no targets.
func (o options) streaming() scenario {
	return scenario{
		servers: []server{ours, peer, peerTuned}, rounds: 1,
		conversations: o.conversations, readers: o.readers,
		open: client.openSocket, measure: trial.measureStream,
		ratios: []ratio{
			compare(cpuTotal, ours, peer, 0),
			compare(cpuTotal, ours, peerTuned, 0),
			compare(delayP99, ours, peerTuned, 0),
		},
	}
}

// selected returns the scenarios to run, each with the servers and rounds asked for.
func (o options) selected() ([]scenario, error) {
	suite, ok := map[string]func(options) []scenario{"one-node": oneNodeSuite, "cluster": clusterSuite}[o.suite]
	if !ok {
		return nil, fmt.Errorf("no suite %q: there are one-node and cluster", o.suite)
	}
	scenarios, err := pick(suite(o), o.scenarios, func(s scenario) string { return s.name })
	if err != nil {
		return nil, fmt.Errorf("--scenarios: %w", err)
	}
	servers, err := pick([]server{ours, oursUnmerged, peer, peerTuned}, o.servers, func(s server) string { return s.name })
	if err != nil {
		return nil, fmt.Errorf("--servers: %w", err)
	}
	var selected []scenario
	for _, s := range scenarios {
		s.servers = slices.DeleteFunc(slices.Clone(s.servers), func(s server) bool { return !slices.Contains(servers, s) })
		if o.rounds > 0 {
			s.rounds = o.rounds
		}
		if len(s.servers) > 0 {
			selected = append(selected, s)
		}
	}
	if len(selected) == 0 {
		return nil, fmt.Errorf("--servers: %v has no part in these scenarios", o.servers)
	}
	return selected, nil
}

// pick returns the items with the wanted names, or all if none is wanted.
func pick[T any](items []T, wanted []string, name func(T) string) ([]T, error) {
	if len(wanted) == 0 {
		return items, nil
	}
	var names []string
	for _, item := range items {
		names = append(names, name(item))
	}
	var picked []T
	for _, want := range wanted {
		i := slices.Index(names, want)
		if i < 0 {
			return nil, fmt.Errorf("%q is not one of %v", want, names)
		}
		picked = append(picked, items[i])
	}
	return picked, nil
}

// run interleaves the servers, so that a noisy spell does not fall on one alone.
func (s scenario) run(ctx context.Context, o options, progress io.Writer) (outcome, error) {
	result := outcome{scenario: s, samples: map[cell][]float64{}}
	for round := range s.rounds {
		for i := range s.servers {
			t := trial{scenario: s, options: o, server: s.servers[(round+i)%len(s.servers)], round: round + 1}
			measured, err := s.measure(t, ctx)
			if err != nil {
				return result, fmt.Errorf("%s: %w", t.name(), err)
			}
			fmt.Fprintf(progress, "%s: %s\n", t.name(), measured)
			for m, value := range measured {
				c := cell{t.server, m}
				result.samples[c] = append(result.samples[c], value)
			}
		}
	}
	return result, nil
}
