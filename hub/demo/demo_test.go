package demo_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/larkpal/larkpal/hub/agent/agenttest"
	"github.com/larkpal/larkpal/hub/demo"
	"github.com/larkpal/larkpal/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestScript(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var kinds []protocol.Kind
		c := agenttest.Conversation{Runtime: demo.Runtime{}, Observe: func(e *protocol.Event) { kinds = append(kinds, e.Kind) }}
		began := time.Now()
		answer := c.Ask(t.Context(), protocol.Prompt{Text: "hello"}).Answer

		if took := time.Since(began).Round(100 * time.Millisecond); took != 7*time.Second {
			t.Errorf("took %v on the fake clock", took)
		}
		want := []protocol.Kind{"thinking", "text", "tool_start", "tool_delta", "turn_end", "tool_run", "tool_end", "text", "turn_end", "end"}
		if got := slices.Compact(kinds); !slices.Equal(got, want) {
			t.Errorf("events = %v", got)
		}
		if call := answer.ToolCalls[0]; call.Arguments != `{"seconds": 3}` || call.Output != `{"waited_ms": 3000}` || call.Failed {
			t.Errorf("call = %+v", call)
		}
	})
}

func TestAnswer(t *testing.T) {
	for name, test := range map[string]struct{ prompt, want string }{
		"English":         {"hello", "no model is connected"},
		"Chinese":         {"用 Go 写 hello", "尚未连接模型"},
		"Japanese":        {"今日は", "no model is connected"},
		"markup":          {"<b>%d</b>", "\n```text\n<b>%d</b>\n```\n"},
		"a fence":         {"````\n# big", "\n`````text\n````\n# big\n`````\n"},
		"a long question": {strings.Repeat("长", 100_000), "text\n" + strings.Repeat("长", 200) + "…\n```"},
	} {
		t.Run(name, func(t *testing.T) {
			c := agenttest.Conversation{Runtime: demo.Runtime{Speed: 1000}}
			content := c.Ask(t.Context(), protocol.Prompt{Text: test.prompt}).Answer.Content
			if !strings.Contains(content, test.want) || !strings.Contains(content, "LARKPAL_AGENT_LLM_BASE_URL") {
				t.Errorf("answer = %q", content)
			}
		})
	}
}

func TestCancelStopsItAtOnce(t *testing.T) {
	for after := 110 * time.Millisecond; after < 6900*time.Millisecond; after += 200 * time.Millisecond {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), after)
			defer cancel()
			c := agenttest.Conversation{Runtime: demo.Runtime{}}
			began := time.Now()
			if ended := c.Ask(ctx, protocol.Prompt{Text: "hello"}); ended.Status != protocol.StatusCancelled || time.Since(began) != after {
				t.Errorf("cancelled after %v: %s after %v", after, ended.Status, time.Since(began))
			}
		})
	}
}
