package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

const maxParallelCalls = 8

// handler carries out a call whose arguments are a JSON object.
type handler func(context.Context, protocol.ToolCall) (output string, err error)

// toolbox holds the tools of one run, and carries out their calls.
type toolbox struct {
	allowed tool.Patterns // nil allows all
	guarded tool.Patterns
	timeout time.Duration
	person  person
	out     run.Output
	log     *slog.Logger

	offers []offer
}

type offer struct {
	tool.Tool
	handle handler
}

// offer adds a tool if it is allowed, and reports whether it is.
func (b *toolbox) offer(t tool.Tool) bool {
	handle := b.timed(t)
	if t.NeedsApproval || b.guarded.Match(t) {
		handle = b.person.guard(handle)
	}
	return b.add(t, handle)
}

// add is offer for a tool with a handler of its own. The tool goes first in the list.
// One of the same name gives way to it, and so does the last if there are too many.
func (b *toolbox) add(t tool.Tool, handle handler) bool {
	if b.allowed != nil && !b.allowed.Match(t) {
		return false
	}
	b.offers = slices.DeleteFunc(b.offers, func(o offer) bool { return o.Name == t.Name })
	b.offers = slices.Insert(b.offers, 0, offer{t, handle})
	b.offers = b.offers[:min(len(b.offers), tool.MaxOffered)]
	return true
}

// tools returns what the model is offered. Nothing else can be called.
func (b *toolbox) tools() []tool.Tool {
	tools := make([]tool.Tool, len(b.offers))
	for i, o := range b.offers {
		tools[i] = o.Tool
	}
	return tools
}

// runAll returns the calls with their results, unless ctx ends first. Calls that
// it cuts short get no result here: the hub gives them one as it ends the run.
func (b *toolbox) runAll(ctx context.Context, written []*writtenCall) []protocol.ToolCall {
	calls := make([]protocol.ToolCall, len(written))
	var group errgroup.Group
	group.SetLimit(maxParallelCalls)
	for i, w := range written {
		calls[i] = protocol.ToolCall{ID: w.id, Name: w.name, Arguments: w.arguments.String()}
		group.Go(func() error {
			b.run(ctx, &calls[i])
			return nil
		})
	}
	_ = group.Wait() // a failure is a result, not an error
	return calls
}

func (b *toolbox) run(ctx context.Context, call *protocol.ToolCall) {
	if ctx.Err() != nil {
		return
	}
	output, err := b.invoke(ctx, *call)
	if err != nil {
		if ctx.Err() != nil {
			return
		}
		output = err.Error()
	}
	call.Output, call.Failed = output, err != nil
	b.out.ToolEnd(call.ID, call.Output, call.Failed)
}

func (b *toolbox) invoke(ctx context.Context, call protocol.ToolCall) (string, error) {
	i := slices.IndexFunc(b.offers, func(o offer) bool { return o.Name == call.Name })
	if i < 0 {
		return "", fmt.Errorf("there is no tool named %.100q", call.Name)
	}
	arguments, ok := argumentsObject(call.Arguments)
	if !ok {
		// The model will see "{}" in their place, so this is its only view of the mistake.
		return "", fmt.Errorf("the arguments must be one JSON object, but were: %.200s", call.Arguments)
	}
	call.Arguments = arguments
	return b.offers[i].handle(ctx, call)
}

// timed returns the handler that runs a tool. Its progress and its timeout begin only there.
func (b *toolbox) timed(t tool.Tool) handler {
	return func(ctx context.Context, call protocol.ToolCall) (output string, err error) {
		b.out.ToolRun(call.ID)
		timeout := cmp.Or(t.Timeout, b.timeout)
		ctx = tool.WithProgress(ctx, func(p protocol.Progress) { b.out.ToolProgress(call.ID, p) })
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		defer func() {
			if cause := recover(); cause != nil {
				b.log.Error("tool panicked", "tool", call.Name, "panic", cause, "stack", string(debug.Stack()))
				err = errors.New("the tool crashed")
			}
		}()
		output, err = t.Call(ctx, json.RawMessage(call.Arguments))
		if err != nil && ctx.Err() != nil {
			err = fmt.Errorf("the tool did not finish within %v", timeout)
		}
		return output, err
	}
}

// refuse fails calls without running them.
func (b *toolbox) refuse(written []*writtenCall, why string) {
	for _, call := range written {
		b.out.ToolRun(call.id)
		b.out.ToolEnd(call.id, why, true)
	}
}
