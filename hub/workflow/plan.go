package workflow

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/protocol"
)

// inputName is what references call an execution's inputs.
const inputName = "input"

var legalName = regexp.MustCompile(`^` + namePattern + `$`)

func isName(s string) bool { return len(s) <= 128 && s != inputName && legalName.MatchString(s) }

// plan is a compiled graph. It can be executed if it has no faults.
type plan struct {
	nodes     []*node // each after all that lead to it
	byID      map[string]*node
	variables map[string][]*node // the nodes that have each output_variable, in that order too
	inputs    map[string]bool    // the fields of the inputs that nodes read

	faults  Faults
	uses    []catalog.Use
	lookups []lookup
}

// node is a Node as part of a plan.
type node struct {
	Node
	kind     *nodeType // nil if the type is unknown
	common   commonConfig
	action   action   // nil if the config could not be read
	handles  []string // its branches, if it chooses one
	implicit string   // the branch of an edge that names none

	index    int
	sources  []*node // one for each edge that leads here
	edges    []edge
	upstream big.Int // by index, the nodes that lead here
}

type edge struct {
	handle string
	target *node
}

// outputName is the field of the node's outputs that holds its result.
func (n *node) outputName() string { return cmp.Or(n.common.Variable, resultName) }

func (n *node) follows(other *node) bool { return n.upstream.Bit(other.index) == 1 }

// Inputs returns the fields of an execution's inputs that the graph reads.
func (g Graph) Inputs() []string { return slices.Sorted(maps.Keys(compile(g).inputs)) }

func compile(g Graph) *plan {
	p := &plan{byID: make(map[string]*node, len(g.Nodes)), variables: map[string][]*node{}, inputs: map[string]bool{}}
	for i, n := range g.Nodes {
		p.addNode(i, n)
	}
	for i, e := range g.Edges {
		p.addEdge(i, e)
	}
	if !p.sort() {
		return p // without an order, nothing is upstream of anything
	}
	for _, n := range p.nodes {
		if n.common.Variable != "" {
			p.variables[n.common.Variable] = append(p.variables[n.common.Variable], n)
		}
	}
	for _, n := range p.nodes {
		if n.action != nil {
			n.action.check(&checker{p, n})
			p.checkHandles(n)
		}
	}
	p.checkShape()
	return p
}

func (p *plan) blame(f Fault) { p.faults = append(p.faults, f) }

func (p *plan) addNode(at int, given Node) {
	switch {
	case !isName(given.ID):
		p.blame(Fault{
			Code: protocol.CodeWorkflowNode, Field: fmt.Sprintf("graph.nodes[%d].id", at),
			Problem: protocol.Phrasef("must be up to 128 bytes of letters, digits, _ and -, and not %q", inputName),
		})
	case p.byID[given.ID] != nil:
		p.blame(nodeFault(protocol.CodeWorkflowNode, given.ID, "id", protocol.Phrasef("is the id of two nodes")))
	default:
		n := &node{Node: given, kind: nodeTypes[given.Type]}
		p.nodes, p.byID[n.ID] = append(p.nodes, n), n
		(&checker{p, n}).readConfig()
	}
}

func (p *plan) addEdge(at int, e Edge) {
	source, target := p.byID[e.Source], p.byID[e.Target]
	unknown := func(end, id string) {
		p.blame(Fault{
			Code: protocol.CodeWorkflowNode, Field: fmt.Sprintf("graph.edges[%d].%s", at, end),
			Problem: protocol.Phrasef("names the node %.128q, which does not exist", id),
		})
	}
	switch {
	case source == nil:
		unknown("source", e.Source)
	case target == nil:
		unknown("target", e.Target)
	default:
		source.edges, target.sources = append(source.edges, edge{e.Handle, target}), append(target.sources, source)
	}
}

// sort orders the nodes, as given where it has the choice. It reports false for a cycle.
func (p *plan) sort() bool {
	sorted, done := make([]*node, 0, len(p.nodes)), make(map[*node]bool, len(p.nodes))
	var path []*node
	var visit func(*node) bool
	visit = func(n *node) bool {
		if finished, seen := done[n]; seen {
			if !finished {
				p.blameCycle(path[slices.Index(path, n):])
			}
			return finished
		}
		done[n], path = false, append(path, n)
		for _, source := range n.sources {
			if !visit(source) {
				return false
			}
			n.upstream.Or(&n.upstream, &source.upstream).SetBit(&n.upstream, source.index, 1)
		}
		n.index, sorted = len(sorted), append(sorted, n)
		done[n], path = true, path[:len(path)-1]
		return true
	}
	for _, n := range p.nodes {
		if !visit(n) {
			return false
		}
	}
	p.nodes = sorted
	return true
}

// blameCycle takes a cycle's nodes against the direction of its edges.
func (p *plan) blameCycle(cycle []*node) {
	ids := []string{cycle[0].ID}
	for _, n := range slices.Backward(cycle) {
		ids = append(ids, n.ID)
	}
	problem := protocol.Phrasef("is part of a cycle: %.500s", strings.Join(ids, " → "))
	for _, id := range ids[:len(cycle)] {
		p.blame(nodeFault(protocol.CodeWorkflowCycle, id, "", problem))
	}
}

func (p *plan) checkHandles(n *node) {
	for i := range n.edges {
		e := &n.edges[i]
		fault := func(problem protocol.Phrase) Fault { return nodeFault(protocol.CodeWorkflowNode, n.ID, "", problem) }
		switch e.handle = cmp.Or(e.handle, n.implicit); {
		case e.handle == "" && len(n.handles) > 0:
			p.blame(fault(protocol.Phrasef("has an edge to %s without a source_handle", e.target.ID)).unfinished())
		case e.handle != "" && !slices.Contains(n.handles, e.handle):
			p.blame(fault(protocol.Phrasef("has no branch %.128q for its edge to %s", e.handle, e.target.ID)))
		}
	}
}

func (p *plan) checkShape() {
	var start *node
	hasEnd := false
	for _, n := range p.nodes {
		fault := func(problem protocol.Phrase) { p.blame(nodeFault(protocol.CodeWorkflowNode, n.ID, "", problem)) }
		switch {
		case n.Type == typeStart && start != nil:
			fault(protocol.Phrasef("is a second start node"))
		case n.Type == typeStart && len(n.sources) > 0:
			fault(protocol.Phrasef("is the start node, to which no edge may lead"))
		case n.Type == typeEnd && len(n.edges) > 0:
			fault(protocol.Phrasef("is an end node, from which no edge may lead"))
		}
		if hasEnd = hasEnd || n.Type == typeEnd; n.Type == typeStart {
			start = cmp.Or(start, n)
		}
	}
	lacks := func(nodeType string) {
		p.blame(Fault{Code: protocol.CodeWorkflowNode, Field: "graph.nodes", Problem: protocol.Phrasef("needs a node of type %s", nodeType), Unfinished: true})
	}
	if start == nil {
		lacks(typeStart)
	}
	if !hasEnd {
		lacks(typeEnd)
	}
	for _, n := range p.nodes {
		if start != nil && n != start && !n.follows(start) {
			p.blame(nodeFault(protocol.CodeWorkflowUnconnected, n.ID, "", protocol.Phrasef("cannot be reached from the start node")).unfinished())
		}
	}
}
