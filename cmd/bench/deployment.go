package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
)

// topology says what runs beside a single node.
type topology struct {
	model    bool // a model server makes the tokens
	cluster  bool // Redis, and a second node for the readers; for LarkPal also PostgreSQL
	idleNode bool // a third node in the cluster
}

// node is a process of the server under test.
type node struct {
	*process
	client
}

// deployment is the processes of one trial.
type deployment struct {
	source            *process // of the tokens
	runNode, readNode node     // the same outside a cluster
	idleNode          node     // if the topology has one
	nodes             []node
	parts             map[metric]int // whose CPU is read, by process id

	dir     string
	env     []string
	closers []func() error
}

// start brings the processes up. They stop when ctx ends, and close must follow
// even if start fails.
func (d *deployment) start(ctx context.Context, top topology, spec Spec) (err error) {
	if d.dir, err = os.MkdirTemp("", "larkpal-bench-"); err != nil {
		return err
	}
	d.closers = append(d.closers, func() error { return os.RemoveAll(d.dir) })
	d.parts = map[metric]int{}

	if top.cluster {
		if err := d.startStores(&spec); err != nil {
			return err
		}
	}
	if top.model {
		if d.source, err = d.startProcess(ctx, "model", Spec{Program: programModel, Workload: spec.Workload}); err != nil {
			return err
		}
		spec.ModelURL = d.source.url
	}
	if !top.cluster {
		d.runNode, err = d.startNode(ctx, "node", cpuRunNode, spec)
		d.readNode, d.source = d.runNode, cmp.Or(d.source, d.runNode.process)
		return err
	}

	if d.runNode, err = d.startNode(ctx, "run-node", cpuRunNode, spec); err != nil {
		return err
	}
	d.source = cmp.Or(d.source, d.runNode.process)
	if d.readNode, err = d.startNode(ctx, "read-node", cpuReadNode, spec); err != nil {
		return err
	}
	if top.idleNode {
		d.idleNode, err = d.startNode(ctx, "idle-node", cpuIdleNode, spec)
	}
	return err
}

func (d *deployment) startNode(ctx context.Context, name string, part metric, spec Spec) (node, error) {
	p, err := d.startProcess(ctx, name, spec)
	if err != nil {
		return node{}, err
	}
	n := node{p, centrifugeClient{p.url}}
	if spec.Program == programLarkPal {
		n.client = larkpalClient{p.url}
	}
	d.nodes, d.parts[part] = append(d.nodes, n), p.pid()
	return n, nil
}

func (d *deployment) startProcess(ctx context.Context, name string, spec Spec) (*process, error) {
	home, err := os.MkdirTemp(d.dir, name)
	if err != nil {
		return nil, err
	}
	p, err := startProcess(ctx, name, spec, home, d.env)
	if err != nil {
		return nil, err
	}
	d.closers = append(d.closers, p.wait)
	return p, nil
}

// close waits for the nodes, and then stops the stores that they used.
func (d *deployment) close() (err error) {
	for _, closer := range slices.Backward(d.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
