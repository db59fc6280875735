package larkpal_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// contains checks that got has each field of the JSON object want.
func contains(t testing.TB, what string, got any, want string) {
	t.Helper()
	var fields object
	must(t, json.Unmarshal([]byte(want), &fields))
	for name, value := range fields {
		if have, ok := got.(object)[name]; !ok || !reflect.DeepEqual(have, value) {
			t.Errorf("%s: %s = %v, want %v", what, name, have, value)
		}
	}
}

type wanted struct{ kind, data string }

func wantEvents(t testing.TB, feed *chattest.Feed, want ...wanted) (events []chattest.Event) {
	t.Helper()
	for _, w := range want {
		read := feed.Through(w.kind)
		equal(t, "the next event", types(read), w.kind)
		events = append(events, read[len(read)-1])
		contains(t, w.kind, read[len(read)-1].Data, w.data)
	}
	return events
}

// withTool thinks, writes, calls a tool that runs until released, and writes again.
func withTool(release <-chan struct{}) script {
	return func(ctx context.Context, _ run.Request, out run.Output) (run.Result, error) {
		out.Thinking("想一想")
		out.Text("查🔎")
		out.ToolStart("tc_1", "web_search")
		out.ToolArguments("tc_1", `{"query":"价格"}`)
		out.TurnEnd("tool_use")
		out.ToolRun("tc_1")
		select {
		case <-release:
		case <-ctx.Done():
			return run.Result{}, ctx.Err()
		}
		out.ToolEnd("tc_1", "3 results", false)
		out.Text("好了\n\ndata: x")
		out.TurnEnd("end_turn")
		return run.Result{Usage: protocol.Usage{PromptTokens: 520, CompletionTokens: 180}}, nil
	}
}

func TestOneAnswerInBothDialects(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	alice := start(t, withTool(release)).User("alice")
	socket, feed := alice.Dial(""), alice.Events("")
	stream := alice.Ask("", "你好", "X-Request-Id", "req_7")
	for name, value := range map[string]string{"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "X-Accel-Buffering": "no", "X-Request-Id": "req_7"} {
		equal(t, name, stream.Header.Get(name), value)
	}

	wantEvents(t, stream,
		wanted{"thinking-delta", `{"text": "想一想"}`},
		wanted{"text-delta", `{"text": "查🔎"}`},
		wanted{"turn-end", `{"stopReason": "tool_use"}`},
		wanted{"tool-use-start", `{"toolUseId": "tc_1", "toolName": "web_search", "input": {"query": "价格"}}`},
		wanted{"tool-progress", `{"toolUseId": "tc_1", "toolName": "web_search"}`})
	late := alice.Dial("conversation_id=" + stream.Session())
	snapshot := wantEvents(t, late, wanted{"chat.snapshot", `{"status": "running", "content": "查🔎", "thinking": "想一想", "approvals": []}`})[0]
	contains(t, "the snapshot's call", snapshot.Data["tool_calls"].([]any)[0], `{"status": "progress", "arguments": {"query": "价格"}, "content_offset": 2}`)
	contains(t, "the snapshot's prompt", snapshot.Data["prompt"], `{"content": "你好", "role": "user"}`)
	close(release)

	contains(t, "tool-result", stream.Until("tool-result").Data, `{"toolUseId": "tc_1", "output": "3 results", "isError": false}`)
	done := wantEvents(t, stream,
		wanted{"text-delta", `{"text": "好了\n\ndata: x"}`},
		wanted{"turn-end", `{"stopReason": "end_turn"}`},
		wanted{"done", `{"status": "completed", "finishReason": "stop", "usage": {"promptTokens": 520, "completionTokens": 180, "totalTokens": 700}}`})[2]
	equal(t, "done's sessionId", done.Conversation, stream.Session())
	equal(t, "durationMs covers the tool", done.Data["durationMs"].(float64) >= 1000, true)
	equal(t, "what follows done", stream.Drain(), io.EOF)

	frames := wantEvents(t, socket,
		wanted{"conversation.created", `{"title": "你好"}`},
		wanted{"chat.message", `{"role": "user", "content": "你好", "channel": "web"}`},
		wanted{"chat.start", fmt.Sprintf(`{"model": "script", "conversation_id": %q, "message_id": %q}`, stream.Session(), done.Text("messageId"))},
		wanted{"chat.thinking", `{"delta": "想一想"}`},
		wanted{"chat.delta", `{"delta": "查🔎", "index": 0}`},
		wanted{"chat.tool_call", `{"status": "start", "tool_call_id": "tc_1", "tool_name": "web_search", "arguments": ""}`},
		wanted{"chat.tool_call", `{"status": "delta", "arguments_delta": "{\"query\":\"价格\"}"}`},
		wanted{"chat.tool_call", `{"status": "progress", "elapsed_seconds": 0, "arguments": {"query": "价格"}}`})
	rest := socket.Through("chat.delta")
	contains(t, "the call's end", rest[len(rest)-2].Data, `{"status": "end", "arguments": {"query": "价格"}, "result": {"status": "success", "output": "3 results"}}`)
	frames = append(frames, wantEvents(t, socket,
		wanted{"chat.end", `{"finish_reason": "stop", "usage": {"prompt_tokens": 520, "completion_tokens": 180, "total_tokens": 700}}`})...)
	for _, f := range frames[1:] {
		equal(t, f.Type+"'s ids", f.Conversation+f.Run+f.RequestID, stream.Session()+stream.Run()+"req_7")
	}

	wantEvents(t, feed, wanted{"session-created", `{"title": "你好"}`}, wanted{"prompt", `{"content": "你好"}`}, wanted{"start", `{"model": "script"}`})
	feed.Until("done")
	late.Until("chat.end")
	for _, f := range []*chattest.Feed{stream, socket, feed, late} {
		must(t, f.View.Differs(alice.Answers(stream.Session())...))
	}
}

