// Package profile keeps the agents that admins define, and has them answer
// prompts on the loop of package agent, whatever the node's runtime is.
package profile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/knowledge"
	"github.com/larkpal/larkpal/hub/model"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/registry"
	"github.com/larkpal/larkpal/protocol"
)

// Kind is that of agents.
var Kind = &catalog.Kind{
	Name: "agent", Prefix: "agent_", Noun: protocol.Phrasef("agent"),
	NotFound: protocol.CodeAgentNotFound, NameTaken: protocol.CodeAgentNameTaken,
}

// The statuses of an agent. Only admins see a draft, and only a draft can be changed.
const (
	Draft     = "draft"
	Published = "published"
)

// The types of Memory.
const (
	SlidingWindow = "sliding_window"
	NoMemory      = "none"
)

const (
	defaultWindow = 20
	maxTurns      = 200
	// maxTools leaves places for the knowledge tool, ask_user and those of the working directory.
	maxTools = tool.MaxOffered - 8
	maxBases = 20
)

// Agent is a stored agent.
type Agent = catalog.Entry[Spec, State]

// State is what the server keeps beside a Spec.
type State struct {
	PublishedAt time.Time `json:"published_at,omitzero"`
}

// Spec is what an admin writes of an agent.
type Spec struct {
	Name        string `json:"name"`
	Description string `json:"description" required:"false" maxLength:"2000"`
	Setup
}

// Setup is the part of a Spec that only admins may read.
type Setup struct {
	SystemPrompt string                     `json:"system_prompt" required:"false" doc:"Must not be blank. {{name}} stands for one of the variables."`
	Model        string                     `json:"model_id" required:"false" doc:"A chat model; by default the environment's."`
	Tools        []string                   `json:"tool_ids" required:"false" nullable:"false" doc:"Tools, and MCP servers for all of theirs."`
	Bases        []string                   `json:"knowledge_ids" required:"false" nullable:"false"`
	Variables    map[string]json.RawMessage `json:"variables" required:"false"`
	Config       Config                     `json:"config" required:"false"`
}

// Config steers an agent. What is absent is left to the model's provider.
type Config struct {
	Temperature *float64 `json:"temperature,omitempty" doc:"From 0 to 2."`
	TopP        *float64 `json:"top_p,omitempty" doc:"From 0 to 1."`
	MaxTokens   *int     `json:"max_tokens,omitempty" doc:"Of one model turn."`
	MaxTurns    *int     `json:"max_turns,omitempty" doc:"Model turns in one answer, from 1 to 200; 25 by default."`
	AskUser     bool     `json:"ask_user,omitempty" doc:"Lets the model put questions to the user."`
	Memory      *Memory  `json:"memory,omitempty" doc:"Without it, the model is told as much as fits its context."`
}

// Memory limits how much of a conversation the model is told.
type Memory struct {
	Type        string `json:"type" required:"false" doc:"sliding_window or none."`
	MaxMessages *int   `json:"max_messages,omitempty" doc:"Earlier messages in the window; 20 by default."`
}

// Index implements [catalog.Spec]. An agent's type is its model, so that lists can be filtered by that.
func (s Spec) Index() catalog.Index {
	uses := model.Uses(s.Model, noModel(s.Model))
	for i, id := range s.Tools {
		missing := protocol.Errorf(protocol.CodeAgentTool, "there is no tool %.100q", id)
		uses = append(uses, registry.Use(id, missing.At(fmt.Sprintf("tool_ids[%d]", i), id)))
	}
	for i, id := range s.Bases {
		missing := protocol.Errorf(protocol.CodeAgentInvalid, "there is no knowledge base %.100q", id)
		uses = append(uses, catalog.Use{Kind: knowledge.Kind, ID: id, Missing: missing.At(fmt.Sprintf("knowledge_ids[%d]", i), id)})
	}
	return catalog.Index{Name: s.Name, Type: s.Model, Uses: uses}
}

func noModel(ref string) *protocol.Error {
	return protocol.Errorf(protocol.CodeAgentModel, "there is no chat model %.100q; GET /api/v1/models?type=chat lists them", ref).At("model_id", ref)
}

// settle fills in the defaults, and refuses what is wrong whatever the model.
func (s *Spec) settle() error {
	s.Name, s.Model = strings.TrimSpace(s.Name), cmp.Or(strings.TrimSpace(s.Model), model.DefaultID)
	if s.Variables == nil {
		s.Variables = map[string]json.RawMessage{}
	}
	switch {
	case s.Name == "":
		return protocol.Errorf(protocol.CodeInvalid, "%s must not be blank", "name").At("name", "")
	case len(s.Tools) > maxTools:
		return protocol.Errorf(protocol.CodeAgentInvalid, "an agent can have at most %d tools", maxTools).At("tool_ids", nil)
	case len(s.Bases) > maxBases:
		return protocol.Errorf(protocol.CodeAgentInvalid, "an agent can have at most %d knowledge bases", maxBases).At("knowledge_ids", nil)
	}
	s.Tools, s.Bases = distinct(s.Tools), distinct(s.Bases)
	prompt, err := render(s.SystemPrompt, s.Variables)
	if err != nil {
		return err.At("system_prompt", nil)
	}
	if strings.TrimSpace(prompt) == "" {
		return protocol.Errorf(protocol.CodeAgentPromptEmpty, "the system prompt is empty").At("system_prompt", s.SystemPrompt)
	}
	return cmp.Or(
		within("config.temperature", s.Config.Temperature, 0, 2), within("config.top_p", s.Config.TopP, 0, 1),
		within("config.max_turns", s.Config.MaxTurns, 1, maxTurns), s.Config.Memory.settle(),
	)
}

func (m *Memory) settle() error {
	if m == nil {
		return nil
	}
	switch m.Type = cmp.Or(m.Type, SlidingWindow); m.Type {
	case NoMemory:
		m.MaxMessages = nil
		return nil
	case SlidingWindow:
		m.MaxMessages = cmp.Or(m.MaxMessages, new(defaultWindow))
		return within("config.memory.max_messages", m.MaxMessages, 1, 10_000)
	default:
		return protocol.Errorf(protocol.CodeAgentInvalid, "config.memory.type must be sliding_window or none").At("config.memory.type", m.Type)
	}
}

// fit refuses what a model cannot do.
func (s *Spec) fit(m *model.Model) error {
	if !*m.Config.ToolCall && (len(s.Tools)+len(s.Bases) > 0 || s.Config.AskUser) {
		return protocol.Errorf(protocol.CodeAgentInvalid, "the model %s calls no tools, which tool_ids, knowledge_ids and ask_user need", m.Name).At("model_id", s.Model)
	}
	const unknown = 100_000_000
	return within("config.max_tokens", s.Config.MaxTokens, 1, min(cmp.Or(m.MaxOutputTokens, unknown), cmp.Or(m.ContextWindow, unknown)))
}

func within[N int | float64](field string, value *N, least, most N) error {
	if value != nil && (*value < least || *value > most) {
		return protocol.Errorf(protocol.CodeAgentInvalid, "%s must be from %v to %v", field, least, most).At(field, *value)
	}
	return nil
}

// distinct keeps the first of each id, and is never nil.
func distinct(ids []string) []string {
	kept := []string{}
	for _, id := range ids {
		if !slices.Contains(kept, id) {
			kept = append(kept, id)
		}
	}
	return kept
}
