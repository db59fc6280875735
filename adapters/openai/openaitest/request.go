package openaitest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
)

// Request is what a client asked.
type Request struct {
	URL    *url.URL    `json:"-"`
	Header http.Header `json:"-"`
	Body   []byte      `json:"-"`

	Model         string    `json:"model"`
	Messages      []Message `json:"messages"`
	Tools         []Tool    `json:"tools"`
	Stream        bool      `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Temperature *float64 `json:"temperature"`
	TopP        *float64 `json:"top_p"`
	MaxTokens   int      `json:"max_tokens"`
}

// Message is one message of a Request.
type Message struct {
	Role       string   `json:"role"`
	Content    string   `json:"content"` // or the text of its parts
	Images     []string `json:"-"`       // the URLs of its image parts
	Reasoning  *string  `json:"reasoning_content"`
	ToolCalls  []Call   `json:"tool_calls"`
	ToolCallID string   `json:"tool_call_id"`
}

// UnmarshalJSON takes content that is a string or a list of parts.
func (m *Message) UnmarshalJSON(data []byte) error {
	type fields Message
	if json.Unmarshal(data, (*fields)(m)) == nil {
		return nil
	}
	inParts := struct {
		*fields
		Content []struct {
			Type, Text string
			Image      struct{ URL string } `json:"image_url"`
		} `json:"content"`
	}{fields: (*fields)(m)}
	err := json.Unmarshal(data, &inParts)
	for _, part := range inParts.Content {
		if m.Content += part.Text; part.Type == "image_url" {
			m.Images = append(m.Images, part.Image.URL)
		}
	}
	return err
}

// Call is a tool call in a Message.
type Call struct {
	ID       string `json:"id"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

// Tool is a tool that a Request offers.
type Tool struct {
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
	} `json:"function"`
}

// Last returns the message to be answered: a prompt, or a tool's result.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

func readRequest(r *http.Request) (req Request, err error) {
	req = Request{URL: r.URL, Header: r.Header}
	if req.Body, err = io.ReadAll(r.Body); err != nil {
		return req, err
	}
	if err := json.Unmarshal(req.Body, &req); err != nil {
		return req, err
	}
	return req, req.check()
}

var legalName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// check applies the rules of the strictest providers.
func (r Request) check() error {
	if r.Model == "" || len(r.Messages) == 0 {
		return errors.New("model and messages are required")
	}
	for _, t := range r.Tools {
		if !legalName.MatchString(t.Function.Name) {
			return fmt.Errorf("illegal tool name %q", t.Function.Name)
		}
	}
	follows := map[string][]string{
		"system": {""}, "user": {"", "system", "assistant"}, "assistant": {"user", "tool"}, "tool": {"assistant", "tool"},
	}
	previous, seen, open := "", map[string]bool{}, map[string]bool{}
	for i, m := range r.Messages {
		switch {
		case !slices.Contains(follows[m.Role], previous):
			return fmt.Errorf("message %d: role %q follows %q", i, m.Role, previous)
		case m.Content == "" && len(m.ToolCalls) == 0:
			return fmt.Errorf("message %d is empty", i)
		case m.Role == "tool" && !open[m.ToolCallID]:
			return fmt.Errorf("message %d is the result of no tool call", i)
		case m.Role != "tool" && len(open) > 0:
			return fmt.Errorf("message %d follows a tool call that has no result", i)
		}
		previous = m.Role
		delete(open, m.ToolCallID)
		for _, call := range m.ToolCalls {
			var arguments map[string]any
			err := json.Unmarshal([]byte(call.Function.Arguments), &arguments)
			if err != nil || arguments == nil || call.ID == "" || seen[call.ID] || !legalName.MatchString(call.Function.Name) {
				return fmt.Errorf("message %d: a tool call needs a new id, a legal name and a JSON object", i)
			}
			seen[call.ID], open[call.ID] = true, true
		}
	}
	if len(open) > 0 {
		return errors.New("the last tool call has no result")
	}
	return nil
}
