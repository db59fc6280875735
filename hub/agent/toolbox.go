package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

const maxParallelCalls = 8

// toolbox carries out the tool calls of one run.
type toolbox struct {
	tools   []tool.Tool
	timeout time.Duration
	out     run.Output
	log     *slog.Logger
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
	b.out.ToolRun(call.ID)
	output, err := b.invoke(ctx, call)
	if err != nil {
		if ctx.Err() != nil {
			return
		}
		output = err.Error()
	}
	call.Output, call.Failed = output, err != nil
	b.out.ToolEnd(call.ID, call.Output, call.Failed)
}

func (b *toolbox) invoke(ctx context.Context, call *protocol.ToolCall) (output string, err error) {
	i := slices.IndexFunc(b.tools, func(t tool.Tool) bool { return t.Name == call.Name })
	if i < 0 {
		return "", fmt.Errorf("there is no tool named %.100q", call.Name)
	}
	arguments, ok := argumentsObject(call.Arguments)
	if !ok {
		// The model will see "{}" in their place, so this is its only view of the mistake.
		return "", fmt.Errorf("the arguments must be one JSON object, but were: %.200s", call.Arguments)
	}

	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			b.log.Error("tool panicked", "tool", call.Name, "panic", cause, "stack", string(debug.Stack()))
			err = errors.New("the tool crashed")
		}
	}()
	output, err = b.tools[i].Call(ctx, json.RawMessage(arguments))
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the tool did not finish within %v", b.timeout)
	}
	return output, err
}

// refuse fails calls without running them.
func (b *toolbox) refuse(written []*writtenCall, why string) {
	for _, call := range written {
		b.out.ToolRun(call.id)
		b.out.ToolEnd(call.id, why, true)
	}
}

// argumentsObject returns the JSON object that a model wrote, or else an empty one.
// Writing nothing is how some models call a tool that takes nothing.
func argumentsObject(written string) (object string, ok bool) {
	written = strings.TrimSpace(written)
	if strings.HasPrefix(written, "{") && json.Valid([]byte(written)) {
		return written, true
	}
	return "{}", written == "" || written == "null"
}
