package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/larkpal/larkpal/adapters/openai"
	mock "github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/hub/agent/agenttest"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// chat is a conversation with an agent whose model is the server.
// The server refuses an invalid request, so a completed run has sent none.
type chat struct {
	agenttest.Conversation
	t      *testing.T
	server *mock.Server
}

func newChat(t *testing.T, config agent.Config, server *mock.Server) *chat {
	t.Helper()
	t.Cleanup(server.Close)
	model, err := openai.New(openai.Config{BaseURL: server.URL, Model: "test-model"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(model.Close)
	config.Model, config.Log = model, slog.New(slog.DiscardHandler)
	return &chat{Conversation: agenttest.Conversation{Runtime: agent.New(config)}, t: t, server: server}
}

// say asks, and expects the run to complete.
func (c *chat) say(text string) protocol.Answer {
	c.t.Helper()
	ended := c.Ask(c.t.Context(), protocol.Prompt{Text: text})
	if ended.Status != protocol.StatusCompleted {
		c.t.Fatalf("run ended as %s: %v", ended.Status, ended.Answer.Outcome.Error)
	}
	return ended.Answer
}

func (c *chat) lastRequest() mock.Request {
	requests := c.server.Requests()
	return requests[len(requests)-1]
}

// expectSent checks the last request, a line for each message.
func (c *chat) expectSent(want ...string) {
	c.t.Helper()
	var got []string
	for _, m := range c.lastRequest().Messages {
		line := []string{m.Role + ":", m.Content}
		if m.Reasoning != nil && *m.Reasoning != "" {
			line = append(line, "<"+*m.Reasoning+">")
		}
		for _, call := range m.ToolCalls {
			line = append(line, call.Function.Name+call.Function.Arguments)
		}
		got = append(got, strings.Join(slices.DeleteFunc(line, func(s string) bool { return s == "" }), " "))
	}
	if !slices.Equal(got, want) {
		c.t.Errorf("the model was sent\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

var (
	done = mock.Reply{mock.Text("Done.")}

	echo = tool.Tool{
		Name: "echo", Description: "Repeats its arguments.", Parameters: json.RawMessage(`{"type":"object"}`),
		Call: func(_ context.Context, arguments json.RawMessage) (string, error) { return string(arguments), nil },
	}
	stuck = newTool("stuck", func(ctx context.Context) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	})
)

func newTool(name string, call func(context.Context) (string, error)) tool.Tool {
	return tool.Tool{Name: name, Call: func(ctx context.Context, _ json.RawMessage) (string, error) { return call(ctx) }}
}

func TestToolLoop(t *testing.T) {
	c := newChat(t, agent.Config{Tools: tool.List{echo}}, mock.NewServer(
		mock.Reply{mock.Thinking("想", "一想"), mock.Text("Let me see."), mock.ToolCall("a", "echo", `{"n"`, `:1}`), mock.Usage(10, 2)},
		mock.Reply{mock.Text("It is ", "1。"), mock.Usage(20, 3)},
	))
	var events []string
	c.Observe = func(e *protocol.Event) { events = append(events, strings.TrimSpace(string(e.Kind)+" "+e.Text)) }
	answer := c.say("What is n?")

	want := []string{
		"thinking 想", "thinking 一想", "text Let me see.", "tool_start", `tool_delta {"n"`, "tool_delta :1}",
		"turn_end tool_use", "tool_run", "tool_end", "text It is", "text 1。", "turn_end end_turn", "end",
	}
	if !slices.Equal(events, want) {
		t.Errorf("events = %q", events)
	}
	if o := answer.Outcome; o.Reason != protocol.FinishStop || o.Usage != (protocol.Usage{PromptTokens: 30, CompletionTokens: 5}) {
		t.Errorf("outcome = %+v", o)
	}
	c.expectSent("user: What is n?", `assistant: Let me see. <想一想> echo{"n":1}`, `tool: {"n":1}`)
	if offered := c.lastRequest().Tools[0].Function; offered.Description != echo.Description || string(offered.Parameters) != string(echo.Parameters) {
		t.Errorf("tool = %+v", offered)
	}
	if model := c.Runtime.(*agent.Runtime).Model(); model != "test-model" {
		t.Errorf("Model() = %q", model)
	}
}

func TestCallsRunEightAtATime(t *testing.T) {
	var running, started atomic.Int32
	eight := make(chan struct{})
	meet := newTool("meet", func(context.Context) (string, error) {
		if n := running.Add(1); n > 8 {
			t.Errorf("%d calls at once", n)
		}
		defer running.Add(-1)
		if started.Add(1) == 8 {
			close(eight)
		}
		<-eight
		return "met", nil
	})
	calls := slices.Repeat(mock.Reply{mock.ToolCall("", "meet")}, 30)
	newChat(t, agent.Config{Tools: tool.List{meet}}, mock.NewServer(calls, done)).say("go")
	if started.Load() != 30 {
		t.Errorf("%d calls ran", started.Load())
	}
}

func TestAFailedCallIsAResult(t *testing.T) {
	tools := tool.List{
		echo, stuck,
		newTool("fails", func(context.Context) (string, error) { return "", errors.New("out of stock") }),
		newTool("panics", func(context.Context) (string, error) { panic("bug") }),
	}
	for name, test := range map[string]struct{ tool, arguments, want string }{
		"failure":       {"fails", "{}", "out of stock"},
		"panic":         {"panics", "{}", "the tool crashed"},
		"timeout":       {"stuck", "{}", "the tool did not finish within 20ms"},
		"unknown":       {"functions.nope", "{}", `there is no tool named "functions.nope"`},
		"nameless":      {"", "{}", `there is no tool named ""`},
		"invalid JSON":  {"echo", `{"n":`, `the arguments must be one JSON object, but were: {"n":`},
		"not an object": {"echo", `[1]`, `the arguments must be one JSON object, but were: [1]`},
	} {
		t.Run(name, func(t *testing.T) {
			c := newChat(t, agent.Config{Tools: tools, ToolTimeout: 20 * time.Millisecond},
				mock.NewServer(mock.Reply{mock.ToolCall("a", test.tool, test.arguments)}, done))
			answer := c.say("go")
			if call := answer.ToolCalls[0]; !call.Failed || call.Output != test.want || answer.Content != "Done." {
				t.Errorf("answer = %+v", answer)
			}
			if got := c.lastRequest().Last().Content; got != "Error: "+test.want {
				t.Errorf("the model was told %q", got)
			}
			c.say("again")
		})
	}
}

func TestCallIDsAreUnique(t *testing.T) {
	calls := mock.Reply{mock.ToolCall("call_0", "echo", "{}"), mock.ToolCall("call_0", "echo", "{}"), mock.ToolCall("", "echo", "{}")}
	c := newChat(t, agent.Config{Tools: tool.List{echo}}, mock.NewServer(calls, calls, done, calls, done))
	first := c.say("go")
	c.Runs = append(c.Runs, c.Runs[0]) // so that stored ids collide as well
	second := c.say("again")

	ids := map[string]bool{}
	for _, call := range slices.Concat(first.ToolCalls, second.ToolCalls) {
		ids[call.ID] = true
	}
	if len(ids) != 9 || first.ToolCalls[0].ID != "call_0" {
		t.Errorf("ids = %v", ids)
	}
}

func TestTurnLimit(t *testing.T) {
	for _, test := range []struct{ configured, asked, want int }{{0, 0, 25}, {3, 0, 3}, {3, 2, 2}, {3, 9, 3}, {3, -1, 3}} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			c := newChat(t, agent.Config{Tools: tool.List{echo}, MaxTurns: test.configured}, mock.NewServerFunc(func(r mock.Request) mock.Reply {
				if r.Last().Content == "stop" {
					return done
				}
				return mock.Reply{mock.ToolCall("a", "echo", "{}")}
			}))
			answer := c.Ask(t.Context(), protocol.Prompt{Text: "go", Options: protocol.Options{MaxTurns: test.asked}}).Answer
			if answer.Outcome.Reason != protocol.FinishToolCalls || answer.Steps != test.want || answer.ToolCalls[test.want-1].Failed {
				t.Errorf("answer = %+v", answer)
			}
			c.say("stop")
		})
	}
}

func TestCallsOfATruncatedTurnDoNotRun(t *testing.T) {
	c := newChat(t, agent.Config{Tools: tool.List{echo}}, mock.NewServer(mock.Reply{mock.ToolCall("a", "echo"), mock.Finish("length")}, done))
	answer := c.say("go")
	if answer.Outcome.Reason != protocol.FinishLength || !strings.HasPrefix(answer.ToolCalls[0].Output, "Not run") {
		t.Errorf("answer = %+v", answer)
	}
	c.say("again")
}

func TestCancelLeavesAValidHistory(t *testing.T) {
	for name, test := range map[string]struct {
		reply mock.Reply
		at    protocol.Kind
	}{
		"in the arguments": {mock.Reply{mock.ToolCall("a", "stuck", `{"n":`), mock.Hang()}, protocol.KindToolDelta},
		"in the tool":      {mock.Reply{mock.ToolCall("a", "stuck", "{}")}, protocol.KindToolRun},
	} {
		t.Run(name, func(t *testing.T) {
			c := newChat(t, agent.Config{Tools: tool.List{stuck}}, mock.NewServer(test.reply, done))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			c.Observe = func(e *protocol.Event) {
				if e.Kind == test.at {
					cancel()
				}
			}
			if ended := c.Ask(ctx, protocol.Prompt{Text: "go"}); ended.Status != protocol.StatusCancelled {
				t.Fatalf("status = %s", ended.Status)
			}
			c.say("again")
			c.expectSent("user: go", "assistant: stuck{}", "tool: Error: The run ended before this tool call finished.",
				"assistant: [This request ended without an answer.]", "user: again")
		})
	}
}

func TestAFailedRunKeepsItsTextAndUsage(t *testing.T) {
	c := newChat(t, agent.Config{Tools: tool.List{echo}}, mock.NewServer(
		mock.Reply{mock.ToolCall("a", "echo"), mock.Usage(7, 1)}, mock.Reply{mock.Text("Half"), mock.Cut()}))
	answer := c.Ask(t.Context(), protocol.Prompt{Text: "go"}).Answer
	if o := answer.Outcome; answer.Content != "Half" || o.Usage.PromptTokens != 7 || o.Error.Code != protocol.CodeModelUnreachable {
		t.Errorf("answer = %+v", answer)
	}
}

type downSource struct{}

func (downSource) Tools(context.Context) ([]tool.Tool, error) { return nil, errors.New("down") }

func TestAnswersWhileTheToolSourceIsDown(t *testing.T) {
	if answer := newChat(t, agent.Config{Tools: downSource{}}, mock.NewServer(done)).say("hi"); answer.Content != "Done." {
		t.Errorf("answer = %+v", answer)
	}
}

func TestSystemPromptIsReadForEachRun(t *testing.T) {
	path := filepath.Join(t.TempDir(), "CLAUDE.md")
	c := newChat(t, agent.Config{SystemPromptFile: path}, mock.NewServer(done))
	c.say("hi")
	c.expectSent("user: hi")

	for encoding, data := range map[string]string{
		"UTF-8":          "你好 A\n",
		"UTF-8 with BOM": "\xef\xbb\xbf你好 A\r\n",
		"UTF-16LE":       "\xff\xfe\x60\x4f\x7d\x59 \x00A\x00",
		"UTF-16BE":       "\xfe\xff\x4f\x60\x59\x7d\x00 \x00A",
		"GBK":            "\xc4\xe3\xba\xc3 A",
	} {
		if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		c.Runs = nil
		c.say(encoding)
		c.expectSent("system: 你好 A", "user: "+encoding)
	}

	if err := os.Truncate(path, 1<<20+1); err != nil {
		t.Fatal(err)
	}
	if failure := c.Ask(t.Context(), protocol.Prompt{Text: "hi"}).Answer.Outcome.Error; failure == nil || !strings.Contains(failure.Message, "system prompt") {
		t.Errorf("with an oversized file, error = %v", failure)
	}
}
