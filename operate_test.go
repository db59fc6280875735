package larkpal_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/http/chattest"
)

func TestPingAndSilence(t *testing.T) {
	t.Parallel()
	alice := start(t, echo, "LARKPAL_PING_INTERVAL", "2s").User("alice")
	lively, silent, events := alice.Dial(""), alice.Dial(""), alice.Events("")
	for range 3 {
		ping := lively.Until("ping")
		equal(t, "the ping's time is in ms", time.Since(time.UnixMilli(ping.Timestamp)).Abs() < time.Minute, true)
		lively.Send("", "", object{"type": "pong", "timestamp": ping.Timestamp})
		events.Until(":")
	}
	equal(t, "the silent socket's close code", websocket.CloseStatus(silent.Drain()), 4000)
}

// awaitPresence reads until the socket is told of exactly these channels.
func awaitPresence(socket *chattest.Feed, want string) {
	for fmt.Sprint(socket.Until("presence").Data) != want {
		continue
	}
}

func TestPresence(t *testing.T) {
	t.Parallel()
	n := start(t, echo)
	alice := n.User("alice")
	desk := alice.Dial("")
	n.User("bob").Dial("")
	awaitPresence(desk, "map[channels:map[web:1] connections:1]")
	phone := alice.Events("channel=mobile")
	awaitPresence(desk, "map[channels:map[mobile:1 web:1] connections:2]")
	awaitPresence(phone, "map[channels:map[mobile:1 web:1] connections:2]")
	phone.Close()
	awaitPresence(desk, "map[channels:map[web:1] connections:1]")
}

func TestShutdownLetsAnswersFinishAndKeepsTheQueue(t *testing.T) {
	t.Parallel()
	speaker := make(puppet)
	n := start(t, speaker.play, "LARKPAL_SHUTDOWN_GRACE", "1m")
	alice := n.User("alice")
	socket, stream := alice.Dial(""), alice.Ask("", "go")
	alice.Ask(stream.Session(), "queued")
	alice.Do("GET", "/readyz", nil).Want(http.StatusOK)

	go n.Stop()
	chattest.Eventually(t, "readiness fails", func() bool { return alice.Do("GET", "/readyz", nil).Status == http.StatusServiceUnavailable })
	alice.Do("GET", "/healthz", nil).Want(http.StatusOK)
	speaker.say(t, "finished")
	speaker.say(t, "")
	equal(t, "the answer's end", stream.Until("done").Text("status"), "completed")
	equal(t, "the close code", websocket.CloseStatus(socket.Drain()), 4000)
	equal(t, "ends before the close", socket.View.Count("chat.end"), 1)
	n.Stop()

	n.Config.Runtime = script(echo).Runtime()
	equal(t, "the queued prompt's answer", alice.At(serve(t, n.Config).URL).Answers(stream.Session())[1].Content, "re: queued")
}

func TestShutdownEndsAnswersPastTheGrace(t *testing.T) {
	t.Parallel()
	n := start(t, echo)
	alice := n.User("alice")
	stream := alice.Ask("", "hang")
	stream.Until("text-delta")
	n.Stop()
	wantEvents(t, stream, wanted{"error", `{"code": 10008}`}, wanted{"done", `{"status": "error"}`})
	must(t, stream.View.Differs(alice.At(serve(t, n.Config).URL).Answers(stream.Session())...))
}

func TestMetricsAndLogs(t *testing.T) {
	t.Parallel()
	n := start(t, flood(3))
	alice := n.User("alice")
	socket := n.Anonymous().Dial("token=" + alice.Token)
	alice.Ask("", "my private prompt", "X-Request-Id", "req_traced").Until("done")
	socket.Until("chat.end")
	for name, want := range map[string]float64{
		`larkpal_connections{transport="websocket"}`: 1,
		`larkpal_connections{transport="sse"}`:       0,
		`larkpal_runs_total{status="completed"}`:     1,
		`larkpal_runs_active`:                        0,
		`larkpal_time_to_first_token_seconds_count`:  1,
		`larkpal_flush_lag_seconds_count`:            1,
	} {
		chattest.Eventually(t, fmt.Sprint(name, " is ", want), func() bool { return n.Metric(name) == want })
	}
	n.Stop()
	log := n.Log.String()
	equal(t, "lines with the request's id", strings.Count(log, "request_id=req_traced"), 2)
	for _, private := range []string{alice.Token, secret, "private prompt", "字"} {
		equal(t, "the log has "+private, strings.Contains(log, private), false)
	}
}

func TestDemoIsTheDefault(t *testing.T) {
	t.Parallel()
	socket := start(t, nil).User("alice").Dial("")
	socket.Send("chat.send", "", object{"message": "hello"})
	equal(t, "the model", socket.Until("chat.start").Text("model"), "demo")
	socket.Until("chat.thinking")
	equal(t, "it says so", strings.Contains(socket.View.Content(socket.Until("chat.tool_call").Run), "no model is connected"), true)
}

func TestAgentWithModelAndTools(t *testing.T) {
	t.Parallel()
	started := make(chan struct{})
	tools := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	mcp.AddTool(tools, &mcp.Tool{Name: "price"}, func(ctx context.Context, _ *mcp.CallToolRequest, in struct{ Item string }) (*mcp.CallToolResult, any, error) {
		if in.Item == "gold" {
			close(started)
			select {
			case <-ctx.Done():
			case <-t.Context().Done():
			}
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: in.Item + " costs 3"}}}, nil, nil
	})
	toolServer := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil))
	t.Cleanup(toolServer.Close)
	model := openaitest.NewServer(
		openaitest.Reply{openaitest.ToolCall("call_1", "price", `{"Item":"gold"}`)},
		openaitest.Reply{openaitest.Thinking("look"), openaitest.ToolCall("call_2", "price", `{"Item":`, `"茶"}`)},
		openaitest.Reply{openaitest.Text("三", "元"), openaitest.Usage(20, 4)},
	)
	t.Cleanup(model.Close)
	home := t.TempDir()
	must(t, os.Mkdir(filepath.Join(home, ".claude"), 0o700))
	must(t, os.WriteFile(filepath.Join(home, ".claude", "CLAUDE.md"), []byte("Be brief."), 0o600))
	alice := start(t, nil, "HOME", home, "LARKPAL_AGENT_LLM_BASE_URL", model.URL, "LARKPAL_AGENT_LLM_MODEL", "m1",
		"LARKPAL_AGENT_LLM_API_KEY", "dummy", "LARKPAL_AGENT_MCP_SERVER_URL", toolServer.URL).User("alice")

	session := alice.Ask("", "gold?").Session()
	<-started
	alice.Cancel(session, "")
	stream := alice.Ask(session, "tea?")
	contains(t, "tool-result", stream.Until("tool-result").Data, `{"toolName": "price", "output": "茶 costs 3"}`)
	stream.Until("done")
	answers := alice.Answers(session)
	equal(t, "the answers", statuses(answers)+" "+answers[1].Content, "cancelled completed 三元")

	var roles []string
	last := model.Requests()[2]
	for _, m := range last.Messages {
		roles = append(roles, m.Role)
	}
	equal(t, "what the model was sent", strings.Join(roles, " "), "system user assistant tool assistant user assistant tool")
	equal(t, "the system prompt", last.Messages[0].Content, "Be brief.")
}
