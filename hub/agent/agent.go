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
	"log/slog"
	"slices"
	"strings"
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
	// OtherModels names the models of the same provider that a prompt may ask for.
	OtherModels []string
	Sampling    Sampling

	Tools tool.Source
	// ApproveTools picks the tools that need a person's leave for each call.
	ApproveTools tool.Patterns
	// AskUser lets the model put questions to a person who is watching.
	AskUser bool

	// SystemPromptFile is read at the start of each run. It need not exist.
	SystemPromptFile string

	// MaxTurns limits the model turns of one run. A scenario or a prompt may ask for fewer.
	MaxTurns int
	// ContextTokens is the size that requests to the model are trimmed to.
	// It should leave room in the model's context for the answer.
	ContextTokens int
	// ToolTimeout limits one tool call, not counting the wait for a person.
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

// Check refuses options that the agent cannot honour.
func (r *Runtime) Check(options protocol.Options) error {
	models := append([]string{r.Model()}, r.config.OtherModels...)
	switch {
	case options.Model != "" && !slices.Contains(models, options.Model):
		return protocol.Errorf(protocol.CodeInvalid, "the model %q is not offered; choose from: %s", options.Model, strings.Join(models, ", "))
	case options.MaxBudgetUSD != 0:
		return protocol.Errorf(protocol.CodeInvalid, "%s knows no prices, so it cannot keep to a budget; limit the turns instead", r.Name())
	}
	return nil
}

// Execute answers one prompt.
func (r *Runtime) Execute(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	options, log := req.Prompt.Options, r.config.Log.With("run", req.Run)
	if err := r.Check(options); err != nil {
		return run.Result{}, err
	}
	memory, toolbox, err := r.equip(ctx, req, out, log)
	if err != nil {
		return run.Result{}, err
	}
	turns := r.config.MaxTurns
	for _, limit := range []int{req.Kit.MaxTurns, options.MaxTurns} {
		if limit > 0 {
			turns = min(turns, limit)
		}
	}
	l := loop{model: r.config.Model, chosen: options.Model, sampling: r.config.Sampling, memory: memory, toolbox: toolbox, out: out, log: log}
	reason, err := l.run(ctx, turns)
	return run.Result{Reason: reason, Usage: l.usage}, err
}

// loop is one run.
type loop struct {
	model    Model
	chosen   string // the model that the prompt named, if any
	sampling Sampling
	memory   *memory
	toolbox  *toolbox
	out      run.Output
	log      *slog.Logger
	usage    protocol.Usage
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
		req := l.memory.request()
		req.Model, req.Sampling = l.chosen, l.sampling
		reply, err := l.model.Stream(ctx, req, t)
		l.usage.PromptTokens += reply.Usage.PromptTokens
		l.usage.CompletionTokens += reply.Usage.CompletionTokens
		if !errors.Is(err, ErrContextOverflow) || !l.memory.shrink() {
			return reply, err
		}
		l.log.Warn("the model's context overflowed; asking again with less history")
	}
}
