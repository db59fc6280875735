package agent_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	mock "github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

func answered(prompt, content string) *protocol.Run {
	return &protocol.Run{Prompt: protocol.Prompt{Text: prompt}, Answer: protocol.Answer{Content: content}}
}

// size is the bytes of text in a request.
func size(r mock.Request) (n int) {
	for _, m := range r.Messages {
		n += len(m.Content)
	}
	return n
}

func returning(name, output string) tool.Tool {
	return newTool(name, func(context.Context) (string, error) { return output, nil })
}

func TestMemoryIsRebuiltTurnByTurn(t *testing.T) {
	c := newChat(t, agent.Config{Tools: tool.List{echo, returning("silent", "")}}, mock.NewServer(
		mock.Reply{mock.Thinking("一"), mock.Text("先查。"), mock.ToolCall("a", "echo", `{"n":1}`), mock.ToolCall("b", "silent")},
		mock.Reply{mock.Thinking("二"), mock.ToolCall("c", "echo", `{"n":2}`)},
		mock.Reply{mock.Thinking("三"), mock.Text("好了🙂")},
	))
	c.say("first")
	c.say("second")
	c.expectSent(
		"user: first",
		`assistant: 先查。 <一> echo{"n":1} silent{}`, `tool: {"n":1}`, "tool: [No output.]",
		`assistant: <二> echo{"n":2}`, `tool: {"n":2}`,
		"assistant: 好了🙂 <三>",
		"user: second",
	)
}

func TestRunsWithoutAnAnswer(t *testing.T) {
	c := newChat(t, agent.Config{}, mock.NewServer(mock.Reply{mock.Fail(http.StatusBadRequest, "inappropriate content")}, mock.Reply{}, done))
	c.Runs = append(c.Runs, answered("never started", ""))
	c.Ask(t.Context(), protocol.Prompt{Text: "filtered"})
	c.say("met with silence")
	c.say("now")
	const none = "assistant: [This request ended without an answer.]"
	c.expectSent("user: never started", none, "user: met with silence", none, "user: now")
}

func TestAHistoryThatCannotBeReadFailsTheRun(t *testing.T) {
	c := newChat(t, agent.Config{}, mock.NewServer(done))
	broken := errors.New("database is gone")
	history := func(yield func(*protocol.Run, error) bool) { yield(nil, broken) }
	if _, err := c.Runtime.Execute(t.Context(), run.Request{History: history}, nil); !errors.Is(err, broken) {
		t.Errorf("error = %v", err)
	}
}

func TestTheNewestRunsAreKept(t *testing.T) {
	// Each answer counts as 300 tokens.
	for _, answer := range []string{strings.Repeat("中", 300), strings.Repeat("abc", 300)} {
		c := newChat(t, agent.Config{ContextTokens: 1000}, mock.NewServer(done))
		for i := range 100 {
			c.Runs = append(c.Runs, answered(fmt.Sprint(i), answer))
		}
		c.Runs[90] = nil // reading this far would crash
		c.say("now")
		c.expectSent("user: 97", "assistant: "+answer, "user: 98", "assistant: "+answer, "user: 99", "assistant: "+answer, "user: now")
	}
}

func TestAnOversizedRunIsRememberedInPart(t *testing.T) {
	c := newChat(t, agent.Config{ContextTokens: 1000}, mock.NewServer(done))
	document := "Summarise: " + strings.Repeat("文", 5000)
	c.say(document)
	c.expectSent("user: " + document)

	c.say("Shorter.")
	r := c.lastRequest()
	if first := r.Messages[0].Content; !strings.HasPrefix(first, "Summarise: 文") || !strings.HasSuffix(first, "文\n[The rest was cut to fit the context.]") {
		t.Errorf("first message = %q", first)
	}
	if r.Messages[1].Content != "Done." || size(r) > 3000 {
		t.Errorf("%d bytes, answer %q", size(r), r.Messages[1].Content)
	}
}

