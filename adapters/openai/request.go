package openai

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"

	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/protocol"
)

// request holds only what every provider takes. tool_choice and the switches
// for thinking differ, and are left to the provider's defaults or Config.ExtraBody.
type request struct {
	Model         string         `json:"model"`
	Messages      []message      `json:"messages"`
	Tools         []function     `json:"tools,omitempty"`
	Stream        bool           `json:"stream"`
	StreamOptions *streamOptions `json:"stream_options,omitempty"`

	Temperature         *float64 `json:"temperature,omitempty"`
	TopP                *float64 `json:"top_p,omitempty"`
	MaxTokens           int      `json:"max_tokens,omitempty"`
	MaxCompletionTokens int      `json:"max_completion_tokens,omitempty"`
}

type streamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

type message struct {
	Role       string     `json:"role"`
	Content    any        `json:"content"` // a string, which Ark needs even when it is empty, or parts
	Reasoning  *string    `json:"reasoning_content,omitempty"`
	ToolCalls  []function `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type part struct {
	Type  string   `json:"type"`
	Text  string   `json:"text,omitempty"`
	Image imageURL `json:"image_url,omitzero"`
}

type imageURL struct {
	URL string `json:"url"`
}

// content is a plain string where it can be, since not every provider takes parts.
func content(m agent.Message) any {
	if len(m.Images) == 0 {
		return m.Text
	}
	parts := []part{{Type: "text", Text: m.Text}}
	for _, image := range m.Images {
		url := "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		parts = append(parts, part{Type: "image_url", Image: imageURL{url}})
	}
	return parts
}

func hasImages(req agent.Request) bool {
	return slices.ContainsFunc(req.Messages, func(m agent.Message) bool { return len(m.Images) > 0 })
}

// function is the envelope of both a tool and a call of one.
type function struct {
	ID       string       `json:"id,omitempty"`
	Type     string       `json:"type"`
	Function functionBody `json:"function"`
}

type functionBody struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}

func (c *Client) newRequest(req agent.Request) request {
	r := request{Model: cmp.Or(req.Model, c.model), Stream: !c.unstreamed, Temperature: req.Temperature, TopP: req.TopP, MaxTokens: req.MaxTokens}
	if c.noMaxTokens.Load() {
		r.MaxTokens, r.MaxCompletionTokens = 0, req.MaxTokens
	}
	if r.Stream && !c.noStreamOptions.Load() {
		r.StreamOptions = &streamOptions{IncludeUsage: true}
	}
	for _, t := range req.Tools {
		r.Tools = append(r.Tools, function{Type: "function", Function: functionBody{Name: t.Name, Description: t.Description, Parameters: t.Parameters}})
	}
	if req.System != "" {
		r.Messages = append(r.Messages, message{Role: "system", Content: req.System})
	}
	replay := c.replaysReasoning(req)
	for _, m := range req.Messages {
		turn := message{Role: string(m.Role), Content: content(m)}
		if replay && m.Role == protocol.RoleAssistant {
			turn.Reasoning = &m.Thinking
		}
		for _, call := range m.Calls {
			turn.ToolCalls = append(turn.ToolCalls, function{ID: call.ID, Type: "function", Function: functionBody{Name: call.Name, Arguments: call.Arguments}})
		}
		r.Messages = append(r.Messages, turn)
		for _, call := range m.Calls {
			r.Messages = append(r.Messages, message{Role: "tool", Content: call.Result, ToolCallID: call.ID})
		}
	}
	return r
}

// replaysReasoning decides for a whole request, because DeepSeek wants the field
// on all of the model's messages, also those for which it did not reason.
func (c *Client) replaysReasoning(req agent.Request) bool {
	if c.replay != ReplayTools {
		return c.replay == ReplayAlways
	}
	reasoned := slices.ContainsFunc(req.Messages, func(m agent.Message) bool { return m.Thinking != "" })
	called := slices.ContainsFunc(req.Messages, func(m agent.Message) bool { return len(m.Calls) > 0 })
	return reasoned && (called || len(req.Tools) > 0)
}
