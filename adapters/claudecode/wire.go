package claudecode

import (
	"encoding/json"
	"strings"

	"github.com/google/uuid"
)

type object = map[string]any

// line is a line of the CLI's output. Each type uses a few of the fields.
type line struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	Parent  string `json:"parent_tool_use_id"` // set for a subagent's lines

	// stream_event
	Event     event `json:"event"`
	Abandoned *struct {
		Message string `json:"api_message_id"`
		From    int    `json:"from_block_index"`
	} `json:"abandoned_blocks"`

	// assistant, user
	Message    message `json:"message"`
	IsAPIError bool    `json:"is_api_error_message"`

	// control_request, control_cancel_request, control_response
	RequestID string  `json:"request_id"`
	Request   request `json:"request"`
	Response  struct {
		RequestID string `json:"request_id"`
		Subtype   string `json:"subtype"`
		Error     string `json:"error"`
	} `json:"response"`

	result
}

type result struct {
	IsError    bool     `json:"is_error"`
	Text       string   `json:"result"`
	Errors     []string `json:"errors"`
	StopReason string   `json:"stop_reason"`
	Terminal   string   `json:"terminal_reason"`
	APIStatus  int      `json:"api_error_status"`
	Usage      struct {
		Input      int `json:"input_tokens"`
		CacheRead  int `json:"cache_read_input_tokens"`
		CacheWrite int `json:"cache_creation_input_tokens"`
		Output     int `json:"output_tokens"`
	} `json:"usage"`
	// Spent is this prompt's share. The other figures of cost are totals.
	Spent map[string]struct {
		CostUSD float64 `json:"costUSD"`
	} `json:"model_usage_since_last_result"`
}

// event is an event of the Messages API's stream.
type event struct {
	Type    string  `json:"type"`
	Index   int     `json:"index"`
	Message message `json:"message"`
	Block   block   `json:"content_block"`
	Delta   struct {
		Text       string `json:"text"`
		Thinking   string `json:"thinking"`
		JSON       string `json:"partial_json"`
		StopReason string `json:"stop_reason"`
	} `json:"delta"`
}

type message struct {
	ID         string  `json:"id"`
	Content    content `json:"content"`
	StopReason string  `json:"stop_reason"`
}

type block struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Thinking string `json:"thinking"`

	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`

	ToolUse string  `json:"tool_use_id"`
	Content content `json:"content"`
	IsError bool    `json:"is_error"`
}

// content is a list of blocks, which the wire may shorten to a string.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	_ = json.Unmarshal(data, (*[]block)(c)) // an error would cost the rest of the line
	return nil
}

func (c content) String() string {
	parts := make([]string, len(c))
	for i, b := range c {
		if parts[i] = b.Text; b.Type != "text" {
			parts[i] = "[" + b.Type + "]"
		}
	}
	return strings.Join(parts, "\n")
}

// request is what the CLI asks of the hub.
type request struct {
	Subtype string `json:"subtype"`

	// can_use_tool
	Tool    string          `json:"tool_name"`
	ToolUse string          `json:"tool_use_id"`
	Input   json.RawMessage `json:"input"`

	// mcp_message
	Server string `json:"server_name"`
	RPC    rpc    `json:"message"`
}

func controlRequest(id string, request object) object {
	return object{"type": "control_request", "request_id": id, "request": request}
}

func controlResponse(id string, response object, err error) object {
	body := object{"subtype": "success", "request_id": id, "response": response}
	if err != nil {
		body = object{"subtype": "error", "request_id": id, "error": err.Error()}
	}
	return object{"type": "control_response", "response": body}
}

// userMessage is marked as composed, or the CLI would act on the "@file" and "/command" in it.
func userMessage(blocks []object) object {
	return object{"type": "user", "uuid": uuid.NewString(), "client_composed": true, "message": object{"role": "user", "content": blocks}}
}
