package openai_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	mock "github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/protocol"
)

func event(data string) string    { return "data: " + data + "\n\n" }
func delta(fields string) string  { return event(`{"choices":[{"delta":{` + fields + `}}]}`) }
func text(content string) string  { return delta(`"content":"` + content + `"`) }
func finish(reason string) string { return event(`{"choices":[{"finish_reason":"` + reason + `"}]}`) }

// call is a piece of a tool call; place holds its id and index, if any.
func call(place, name, arguments string) string {
	return delta(fmt.Sprintf(`"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]`, place, name, arguments))
}

func usage(prompt, completion int) string {
	return fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":%d}`, prompt, completion)
}

var stop = finish("stop") + event("[DONE]")

func TestDecoding(t *testing.T) {
	for name, test := range map[string]struct {
		stream         string
		text, thinking string
		calls          []string
		usage          protocol.Usage
		truncated      bool
	}{
		"comments, other fields and blank lines": {
			stream: ": keep-alive\n\n\n\nevent: message\nid: 1\nretry: 5\ndata:\n\n" + text("a") + stop, text: "a",
		},
		"no space after data, and CRLF": {
			stream: "data:{\"choices\":[{\"delta\":{\"content\":\" a \"},\"finish_reason\":\"stop\"}]}\r\n\r\ndata:[DONE]\r\n\r\n", text: " a ",
		},
		"null fields": {
			stream: event(`{"choices":null,"usage":null,"error":null}`) + event(`{"choices":[{"delta":null,"finish_reason":null},null]}`) + text("a") +
				delta(`"content":null,"reasoning_content":null,"tool_calls":null`) + delta(`"tool_calls":[{"index":null,"id":null,"function":null}]`) + stop,
			text: "a",
		},
		"an empty finish reason is none": {stream: finish("") + text("a") + finish("length"), text: "a", truncated: true},
		"no DONE and no last newline":    {stream: text("a") + strings.TrimSpace(finish("stop")), text: "a"},
		"cut after the finish reason":    {stream: text("a") + finish("stop") + `data: {"usa`, text: "a"},
		"a refusal is text":              {stream: delta(`"refusal":"No."`) + stop, text: "No."},
		"a long line":                    {stream: text(strings.Repeat("长", 1<<20)) + text("!") + stop, text: strings.Repeat("长", 1<<20) + "!"},

		"Ark and DashScope: usage last, without choices": {
			stream: text("a") + finish("stop") + event(`{"choices":[],`+usage(9, 2)+`}`) + event("[DONE]"),
			text:   "a", usage: protocol.Usage{PromptTokens: 9, CompletionTokens: 2},
		},
		"Ark: cumulative usage": {
			stream: event(`{`+usage(9, 1)+`}`) + event(`{`+usage(9, 2)+`}`) + event(`{"usage":null}`) + stop,
			usage:  protocol.Usage{PromptTokens: 9, CompletionTokens: 2},
		},
		"Ark and DeepSeek: reasoning_content": {
			stream: delta(`"reasoning_content":"想","encrypted_content":"c2VjcmV0","content":""`) + text("a") + stop, thinking: "想", text: "a",
		},
		"Ollama: reasoning":         {stream: delta(`"reasoning":"hm"`) + stop, thinking: "hm"},
		"reasoning under two names": {stream: delta(`"reasoning":"hm","reasoning_content":"hm"`) + stop, thinking: "hm"},
		"Azure: a first chunk without choices, and filter chunks without delta": {
			stream: event(`{"id":"","choices":[],"prompt_filter_results":[{}]}`) + text("a") + event(`{"choices":[{"content_filter_results":{}}]}`) + stop, text: "a",
		},

		"calls interleaved by index": {
			stream: call(`"id":"a","index":0,`, "f", "") + call(`"id":"b","index":1,`, "g", `{"y"`) +
				call(`"index":0,`, "", `{"x":1}`) + call(`"index":1,`, "", `:2}`) + finish("tool_calls"),
			calls: []string{`a f {"x":1}`, `b g {"y":2}`},
		},
		"Ark: no index": {
			stream: call(`"id":"a",`, "f", `{"x"`) + call("", "", `:1}`) + call(`"id":"b",`, "g", "{") + call("", "", "}") + stop,
			calls:  []string{`a f {"x":1}`, "b g {}"},
		},
		"DashScope: empty ids and names": {
			stream: call(`"id":"a","index":0,`, "f", "{") + call(`"id":"","index":0,`, "", "}") + call(`"id":"","index":1,`, "", "") + stop,
			calls:  []string{"a f {}"},
		},
		"Ollama: whole calls, all at index 0, finishing with stop": {
			stream: call(`"id":"a","index":0,`, "f", "{}") + call(`"id":"b","index":0,`, "g", "{}") + stop,
			calls:  []string{"a f {}", "b g {}"},
		},
		"Ollama: whole calls without index, in one chunk": {
			stream: delta(`"tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}},{"id":"b","function":{"name":"g","arguments":"{}"}}]`) + stop,
			calls:  []string{"a f {}", "b g {}"},
		},
		"a repeated index continues its newest call": {
			stream: call(`"id":"a","index":0,`, "f", "{}") + call(`"id":"b","index":0,`, "g", "{") + call(`"index":0,`, "", "}") + stop,
			calls:  []string{"a f {}", "b g {}"},
		},
		"an unknown index continues the latest call": {
			stream: call(`"id":"a","index":0,`, "f", "{") + call(`"index":1,`, "", "}") + stop, calls: []string{"a f {}"},
		},
		"the id and name on every piece": {
			stream: call(`"id":"a","index":0,`, "f", `{"x":`) + call(`"id":"a","index":0,`, "f", `{}`) + call(`"id":"a","index":0,`, "f", `}`) + stop,
			calls:  []string{`a f {"x":{}}`},
		},
		"one id for two indexes": {
			stream: call(`"id":"a","index":0,`, "f", "{") + call(`"id":"a","index":1,`, "g", "{") + call(`"index":0,`, "", "}") + call(`"id":"a","index":1,`, "", "}") + stop,
			calls:  []string{"a f {}", "a g {}"},
		},
		"whole calls with neither id nor index": {stream: call("", "f", "{}") + call("", "g", "{}") + stop, calls: []string{" f {}", " g {}"}},
		"a name that comes late": {
			stream: call(`"id":"a","index":0,`, "", "{") + call(`"index":0,`, "f", "}") + stop, calls: []string{"a f {}"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := ask(t, mock.NewServer(mock.Reply{mock.Raw(test.stream), mock.End()}))
			if got.err != nil {
				t.Fatal(got.err)
			}
			if got.text != test.text || got.thinking != test.thinking || !slices.Equal(got.calls, test.calls) ||
				got.reply.Usage != test.usage || got.reply.Truncated != test.truncated {
				t.Errorf("got text %.40q, thinking %q, calls %q, %+v", got.text, got.thinking, got.calls, got.reply)
			}
		})
	}
}

