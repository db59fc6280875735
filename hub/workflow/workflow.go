// Package workflow keeps a tenant's workflows and executes them as runs of the hub.
//
// A [Graph] is compiled into a plan, which is also how it is validated. A
// scheduler then walks the plan and commits each step to the run's journal before
// anything comes of it, so another server can go on from there. Each type of node
// is one file, which registers it.
package workflow

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/protocol"
)

// Kind is that of workflows.
var Kind = &catalog.Kind{
	Name: "workflow", Prefix: "wf_", Noun: protocol.Phrasef("workflow"),
	NotFound: protocol.CodeWorkflowNotFound, NameTaken: protocol.CodeWorkflowNameTaken,
}

// The statuses of a workflow. A draft may have an earlier version that is published.
const (
	Draft     = "draft"
	Published = "published"
)

// Spec is what an admin writes of a workflow.
type Spec struct {
	Name        string `json:"name"`
	Description string `json:"description" required:"false" maxLength:"2000"`
	Graph       Graph  `json:"graph" required:"false"`
}

// Graph is nodes, and the edges that order them.
type Graph struct {
	Nodes     []Node     `json:"nodes" required:"false" nullable:"false" maxItems:"500"`
	Edges     []Edge     `json:"edges" required:"false" nullable:"false" maxItems:"2000"`
	Variables []Variable `json:"variables" required:"false" nullable:"false" maxItems:"500"`
}

// Node is one step of a workflow.
type Node struct {
	ID       string                     `json:"id"`
	Type     string                     `json:"type"`
	Name     string                     `json:"name,omitempty" maxLength:"200" doc:"What people see in place of the id."`
	Position *Position                  `json:"position,omitempty"`
	Config   map[string]json.RawMessage `json:"config" required:"false" doc:"See /workflow-node-types."`
}

// Position is where an editor shows a node.
type Position struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// Edge makes its target wait for its source.
type Edge struct {
	ID     string `json:"id,omitempty" maxLength:"200" doc:"For an editor's own use."`
	Source string `json:"source"`
	Target string `json:"target"`
	Handle string `json:"source_handle,omitempty" doc:"The branch of the source that this edge belongs to."`
}

// Variable describes a name to those who read the graph. It has no effect on an execution.
type Variable struct {
	Name        string `json:"name" maxLength:"200"`
	Type        string `json:"type" required:"false" maxLength:"64"`
	Description string `json:"description" required:"false" maxLength:"2000"`
}

// settle makes what is absent read as empty.
func (g *Graph) settle() {
	g.Nodes, g.Edges, g.Variables = append([]Node{}, g.Nodes...), append([]Edge{}, g.Edges...), append([]Variable{}, g.Variables...)
	for i := range g.Nodes {
		if g.Nodes[i].Config == nil {
			g.Nodes[i].Config = map[string]json.RawMessage{}
		}
	}
}

// Outline returns the graph without what its nodes are configured with.
func (g Graph) Outline() Graph {
	g.Nodes = slices.Clone(g.Nodes)
	for i := range g.Nodes {
		g.Nodes[i].Config = map[string]json.RawMessage{}
	}
	return g
}

// Version is a Spec under its number. Once it is published it never changes.
type Version struct {
	Spec
	Number      int       `json:"version"`
	PublishedAt time.Time `json:"published_at,omitzero"`
}

// Versions is what the catalog keeps of a workflow.
type Versions struct {
	// Draft is nil if nothing has changed since Live was published. Live is nil before that.
	Draft *Version `json:"draft,omitempty"`
	Live  *Version `json:"live,omitempty"`
}

// Newest returns the draft, or else what is published.
func (v Versions) Newest() *Version {
	if v.Draft != nil {
		return v.Draft
	}
	return v.Live
}

// Index implements [catalog.Spec]. A workflow's type says whether it can be executed.
func (v Versions) Index() catalog.Index {
	index := catalog.Index{Name: v.Newest().Name}
	if v.Draft != nil {
		index.Uses = compile(v.Draft.Graph).uses
	}
	if v.Live != nil {
		index.Type, index.Uses = Published, append(index.Uses, compile(v.Live.Graph).uses...)
	}
	return index
}

// Workflow is a stored workflow.
type Workflow = catalog.Entry[Versions, struct{}]
