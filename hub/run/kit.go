package run

import (
	"context"

	"github.com/larkpal/larkpal/protocol"
)

// Outfitter says what a run gets besides its runtime's own abilities.
type Outfitter interface {
	// Check refuses options that name something unknown, before the prompt is stored.
	Check(ctx context.Context, options protocol.Options) error
	// Kit is called at the start of each run, which waits for it and fails with it.
	Kit(ctx context.Context, user protocol.User, prompt protocol.Prompt) (Kit, error)
}

// Kit is what an Outfitter adds to a run. Equal inputs give deeply equal kits,
// so a runtime can tell whether a process that it has kept still fits.
type Kit struct {
	// SystemPrompt is the scenario's. It follows the runtime's own.
	SystemPrompt string
	// Tools, unless it is nil, lists the only tools that may be offered, as path.Match patterns.
	Tools []string
	// MaxTurns is the scenario's limit, or 0. A prompt's own may only lower it.
	MaxTurns int

	Skills     []Skill
	MCPServers map[string]MCPServer
}

// Skill is a set of instructions that a model loads when it needs them.
type Skill struct {
	Name        string
	Description string
	// Dir is an absolute path on this node, with SKILL.md and the skill's other
	// files. Its contents never change: a new version has a new Dir.
	Dir string
}

// MCPServer is a source of tools. Its JSON is an entry of an mcpServers file.
// Variables in it have been replaced, so its strings are literal, and may be secret.
type MCPServer struct {
	Type string `json:"type"` // stdio, http or sse

	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`

	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// bare is the Outfitter that adds nothing.
type bare struct{}

func (bare) Check(context.Context, protocol.Options) error { return nil }

func (bare) Kit(context.Context, protocol.User, protocol.Prompt) (Kit, error) { return Kit{}, nil }
