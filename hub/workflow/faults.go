package workflow

import (
	"cmp"
	"slices"

	"github.com/larkpal/larkpal/protocol"
)

// maxFaultsNamed bounds the fields of one refusal.
const maxFaultsNamed = 50

// Fault is one thing that keeps a graph from being published.
type Fault struct {
	Code protocol.Code
	// Node is the id of the node at fault, if one is. Field is a path such as graph.nodes[ask].config.prompt.
	Node, Field string
	Problem     protocol.Phrase
	// Unfinished says that something is missing rather than wrong, so that a draft may be saved with it.
	Unfinished bool
}

// Faults are those of one graph.
type Faults []Fault

func nodeFault(code protocol.Code, node, field string, problem protocol.Phrase) Fault {
	path := "graph.nodes[" + node + "]"
	if field != "" {
		path += "." + field
	}
	return Fault{Code: code, Node: node, Field: path, Problem: problem}
}

func (f Fault) unfinished() Fault {
	f.Unfinished = true
	return f
}

func (f Fault) error() *protocol.Error { return Faults{f}.summary() }

func (f Faults) mistakes() Faults {
	return slices.DeleteFunc(slices.Clone(f), func(f Fault) bool { return f.Unfinished })
}

func (f Faults) refusal() error {
	if len(f) == 0 {
		return nil
	}
	return f.summary()
}

// summary leads with the graph's shape, since a wrong shape causes other faults.
func (f Faults) summary() *protocol.Error {
	order := []protocol.Code{protocol.CodeWorkflowCycle, protocol.CodeWorkflowUnconnected, protocol.CodeWorkflowNode}
	f = slices.SortedStableFunc(slices.Values(f), func(a, b Fault) int { return cmp.Compare(slices.Index(order, a.Code), slices.Index(order, b.Code)) })
	err := protocol.Errorf(f[0].Code, "%s %v", f[0].Field, f[0].Problem)
	for _, fault := range f[:min(len(f), maxFaultsNamed)] {
		err.Fields = append(err.Fields, protocol.FieldError{Field: fault.Field, Problem: fault.Problem})
	}
	return err
}
