package agent

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// equip gathers what the model is told in a run, and what it can call.
func (r *Runtime) equip(ctx context.Context, req run.Request, out run.Output, log *slog.Logger) (*memory, *toolbox, error) {
	own, err := readSystemPrompt(r.config.SystemPromptFile)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", protocol.Errorf(protocol.CodeInternal, "the system prompt cannot be read"), err)
	}
	prompt, err := promptMessage(ctx, req)
	if err != nil {
		return nil, nil, fmt.Errorf("read the prompt's images: %w", err)
	}
	external, err := r.config.Tools.Tools(ctx)
	if err != nil && ctx.Err() == nil {
		log.Warn("answering without tools", "error", err)
	}

	box := &toolbox{
		allowed: req.Kit.Tools, guarded: r.config.ApproveTools, timeout: r.config.ToolTimeout,
		person: person{ask: req.Ask, absent: req.Prompt.Unattended}, out: out, log: log,
	}
	for _, t := range slices.Backward(external) {
		box.offer(t)
	}
	if r.config.AskUser && !req.Prompt.Unattended {
		box.add(askUser, box.person.question)
	}
	// Half of what a result may hold, so that a page is seldom cut to fit the context.
	page := resultLimit(r.config.ContextTokens) * bytesPerToken / 2
	system := []string{own, req.Kit.SystemPrompt}
	if skills := skills(req.Kit.Skills); len(skills) > 0 && box.offer(skills.tool(page)) {
		system = append(system, skills.catalogue())
	}

	memory := newMemory(paragraphs(system...), box.tools(), prompt, r.config.ContextTokens)
	earlier, err := memory.recall(req.History)
	if err != nil {
		return nil, nil, fmt.Errorf("read history: %w", err)
	}
	if needsFiles(req.Prompt, earlier) {
		for _, t := range newWorkdir(ctx, req, earlier, page, log).tools() {
			box.offer(t)
		}
		// With more tools there is less room, and earlier reasoning may be wanted.
		memory = newMemory(memory.system, box.tools(), prompt, r.config.ContextTokens)
		for _, past := range earlier {
			memory.remember(past)
		}
	}
	return memory, box, nil
}

// paragraphs joins the texts that are not empty.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}