func TestAFailureAfterTheFirstTokenIsFinal(t *testing.T) {
	var manyCalls strings.Builder
	for i := range 129 {
		manyCalls.WriteString(call(fmt.Sprintf(`"id":"%d",`, i), "f", ""))
	}
	for name, test := range map[string]struct {
		then mock.Step
		code protocol.Code
		says string
	}{
		"EOF":                    {mock.End(), protocol.CodeModelUnreachable, "cut off"},
		"a broken connection":    {mock.Cut(), protocol.CodeModelUnreachable, "cut off"},
		"half a line":            {mock.Raw(`data: {"choi`), protocol.CodeModelUnreachable, "cut off"},
		"half a field name":      {mock.Raw(`da`), protocol.CodeModelUnreachable, "cut off"},
		"DONE without a reason":  {mock.Raw(event("[DONE]")), protocol.CodeModelUnreachable, "cut off"},
		"Ark: an error object":   {mock.Raw(event(`{"error":{"code":"InternalServiceError","message":"oops"}}`)), protocol.CodeModelUnreachable, "oops"},
		"an error string":        {mock.Raw(event(`{"error":"oops"}`) + stop), protocol.CodeModelResponse, "oops"},
		"a rate limit":           {mock.Raw(event(`{"error":{"code":429,"message":"slow down"}}`)), protocol.CodeModelRateLimit, "slow down"},
		"llama.cpp: error field": {mock.Raw(`error: {"code":500,"message":"Context size has been exceeded."}` + "\n\n"), protocol.CodeModelParameters, "too long"},
		"DeepSeek: no resources": {mock.Raw(finish("insufficient_system_resource")), protocol.CodeModelUnreachable, "insufficient_system_resource"},
		"DeepSeek: aborted":      {mock.Raw(finish("aborted")), protocol.CodeModelUnreachable, "aborted"},
		"a content filter":       {mock.Raw(finish("content_filter")), protocol.CodeModelParameters, "content filter"},
		"invalid JSON":           {mock.Raw(event("{oops") + stop), protocol.CodeModelResponse, "not a chat completion"},
		"an endless line":        {mock.Raw("data: " + strings.Repeat("x", 5<<20)), protocol.CodeModelResponse, "4 MiB"},
		"too many calls":         {mock.Raw(manyCalls.String()), protocol.CodeModelResponse, "128"},
	} {
		t.Run(name, func(t *testing.T) {
			server := mock.NewServer(mock.Reply{mock.Text("部分"), test.then, mock.End()})
			got := ask(t, server)
			got.expectFailure(t, test.code, test.says)
			if got.text != "部分" || len(server.Requests()) != 1 || got.overflowed() {
				t.Errorf("text %q after %d requests: %v", got.text, len(server.Requests()), got.err)
			}
		})
	}
}