func TestALongRunLosesOldResultsFirst(t *testing.T) {
	page := strings.Repeat("p", 3000)
	c := newChat(t, agent.Config{ContextTokens: 4000, MaxTurns: 12, Tools: tool.List{returning("read", page)}},
		mock.NewServer(mock.Reply{mock.ToolCall("", "read")}))
	c.Runs = append(c.Runs, answered("Answer in French.", "D'accord."))
	c.say("Read it all.")

	r := c.lastRequest()
	if len(r.Messages) != 3+2*11 || r.Messages[0].Content != "Answer in French." || size(r) > 12_000 {
		t.Fatalf("%d messages of %d bytes", len(r.Messages), size(r))
	}
	if oldest := r.Messages[4].Content; !strings.Contains(oldest, "was cut") || r.Last().Content != page {
		t.Errorf("oldest result = %q, newest has %d bytes", oldest, len(r.Last().Content))
	}
}

func TestLargeResultsShareTheRoom(t *testing.T) {
	huge := strings.Repeat("大", 300_000)
	c := newChat(t, agent.Config{ContextTokens: 3000, Tools: tool.List{returning("huge", huge), returning("small", "42")}}, mock.NewServer(
		mock.Reply{mock.ToolCall("a", "huge"), mock.ToolCall("b", "small"), mock.ToolCall("c", "huge"), mock.ToolCall("d", "huge")}, done))
	if stored := c.say("go").ToolCalls[0].Output; stored != huge {
		t.Errorf("the user was shown %d bytes", len(stored))
	}
	r := c.lastRequest()
	if results := r.Messages[2:]; size(r) > 9000 || len(results[0].Content) < 2500 || results[1].Content != "42" || results[3].Content != results[0].Content {
		t.Errorf("%d bytes, of which the first result has %d", size(r), len(results[0].Content))
	}
}

func TestOverflowIsRetriedWithLessHistory(t *testing.T) {
	c := newChat(t, agent.Config{}, mock.NewServerFunc(func(r mock.Request) mock.Reply {
		if size(r) > 5000 {
			return mock.Reply{mock.Fail(http.StatusBadRequest, "This model's maximum context length is 2048 tokens.")}
		}
		return done
	}))
	for i := range 100 {
		c.Runs = append(c.Runs, answered(fmt.Sprint(i), strings.Repeat("a", 900)))
	}
	c.say("now")
	if messages := c.lastRequest().Messages; len(messages) < 5 || messages[len(messages)-3].Content != "99" {
		t.Errorf("%d messages were left", len(messages))
	}

	before := len(c.server.Requests())
	failure := c.Ask(t.Context(), protocol.Prompt{Text: strings.Repeat("long ", 2000)}).Answer.Outcome.Error
	if asked := len(c.server.Requests()) - before; failure == nil || failure.Code != protocol.CodeModelParameters || asked > 10 {
		t.Errorf("a prompt that can never fit: %v after %d requests", failure, asked)
	}
	c.say("and now")
}

func TestEveryRequestIsValidAndFits(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		text := func(limit int) string {
			return strings.Repeat([]string{"a", "中", "🙂"}[random.IntN(3)], random.IntN(limit))
		}
		tools := tool.List{returning("t0", text(10)), returning("t1", text(500)), returning("t2", text(20_000))}
		script := make([]mock.Reply, 80)
		for i := range script {
			script[i] = mock.Reply{mock.Thinking(text(50)), mock.Text(text(200))}
			for range random.IntN(4) {
				id, arguments := fmt.Sprint("call_", random.IntN(3)), []string{"", "{}", `{"a":`}[random.IntN(3)]
				script[i] = append(script[i], mock.ToolCall(id, fmt.Sprint("t", random.IntN(4)), arguments))
			}
			if random.IntN(8) == 0 {
				script[i] = append(script[i], mock.Text("."), mock.Cut())
			}
		}
		budget := 1500 + random.IntN(4000)
		c := newChat(t, agent.Config{ContextTokens: budget, MaxTurns: 8, Tools: tools}, mock.NewServer(script[0], append(script[1:], done)...))

		for len(c.server.Requests()) < len(script) {
			failure := c.Ask(t.Context(), protocol.Prompt{Text: "?" + text(200)}).Answer.Outcome.Error
			if failure != nil && failure.Code != protocol.CodeModelUnreachable {
				t.Fatalf("seed %d: %v", seed, failure)
			}
		}
		for _, r := range c.server.Requests() {
			if size(r) > 3*budget || strings.Contains(string(r.Body), `\ufffd`) {
				t.Fatalf("seed %d: %d bytes for %d tokens, or a split character", seed, size(r), budget)
			}
		}
	}
}
