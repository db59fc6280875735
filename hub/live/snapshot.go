package live

import (
	"math"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// maxListed bounds the runs of a Snapshot, and its approvals.
const maxListed = 200

// Snapshot is one viewer's dashboard, as clients see it. Every figure is of the viewer's scope alone.
type Snapshot struct {
	At    string `json:"at" format:"date-time"`
	Scope string `json:"scope" enum:"user,tenant"`
	Figures
	Queued    int        `json:"queued"`
	Pending   int        `json:"pending_approvals"`
	Nodes     []Node     `json:"nodes" nullable:"false"`
	Runs      []Run      `json:"runs" nullable:"false" doc:"Running and then queued, each oldest first; at most 200."`
	Approvals []Approval `json:"approvals" nullable:"false" doc:"At most 200."`
}

// Figures are those of a node, or of all.
type Figures struct {
	Running      int      `json:"running"`
	Connections  int      `json:"connections"`
	TokenRate    float64  `json:"tokens_per_second"`
	FirstTokenMS *float64 `json:"time_to_first_token_ms" doc:"The mean of the answers that began in the last second; null if none did."`
}

// Node is a member of the cluster.
type Node struct {
	ID        string `json:"id"`
	Reporting bool   `json:"is_reporting" doc:"If false, only its runs are known."`
	Figures
}

// Run is a run that has not ended.
type Run struct {
	ID           string          `json:"run_id"`
	Status       protocol.Status `json:"status" enum:"queued,running"`
	OpenID       string          `json:"open_id"`
	Own          bool            `json:"is_own"`
	Conversation string          `json:"conversation_id,omitempty" doc:"Only of the viewer's own runs."`
	Title        string          `json:"title,omitempty" doc:"Only of the viewer's own runs."`
	Channel      string          `json:"channel"`
	Agent        string          `json:"agent_id,omitempty"`
	Workflow     string          `json:"workflow_id,omitempty"`
	Node         string          `json:"node,omitempty"`
	QueuedAt     string          `json:"queued_at,omitempty" format:"date-time" doc:"Only while it is queued."`
	StartedAt    string          `json:"started_at,omitempty" format:"date-time"`
	Tokens       int             `json:"tokens"`
	Tool         string          `json:"tool_name,omitempty"`
	ToolBegan    string          `json:"tool_started_at,omitempty" format:"date-time"`
}

// Approval waits for a person.
type Approval struct {
	ID        string `json:"approval_id"`
	Run       string `json:"run_id"`
	OpenID    string `json:"open_id"`
	Own       bool   `json:"is_own" doc:"Only its own user can answer it."`
	Tool      string `json:"tool_name,omitempty"`
	ExpiresAt string `json:"expires_at" format:"date-time"`
}

// scene is all that is known of one scope.
type scene struct {
	nodes    []string
	readings map[string]reading // by node
	runs     []OpenRun
}

func (s *scene) snapshot(v Viewer) Snapshot {
	shot := Snapshot{At: protocol.WireTime(time.Now()), Scope: "user", Nodes: []Node{}, Runs: []Run{}, Approvals: []Approval{}}
	if v.Admin {
		shot.Scope = "tenant"
	}
	running := map[string]int{}
	for _, open := range s.runs {
		running[open.Node]++
		d, own := s.readings[open.Node].Runs[open.ID], open.User == v.User
		if len(shot.Runs) < maxListed {
			shot.Runs = append(shot.Runs, viewRun(open, d, own))
		}
		for _, a := range d.Approvals {
			if shot.Pending++; len(shot.Approvals) < maxListed {
				shot.Approvals = append(shot.Approvals, Approval{a.ID, open.ID, open.User.OpenID, own, a.Tool, protocol.WireTime(a.ExpiresAt)})
			}
		}
	}
	var all reading
	for _, node := range s.nodes {
		r, reporting := s.readings[node]
		shot.Nodes = append(shot.Nodes, Node{node, reporting, r.figures(running[node])})
		all.Connections += r.Connections
		all.add(r.flow)
	}
	shot.Queued = running[""]
	shot.Figures = all.figures(len(s.runs) - shot.Queued)
	return shot
}

func (r reading) figures(running int) Figures {
	tenths := func(x float64) float64 { return math.Round(10*x) / 10 }
	f := Figures{Running: running, Connections: r.Connections, TokenRate: tenths(r.Rate)}
	if r.FirstTokens > 0 {
		f.FirstTokenMS = new(tenths(1000 * r.Waited.Seconds() / float64(r.FirstTokens)))
	}
	return f
}

func viewRun(open OpenRun, d detail, own bool) Run {
	r := Run{
		ID: open.ID, OpenID: open.User.OpenID, Own: own, Channel: open.Channel, Agent: open.Agent, Workflow: open.Workflow,
		Node: open.Node, Tokens: d.Tokens, Tool: d.Tool,
	}
	if open.Node == "" {
		r.Status, r.QueuedAt = protocol.StatusQueued, protocol.WireTime(open.Since)
	} else {
		r.Status, r.StartedAt = protocol.StatusRunning, protocol.WireTime(open.Since)
	}
	if own && !open.Unlisted {
		r.Conversation, r.Title = open.Conversation, open.Title
	}
	if d.Tool != "" {
		r.ToolBegan = protocol.WireTime(d.ToolBegan)
	}
	return r
}
