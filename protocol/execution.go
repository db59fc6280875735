package protocol

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// An execution of a workflow is a run whose Options name the workflow. Its answer
// is Nodes and Approvals, and each of its events has Workflow set.

const executionPrefix = "exec_"

// ExecutionID returns the id under which clients know a run as an execution.
func ExecutionID(runID string) string { return executionPrefix + strings.TrimPrefix(runID, RunPrefix) }

// ParseExecutionID reverses [ExecutionID].
func ParseExecutionID(id string) (runID string, ok bool) {
	return RunPrefix + strings.TrimPrefix(id, executionPrefix), IsID(executionPrefix, id)
}

// Stage is where an execution or one of its nodes stands, as clients see it.
type Stage string

// Only an execution is ever queued, and only a node skipped.
const (
	StageQueued    Stage = "queued"
	StageRunning   Stage = "running"
	StageWaiting   Stage = "waiting" // for a person
	StageCompleted Stage = "completed"
	StageFailed    Stage = "failed"
	StageCancelled Stage = "cancelled"
	StageSkipped   Stage = "skipped"
)

// Active reports whether a node at this stage has started and not ended.
func (s Stage) Active() bool { return s == StageRunning || s == StageWaiting }

// StageOf returns the stage of an execution whose run has a status, and perhaps a pending approval.
func StageOf(s Status, asking bool) Stage {
	switch {
	case s == StatusError:
		return StageFailed
	case s == StatusRunning && asking:
		return StageWaiting
	default:
		return Stage(s)
	}
}

// NodeRun is what one node of a workflow has done in an execution.
type NodeRun struct {
	ID      string `json:"id"`
	Type    string `json:"type,omitempty"`
	Stage   Stage  `json:"stage,omitempty"`
	Attempt int    `json:"attempt,omitempty"` // from 1
	// Acting says that the attempt may have changed something outside, so that it is not safe to repeat.
	Acting bool `json:"acting,omitempty"`

	// Inputs and Outputs are JSON objects. Only a node's first event has its Inputs.
	Inputs  json.RawMessage `json:"inputs,omitempty"`
	Outputs json.RawMessage `json:"outputs,omitempty"`
	Handle  string          `json:"handle,omitempty"` // the branch that it chose
	Error   *Error          `json:"error,omitempty"`
	// Content is what the attempt has streamed, until the node ends.
	Content   string `json:"content,omitempty"`
	Truncated bool   `json:"truncated,omitempty"` // the model ran out of tokens
	Usage     Usage  `json:"usage,omitzero"`

	StartedAt time.Time     `json:"started_at,omitzero"`
	Duration  time.Duration `json:"duration,omitempty"`
}

// Size estimates the bytes that the node keeps alive.
func (n *NodeRun) Size() int { return 256 + len(n.Inputs) + len(n.Outputs) + len(n.Content) }

// nodeFold is the part of a [Fold] that keeps an execution's nodes.
type nodeFold struct {
	order []*foldedNode
	byID  map[string]*foldedNode
}

type foldedNode struct {
	NodeRun
	streamed strings.Builder
}

// set takes a node's new state. Applying the same one again changes nothing.
func (f *nodeFold) set(to NodeRun) {
	n := f.byID[to.ID]
	if n == nil {
		if f.byID == nil {
			f.byID = map[string]*foldedNode{}
		}
		n = new(foldedNode)
		n.streamed.WriteString(to.Content)
		f.order, f.byID[to.ID] = append(f.order, n), n
	} else if to.Attempt != n.Attempt || !to.Stage.Active() {
		n.streamed.Reset()
	}
	if to.Inputs == nil {
		to.Inputs = n.Inputs
	}
	n.NodeRun = to
}

func (f *nodeFold) add(node, text string) {
	if n := f.byID[node]; n != nil {
		n.streamed.WriteString(text)
	}
}

// end cancels the nodes that the end of their run has overtaken.
func (f *nodeFold) end() {
	for _, n := range f.order {
		if n.Stage.Active() {
			n.Stage = StageCancelled
		}
	}
}

func (f *nodeFold) nodes() []NodeRun {
	nodes := slices.Grow([]NodeRun(nil), len(f.order))
	for _, n := range f.order {
		nodes = append(nodes, n.NodeRun)
		nodes[len(nodes)-1].Content = n.streamed.String()
	}
	return nodes
}
