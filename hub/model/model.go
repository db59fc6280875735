// Package model keeps a tenant's model providers and their models, and gives
// out clients that keep to each model's limits.
//
// A provider's secrets are decrypted only into a [Target]. One that moves to another
// host must be given them again.
package model

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/protocol"
)

// Kind is that of models.
var Kind = &catalog.Kind{
	Name: "model", Prefix: "model_", Noun: protocol.Phrasef("model"),
	NotFound: protocol.CodeModelNotFound, NameTaken: protocol.CodeConflict,
}

const (
	// DefaultID is the id, in every tenant, of the model that the environment configures.
	DefaultID = "model_default"
	// Active is the status of every provider and model.
	Active = "active"

	// defaultBatchSize is what the strictest providers take.
	defaultBatchSize = 10
)

// Type is what a model does.
type Type string

// The types of model.
const (
	Chat      Type = "chat"
	Embedding Type = "embedding"
	Rerank    Type = "rerank"
	Image     Type = "image"
)

// Types lists them.
var Types = []Type{Chat, Embedding, Rerank, Image}

// Spec is what an admin writes of a model. A limit of zero is unknown.
type Spec struct {
	Name            string `json:"model_id" doc:"What the provider calls the model."`
	DisplayName     string `json:"display_name" required:"false"`
	Type            Type   `json:"type" required:"false" enum:"chat,embedding,rerank,image"`
	ContextWindow   int    `json:"context_window" required:"false" minimum:"0" maximum:"100000000" doc:"In tokens; 0 if it is unknown."`
	MaxOutputTokens int    `json:"max_output_tokens" required:"false" minimum:"0" maximum:"100000000" doc:"0 leaves it to the provider."`
	Config          Config `json:"config" required:"false"`
}

// Config says what a model can do, and how to ask it.
type Config struct {
	Stream   *bool `json:"supports_stream" required:"false" doc:"True by default for a chat model."`
	ToolCall *bool `json:"supports_tool_call" required:"false" doc:"True by default for a chat model."`
	Vision   bool  `json:"supports_vision" required:"false"`

	ReasoningReplay string                     `json:"reasoning_replay,omitempty" enum:"tools,always,never" doc:"When earlier reasoning is sent back."`
	Dimensions      int                        `json:"dimensions,omitempty" minimum:"1" maximum:"16000" doc:"Asked of an embedding model that offers several."`
	BatchSize       int                        `json:"batch_size,omitempty" minimum:"1" maximum:"2048" doc:"Texts in one request for embeddings; 10 by default."`
	ExtraBody       map[string]json.RawMessage `json:"extra_body,omitempty" doc:"Fields added to each request, such as enable_thinking."`
}

// Index implements [catalog.Spec].
func (s Spec) Index() catalog.Index {
	return catalog.Index{Name: s.Name, NameField: "model_id", DisplayName: s.DisplayName, Type: string(s.Type)}
}

// settle fills in the defaults, and refuses what could never work.
func (s *Spec) settle(of ProviderSpec) error {
	s.Name, s.Type = strings.TrimSpace(s.Name), cmp.Or(s.Type, Chat)
	s.DisplayName = cmp.Or(strings.TrimSpace(s.DisplayName), s.Name)
	s.Config.Stream, s.Config.ToolCall = cmp.Or(s.Config.Stream, new(s.Type == Chat)), cmp.Or(s.Config.ToolCall, new(s.Type == Chat))
	switch {
	case s.ContextWindow > 0 && s.MaxOutputTokens > s.ContextWindow:
		return protocol.Errorf(protocol.CodeModelParameters, "max_output_tokens is more than context_window").At("max_output_tokens", s.MaxOutputTokens)
	case of.Type == Ollama && s.Type == Rerank && of.Config.Paths[Rerank] == "":
		return protocol.Errorf(protocol.CodeModelParameters, "Ollama serves no rerank models").At("type", s.Type)
	}
	return nil
}

// checkChange refuses what would break those who use the model.
func (s *Spec) checkChange(from Spec) error {
	switch {
	case s.Type != from.Type:
		return protocol.Errorf(protocol.CodeModelParameters, "a model's type cannot change: add another model").At("type", s.Type)
	case s.Type == Embedding && (s.Name != from.Name || s.Config.Dimensions != from.Config.Dimensions):
		return protocol.Errorf(protocol.CodeModelParameters, "an embedding model's model_id and dimensions cannot change, since stored vectors would no longer match: add another model")
	}
	return nil
}

// Model is a stored model, or the environment's, which has no Parent.
type Model struct {
	catalog.Header
	Spec
}

// Uses returns the reference that keeps a model from being deleted. missing may be nil.
func Uses(id string, missing *protocol.Error) []catalog.Use {
	if id == DefaultID {
		return nil
	}
	return []catalog.Use{{Kind: Kind, ID: id, Missing: missing}}
}

// AnswerTokens returns the limit to send for one turn, given the one asked for. Zero is none.
func (m *Model) AnswerTokens(asked int) int {
	limit := m.MaxOutputTokens
	if asked > 0 {
		return min(asked, cmp.Or(limit, asked))
	}
	if m.ContextWindow > 0 {
		return min(limit, m.ContextWindow/2) // some servers count the limit as spent
	}
	return limit
}

// RequestTokens returns the size that a request must keep to, to leave room for its answer.
func (m *Model) RequestTokens(asked int) int {
	window := m.ContextWindow
	switch {
	case window == 0:
		return agent.DefaultContextTokens
	case m.ID == DefaultID:
		return window // as configured, it leaves that room already
	}
	return max(window-cmp.Or(m.AnswerTokens(asked), window/4), window/8, 1)
}