func TestFailedRunKeepsItsText(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		fail func(run.Output) error
		want string
	}{
		"public error": {func(run.Output) error {
			return fmt.Errorf("wrapped: %w", &protocol.Error{Code: 60005, Message: "slow down", RetryAfter: 30})
		}, `{"code": 60005, "message": "slow down"}`},
		"private error": {func(run.Output) error { return errors.New("password hunter2") }, `{"code": 10007, "message": "internal error"}`},
		"panic":         {func(run.Output) error { panic("boom") }, `{"code": 10007, "message": "internal error"}`},
		"endless answer": {func(out run.Output) error {
			out.Text(strings.Repeat("x", run.MaxAnswer))
			return nil
		}, `{"code": 60006}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			alice := start(t, func(_ context.Context, _ run.Request, out run.Output) (run.Result, error) {
				out.Text("half")
				out.ToolStart("tc_1", "lookup")
				return run.Result{}, tc.fail(out)
			}).User("alice")
			socket, stream := alice.Dial(""), alice.Ask("", "go")
			stream.Until("tool-use-start")
			wantEvents(t, stream, wanted{"tool-result", `{"isError": true}`}, wanted{"error", tc.want}, wanted{"done", `{"status": "error"}`})
			contains(t, "chat.error", socket.Until("chat.error").Data, tc.want)
			wantEvents(t, socket, wanted{"chat.end", `{"finish_reason": "error"}`})

			answer := alice.Answers(stream.Session())[0]
			equal(t, "the stored text", answer.Content, "half")
			contains(t, "the stored error", answer.Error, tc.want)
			must(t, socket.View.Differs(answer))
		})
	}
}

func TestOddBytesStayText(t *testing.T) {
	t.Parallel()
	alice := start(t, func(_ context.Context, req run.Request, out run.Output) (run.Result, error) {
		for _, b := range []byte(req.Prompt.Text + "\xff|\xe4\xbd") {
			out.Text(string([]byte{b}))
		}
		out.ToolStart("tc_1", "dump")
		out.ToolArguments("tc_1", `{"cut": `)
		out.ToolEnd("tc_1", "\x00\xff"+strings.Repeat("长", run.MaxToolOutput), false)
		return run.Result{}, nil
	}, "LARKPAL_FLUSH_INTERVAL", "0").User("alice")
	const prompt = "你好\x00👩‍👩‍👧</script>\r\n"
	stream := alice.Ask("", prompt)
	stream.Until("done")

	history := alice.History(stream.Session())
	equal(t, "the prompt", history[0].Content, prompt)
	equal(t, "the answer", history[1].Content, prompt+"\uFFFD|\uFFFD")
	must(t, stream.View.Differs(history[1]))
	call := history[1].ToolCalls[0]
	output := call["output"].(string)
	equal(t, "arguments that are not JSON", call["input"], any(`{"cut": `))
	equal(t, "the result is cut, with a note", len(output) <= run.MaxToolOutput && strings.HasPrefix(output, "\x00\uFFFD长") && strings.Contains(output, "长\n[cut"), true)
}

func TestDeltasAreMergedAfterTheFirst(t *testing.T) {
	t.Parallel()
	burst := func(_ context.Context, _ run.Request, out run.Output) (run.Result, error) {
		for range 50 {
			out.Text("字")
		}
		return run.Result{}, nil
	}
	for interval, within := range map[string][2]int{"0": {50, 50}, "1s": {2, 3}} {
		socket := start(t, burst, "LARKPAL_FLUSH_INTERVAL", interval).User("alice").Dial("")
		socket.Send("chat.send", "", object{"message": "go"})
		equal(t, "the first delta", socket.Until("chat.delta").Text("delta"), "字")
		equal(t, "the text", socket.View.Content(socket.Until("chat.end").Run), strings.Repeat("字", 50))
		if n := socket.View.Count("chat.delta"); n < within[0] || n > within[1] {
			t.Errorf("interval %s gave %d deltas, want %v", interval, n, within)
		}
	}
}

func TestSessionsAndHistory(t *testing.T) {
	t.Parallel()
	alice := start(t, echo).User("alice")
	created := alice.Do("POST", "/api/chat/sessions", object{"title": "知识库诊断"}, "Idempotency-Key", "k").Want(http.StatusCreated)
	contains(t, "a new session", created.JSON, `{"title": "知识库诊断", "activeRunId": null}`)
	_, err := time.Parse(time.RFC3339, created.Text("createdAt"))
	must(t, err)
	titled, untitled := created.Text("id"), alice.NewSession()
	equal(t, "a repeated create", alice.Do("POST", "/api/chat/sessions", nil, "Idempotency-Key", "k").Text("id"), titled)

	for i := range 3 {
		stream, err := alice.TryStream(object{"session_id": titled, "prompt": fmt.Sprint(i), "channel": "mobile"})
		must(t, err)
		equal(t, "how the stream ends", stream.Drain(), io.EOF)
		stream.Close()
	}
	running := alice.Ask(untitled, "  please\nhang "+strings.Repeat("长", 100))
	first := alice.Do("GET", "/api/chat/sessions?limit=1", nil)
	contains(t, "the last used", first.JSON["sessions"].([]any)[0], fmt.Sprintf(`{"title": "please hang %s…", "activeRunId": %q}`, strings.Repeat("长", 28), running.Run()))
	second := alice.Do("GET", "/api/chat/sessions?limit=1&cursor="+first.Text("nextCursor"), nil)
	contains(t, "the next", second.JSON["sessions"].([]any)[0], `{"title": "知识库诊断", "activeRunId": null}`)
	contains(t, "the last page", second.JSON, `{"nextCursor": null}`)

	for limit, want := range map[int]string{1: "[re: 2][2][re: 1][1][re: 0][0]", 3: "[re: 1,2,re: 2][0,re: 0,1]", 4: "[1,re: 1,2,re: 2][0,re: 0]", 999: "[0,re: 0,1,re: 1,2,re: 2]"} {
		pages := ""
		for cursor, more := "", true; more; more = cursor != "" {
			page := alice.Do("GET", fmt.Sprintf("/api/chat/history?session_id=%s&limit=%d&cursor=%s", titled, limit, cursor), nil).Want(http.StatusOK)
			var texts []string
			for _, m := range page.JSON["messages"].([]any) {
				contains(t, "a message", m, `{"channel": "mobile", "status": "completed"}`)
				texts = append(texts, m.(object)["content"].(string))
			}
			pages, cursor = pages+"["+strings.Join(texts, ",")+"]", page.Text("nextCursor")
		}
		equal(t, fmt.Sprint("pages of ", limit), pages, want)
	}

	queued, socket := alice.Ask(untitled, "next"), alice.Dial("")
	alice.Do("DELETE", "/api/chat/sessions/"+untitled, nil).Want(http.StatusNoContent)
	for _, stream := range []*chattest.Feed{running, queued} {
		equal(t, "a deleted session's run", stream.Until("done").Text("status"), "cancelled")
	}
	socket.Until("conversation.deleted")
	equal(t, "ends before the deletion", socket.View.Count("chat.end"), 2)
	alice.Do("GET", "/api/chat/history?session_id="+untitled, nil).WantError(http.StatusNotFound, 10003)
}

func TestHistoryPageEndsEarlyWhenMessagesAreHuge(t *testing.T) {
	t.Parallel()
	alice := start(t, flood(0)).User("alice")
	session := alice.NewSession()
	for range 10 {
		alice.Ask(session, strings.Repeat("<", 1<<20)).Until("done")
	}
	page := alice.Do("GET", "/api/chat/history?session_id="+session, nil)
	equal(t, "messages in the first page", len(page.JSON["messages"].([]any)), 16)
	equal(t, "its MiB", len(page.Body)>>20, 8)
	equal(t, "messages in all pages", len(alice.History(session)), 20)
}
