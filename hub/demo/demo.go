// Package demo is the runtime that needs no model. Its scripted answer shows
// what a real one streams: thinking, Markdown, and a tool call with progress.
package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const (
	waitSeconds = 3
	deltaPause  = 25 * time.Millisecond
	maxQuote    = 200 // characters
)

// Runtime answers every prompt in about seven seconds. The zero value is ready to use.
type Runtime struct {
	run.Stateless
	// Speed multiplies the pace. Zero means 1.
	Speed float64
}

// Name returns "demo".
func (Runtime) Name() string { return "demo" }

// Execute plays the script in the language of the prompt.
func (r Runtime) Execute(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	s := scriptFor(req.Prompt.Text)
	p := player{speed: r.Speed}
	if p.speed <= 0 {
		p.speed = 1
	}

	p.write(ctx, out.Thinking, s.thinking, 600*time.Millisecond)
	p.write(ctx, out.Text, fmt.Sprintf(s.opening, quote(req.Prompt.Text)), 1200*time.Millisecond)
	if err := ctx.Err(); err != nil {
		return run.Result{}, err
	}

	id := protocol.NewID(protocol.ToolCallPrefix)
	out.ToolStart(id, "wait")
	p.write(ctx, func(delta string) { out.ToolArguments(id, delta) }, fmt.Sprintf(`{"seconds": %d}`, waitSeconds), 200*time.Millisecond)
	if err := ctx.Err(); err != nil {
		return run.Result{}, err
	}
	out.TurnEnd("tool_use")
	out.ToolRun(id)
	began := time.Now()
	if !p.sleep(ctx, waitSeconds*time.Second) {
		return run.Result{}, ctx.Err()
	}
	waited := time.Since(began).Milliseconds()
	out.ToolEnd(id, fmt.Sprintf(`{"waited_ms": %d}`, waited), false)

	p.write(ctx, out.Text, fmt.Sprintf(s.closing, waited), 2*time.Second)
	if err := ctx.Err(); err != nil {
		return run.Result{}, err
	}
	out.TurnEnd("end_turn")
	return run.Result{}, nil
}

// player keeps the pace.
type player struct{ speed float64 }

// write spreads text over about the given time, or until ctx ends.
func (p player) write(ctx context.Context, to func(delta string), text string, over time.Duration) {
	runes := []rune(text)
	size := len(runes)/int(over/deltaPause) + 1
	for delta := range slices.Chunk(runes, size) {
		if !p.sleep(ctx, over*time.Duration(len(delta))/time.Duration(len(runes))) {
			return
		}
		to(string(delta))
	}
}

// sleep reports whether ctx outlasted it.
func (p player) sleep(ctx context.Context, d time.Duration) bool {
	return hub.Sleep(ctx, time.Duration(float64(d)/p.speed))
}

// quote returns the start of a prompt as a Markdown code block that nothing in it can close.
func quote(prompt string) string {
	text := fmt.Sprintf("%.*s", maxQuote, prompt)
	if len(text) < len(prompt) {
		text += "…"
	}
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "text\n" + text + "\n" + fence
}
