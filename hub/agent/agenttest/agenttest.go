// Package agenttest drives a runtime through a conversation without a hub,
// and keeps each run as the hub would have stored it.
package agenttest

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// Conversation is a series of runs. It takes one prompt at a time, without attachments.
type Conversation struct {
	Runtime run.Runtime
	// Runs is the history, oldest first.
	Runs []*protocol.Run
	// Dir is the working directory. It must be set if the runtime uses one.
	Dir string
	// Kit is given to each run.
	Kit run.Kit
	// Decide answers the runtime's requests for approval. It must be set if there are any.
	Decide func(context.Context, protocol.Approval) (protocol.Decision, error)
	// Observe, if set, sees each event as it is written, one at a time.
	Observe func(*protocol.Event)
}

// Ask runs a prompt to its end and adds it to the history.
func (c *Conversation) Ask(ctx context.Context, prompt protocol.Prompt) *protocol.Run {
	id := protocol.NewID(protocol.RunPrefix)
	out := &output{fold: protocol.NewFold(&protocol.Run{ID: id, Prompt: prompt}), observe: c.Observe}
	dir := func() (string, error) { return c.Dir, nil }
	result, err := c.Runtime.Execute(ctx, run.Request{Run: id, Prompt: prompt, Dir: dir, Kit: c.Kit, History: c.history, Ask: c.Decide}, out)

	outcome := protocol.Outcome{Reason: cmp.Or(result.Reason, protocol.FinishStop), Usage: result.Usage}
	switch {
	case err != nil && ctx.Err() != nil:
		outcome.Reason = protocol.FinishCancelled
	case err != nil:
		outcome.Reason, outcome.Error = protocol.FinishError, protocol.Public(err)
	}
	out.write(protocol.Event{Kind: protocol.KindEnd, Outcome: &outcome})
	ended := out.fold.Run()
	c.Runs = append(c.Runs, ended)
	return ended
}

func (c *Conversation) history(yield func(*protocol.Run, error) bool) {
	for _, earlier := range slices.Backward(c.Runs) {
		if !yield(earlier, nil) {
			return
		}
	}
}

type output struct {
	mu      sync.Mutex
	fold    *protocol.Fold
	observe func(*protocol.Event)
}

func (o *output) write(e protocol.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.fold.Apply(&e)
	if o.observe != nil {
		o.observe(&e)
	}
}

func (o *output) Text(delta string) { o.write(protocol.Event{Kind: protocol.KindText, Text: delta}) }

func (o *output) Thinking(delta string) {
	o.write(protocol.Event{Kind: protocol.KindThinking, Text: delta})
}

func (o *output) ToolStart(id, name string) {
	o.write(protocol.Event{Kind: protocol.KindToolStart, Tool: &protocol.ToolCall{ID: id, Name: name}})
}

func (o *output) ToolArguments(id, delta string) {
	o.write(protocol.Event{Kind: protocol.KindToolDelta, Tool: &protocol.ToolCall{ID: id}, Text: delta})
}

func (o *output) ToolRun(id string) {
	o.write(protocol.Event{Kind: protocol.KindToolRun, Tool: &protocol.ToolCall{ID: id}})
}

func (o *output) ToolProgress(id string, progress protocol.Progress) {
	o.write(protocol.Event{Kind: protocol.KindToolProgress, Tool: &protocol.ToolCall{ID: id, Progress: &progress}})
}

func (o *output) ToolEnd(id, output string, failed bool) {
	o.write(protocol.Event{Kind: protocol.KindToolEnd, Tool: &protocol.ToolCall{ID: id, Output: output, Failed: failed}})
}

func (o *output) TurnEnd(stopReason string) {
	o.write(protocol.Event{Kind: protocol.KindTurnEnd, Text: stopReason})
}

func (o *output) Mark() run.Mark {
	o.mu.Lock()
	defer o.mu.Unlock()
	a := o.fold.Run().Answer
	return run.Mark{Content: len(a.Content), Thinking: len(a.Thinking), ToolCalls: len(a.ToolCalls)}
}

func (o *output) Withdraw(to run.Mark) {
	o.mu.Lock()
	state := o.fold.Run()
	o.mu.Unlock()
	a := &state.Answer
	a.Content, a.Thinking, a.ToolCalls = a.Content[:to.Content], a.Thinking[:to.Thinking], a.ToolCalls[:to.ToolCalls]
	o.write(*state.Event(protocol.KindSnapshot))
}
