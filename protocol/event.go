package protocol

import (
	"iter"
	"strings"
)

// Kind says what an Event reports, and so which of its fields are set.
// The values are stored: add to them, never change one.
type Kind string

// Events of a run.
const (
	KindPrompt       Kind = "prompt"        // State: a prompt was stored
	KindStart        Kind = "start"         // State: a runtime took it up
	KindText         Kind = "text"          // Text
	KindThinking     Kind = "thinking"      // Text
	KindToolStart    Kind = "tool_start"    // Tool: id and name
	KindToolDelta    Kind = "tool_delta"    // Tool: id and name; Text: more of its arguments
	KindToolRun      Kind = "tool_run"      // Tool: the arguments are complete
	KindToolProgress Kind = "tool_progress" // Tool: id, name, elapsed time and progress
	KindToolEnd      Kind = "tool_end"      // Tool: with its result
	KindApproval     Kind = "approval"      // Approval: asked for, or decided
	KindTurnEnd      Kind = "turn_end"      // Text: the model's stop reason
	KindSnapshot     Kind = "snapshot"      // State: replaces all that came before
	KindError        Kind = "error"         // Outcome: shown to clients ahead of a failed run's end
	KindEnd          Kind = "end"           // Outcome
)

// Events that only an execution has.
const (
	KindNodeStart Kind = "node_start" // Node: an attempt begins
	KindNodeState Kind = "node_state" // Node: it waits or acts, which clients are not told
	KindNodeText  Kind = "node_text"  // Node: its id; Text
	KindNodeEnd   Kind = "node_end"   // Node
)

// Events outside any run.
const (
	KindCreated  Kind = "created"  // Details
	KindUpdated  Kind = "updated"  // Details
	KindDeleted  Kind = "deleted"  // only Conversation
	KindPresence Kind = "presence" // Presence
	KindDocument Kind = "document" // Document
	KindResync   Kind = "resync"   // events were missed that no snapshot replaces
)

// IsDelta reports whether events of this kind can be merged by joining their Text.
func (k Kind) IsDelta() bool {
	return k == KindText || k == KindThinking || k == KindToolDelta || k == KindNodeText
}

// SeqFenced numbers the end of a run that was ended by anyone but its owner.
// It is above every number the owner can reach, so it overrules the owner.
const SeqFenced uint64 = 1 << 48

// SeqTerm is more events than one owner can publish. A node that takes over a run begins
// with a snapshot at the next multiple of it, and so overrules the owner before.
const SeqTerm uint64 = 1 << 26

// Event is one thing that happened. It is never modified once published.
type Event struct {
	Kind         Kind   `json:"k"`
	Conversation string `json:"c,omitempty"`
	Run          string `json:"r,omitempty"`
	RequestID    string `json:"q,omitempty"`
	Workflow     string `json:"w,omitempty"` // set in every event of an execution
	// Seq numbers a run's events without gaps: 0 is its prompt and 1 its start.
	// A snapshot has the number of the last event that it includes.
	Seq uint64 `json:"n,omitempty"`

	Text     string        `json:"t,omitempty"`
	Tool     *ToolCall     `json:"tool,omitempty"`
	Approval *Approval     `json:"approval,omitempty"`
	Node     *NodeRun      `json:"node,omitempty"`
	State    *Run          `json:"state,omitempty"`
	Outcome  *Outcome      `json:"outcome,omitempty"`
	Details  *Conversation `json:"details,omitempty"`
	Presence Presence      `json:"presence,omitempty"`

	Document *DocumentProgress `json:"document,omitempty"`
}

// Event returns an event of the run as it stands: its prompt, start, snapshot, error or end.
func (r *Run) Event(kind Kind) *Event {
	if kind == KindPrompt {
		r = r.Queued()
	}
	e := &Event{Kind: kind, Conversation: r.Conversation, Run: r.ID, RequestID: r.Prompt.RequestID, Workflow: r.Prompt.Options.Workflow, Seq: r.Seq}
	if kind == KindError || kind == KindEnd {
		e.Outcome = new(r.Answer.Outcome)
	} else {
		e.State = r
	}
	return e
}

// Size estimates the bytes that the event keeps alive.
func (e *Event) Size() int {
	const fixed = 192
	size := fixed + len(e.Text)
	if e.Tool != nil {
		size += len(e.Tool.Arguments) + len(e.Tool.Output)
	}
	if e.Approval != nil {
		size += fixed + len(e.Approval.Arguments)
	}
	if e.Node != nil {
		size += e.Node.Size()
	}
	if e.Outcome != nil {
		size += len(e.Outcome.Outputs)
	}
	if r := e.State; r != nil {
		for i := range r.Answer.Nodes {
			size += r.Answer.Nodes[i].Size()
		}
		size += len(r.Prompt.Text) + len(r.Answer.Content) + len(r.Answer.Thinking)
		for _, call := range r.Answer.ToolCalls {
			size += fixed + len(call.Arguments) + len(call.Output)
		}
	}
	return size
}

// Continues reports whether e is a delta that adds to the same text as prev.
func (e *Event) Continues(prev *Event) bool {
	return e.Kind.IsDelta() && e.Kind == prev.Kind && e.Run == prev.Run &&
		(e.Kind != KindToolDelta || e.Tool.ID == prev.Tool.ID) && (e.Kind != KindNodeText || e.Node.ID == prev.Node.ID)
}

// MergeDeltas joins each stretch of deltas that continue one another into one
// event, which takes the stretch's last number.
func MergeDeltas(events []*Event) []*Event {
	var merged []*Event
	for _, e := range Stretches(events, func(e *Event) *Event { return e }) {
		merged = append(merged, e)
	}
	return merged
}

// Stretches is [MergeDeltas] for items that each hold an event. It yields the last
// item of each stretch with the joined event, which is the item's own if it stands alone.
func Stretches[T any](items []T, event func(T) *Event) iter.Seq2[T, *Event] {
	return func(yield func(T, *Event) bool) {
		for rest := items; len(rest) > 0; {
			n := 1
			for n < len(rest) && event(rest[n]).Continues(event(rest[0])) {
				n++
			}
			joined := event(rest[n-1])
			if n > 1 {
				var text strings.Builder
				for _, item := range rest[:n] {
					text.WriteString(event(item).Text)
				}
				joined = new(*joined)
				joined.Text = text.String()
			}
			if !yield(rest[n-1], joined) {
				return
			}
			rest = rest[n:]
		}
	}
}
