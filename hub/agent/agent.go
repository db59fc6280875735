// Package agent is the larkpal-agent runtime: a loop in which a model writes,
// calls tools and reads their results until it has answered.
//
// It keeps nothing between runs. A conversation's memory is rebuilt from the
// stored history each time, so any node can take the next prompt.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

// What the zero fields of a [Config] mean.
const (
	DefaultMaxTurns      = 25
	DefaultContextTokens = 32_000
	DefaultToolTimeout   = 2 * time.Minute
)

// Config describes an agent. Only Model is required.
type Config struct {
	Model Model
	Tools tool.Source
	// SystemPromptFile is read at the start of each run. It need not exist.
	SystemPromptFile string

	// MaxTurns limits the model turns of one run. A prompt may ask for fewer.
	MaxTurns int
	// ContextTokens is the size that requests to the model are trimmed to.
	// It should leave room in the model's context for the answer.
	ContextTokens int
	// ToolTimeout limits one tool call.
	ToolTimeout time.Duration

	Log *slog.Logger
}

// Runtime is an agent. It owns neither its model nor its tools, and is cheap to make.
type Runtime struct {
	run.Stateless
	config Config
}

// New returns the agent that config describes.
func New(config Config) *Runtime {
	config.MaxTurns = cmp.Or(max(config.MaxTurns, 0), DefaultMaxTurns)
	config.ContextTokens = cmp.Or(max(config.ContextTokens, 0), DefaultContextTokens)
	config.ToolTimeout = cmp.Or(max(config.ToolTimeout, 0), DefaultToolTimeout)
	config.Log = cmp.Or(config.Log, slog.Default())
	if config.Tools == nil {
		config.Tools = tool.List{}
	}
	return &Runtime{config: config}
}

// Name returns "larkpal-agent".
func (*Runtime) Name() string { return "larkpal-agent" }

// Model returns the name of the agent's model.
func (r *Runtime) Model() string { return r.config.Model.Name() }

// Execute answers one prompt.
func (r *Runtime) Execute(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	log := r.config.Log.With("run", req.Run)
	system, err := readSystemPrompt(r.config.SystemPromptFile)
	if err != nil {
		return run.Result{}, fmt.Errorf("%w: %w", protocol.Errorf(protocol.CodeInternal, "the system prompt cannot be read"), err)
	}
	tools, err := r.config.Tools.Tools(ctx)
	if err != nil && ctx.Err() == nil {
		log.Warn("answering without tools", "error", err)
	}
	memory := newMemory(system, tools, req.Prompt.Text, r.config.ContextTokens)
	if err := memory.recall(req.History); err != nil {
		return run.Result{}, fmt.Errorf("read history: %w", err)
	}

	turns := r.config.MaxTurns
	if asked := req.Prompt.Options.MaxTurns; asked > 0 {
		turns = min(turns, asked)
	}
	l := loop{
		model: r.config.Model, memory: memory, out: out, log: log,
		toolbox: toolbox{tools: tools, timeout: r.config.ToolTimeout, out: out, log: log},
	}
	reason, err := l.run(ctx, turns)
	return run.Result{Reason: reason, Usage: l.usage}, err
}

// loop is one run.
type loop struct {
	model   Model
	memory  *memory
	toolbox toolbox
	out     run.Output
	log     *slog.Logger
	usage   protocol.Usage
}

func (l *loop) run(ctx context.Context, turns int) (protocol.FinishReason, error) {
	for range turns {
		t := &turn{out: l.out, ids: l.memory.ids}
		reply, err := l.ask(ctx, t)
		switch {
		case err != nil:
			return "", err
		case reply.Truncated:
			l.out.TurnEnd("max_tokens")
			l.toolbox.refuse(t.calls, "Not run: the model ran out of tokens while writing its tool calls.")
			return protocol.FinishLength, nil
		case len(t.calls) == 0:
			l.out.TurnEnd("end_turn")
			return protocol.FinishStop, nil
		}
		l.out.TurnEnd("tool_use")
		calls := l.toolbox.runAll(ctx, t.calls)
		if err := ctx.Err(); err != nil {
			return "", err
		}
		l.memory.add(t.text.String(), t.thinking.String(), calls)
	}
	return protocol.FinishToolCalls, nil
}

// ask gets one turn from the model, with less and less memory while it is too much.
func (l *loop) ask(ctx context.Context, t *turn) (Reply, error) {
	for {
		reply, err := l.model.Stream(ctx, l.memory.request(), t)
		l.usage.PromptTokens += reply.Usage.PromptTokens
		l.usage.CompletionTokens += reply.Usage.CompletionTokens
		if !errors.Is(err, ErrContextOverflow) || !l.memory.shrink() {
			return reply, err
		}
		l.log.Warn("the model's context overflowed; asking again with less history")
	}
}
