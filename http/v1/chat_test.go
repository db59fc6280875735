package v1_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const agentsCalculator = `{"name":"calculator","type":"builtin"}`

// agentsOnLoopback lets any tenant reach the tests' model servers.
var agentsOnLoopback = []string{"LARKPAL_TENANT_NETWORKS", "127.0.0.1/32"}

// agentsPublish publishes an agent on a model of its own, and returns its id. model and fields are added to their JSON.
func agentsPublish(admin chattest.Client, baseURL, model, fields string) string {
	admin.T.Helper()
	_, id := modelsAdd(admin, "openai", chattest.Object{"base_url": baseURL}, `{"model_id":"gpt-4o"`+model+`}`)
	agent := admin.Do("POST", agentsPath, `{"name":"on `+id+`","system_prompt":"Help.","model_id":"`+id+`"`+fields+`}`).Want(201).ID()
	admin.Do("POST", agentsPath+"/"+agent+"/actions/publish", nil).Want(200)
	return agent
}

func agentsChat(id string) string { return agentsPath + "/" + id + "/chat" }

// agentsEvents reads a stream to its end, and returns it without heartbeats.
func agentsEvents(f *chattest.Feed) []chattest.Event {
	return slices.DeleteFunc(f.Through("message_end"), func(e chattest.Event) bool { return e.Type == ":" })
}

// agentsText returns the answer that a client holds after some events.
func agentsText(text string, events []chattest.Event) string {
	for _, e := range events {
		if text += e.Text("delta"); e.Type == "snapshot" {
			text = e.Text("content")
		}
	}
	return text
}

// agentsCalculating calls the calculator, and then reports its result.
func agentsCalculating(r openaitest.Request) openaitest.Reply {
	if r.Last().Role == "tool" {
		return openaitest.Reply{openaitest.Text(`It is "42".`), openaitest.Usage(20, 80)}
	}
	return openaitest.Reply{openaitest.Thinking("Hm."), openaitest.Text("你好"), openaitest.ToolCall("", "calculator", `{"expression":"6*7"}`), openaitest.Usage(500, 100)}
}

func TestChatStreamsTheSpecifiedEvents(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, nil, agentsOnLoopback...)
	admin, user := node.Admin(servertest.Tenant), node.User("ann")
	tool := admin.Do("POST", "/api/v1/tools", agentsCalculator).Want(201).ID()
	chat := agentsChat(agentsPublish(admin, modelsScripted(t, agentsCalculating).URL, "", `,"tool_ids":["`+tool+`"]`))

	for _, feed := range []*chattest.Feed{
		user.Stream(chat+"?stream=true", `{"message":"6×7?","stream":false}`),
		user.Stream(chat, `{"message":"6×7?","stream":true}`),
		user.Stream(chat, `{"message":"6×7?"}`, "Accept", "text/event-stream"),
	} {
		want := []struct {
			name, data string
			fields     int
		}{
			{"message_start", `{"model":"gpt-4o","conversation_id":"` + feed.Session() + `"}`, 4},
			{"content_delta", `{"delta":"你好","index":0}`, 2},
			{"tool_call_start", `{"tool_name":"calculator","arguments":""}`, 3},
			{"tool_call_delta", `{"arguments_delta":"{\"expression\":\"6*7\"}"}`, 2},
			{"tool_call_end", `{"tool_name":"calculator","arguments":{"expression":"6*7"},"result":{"status":"success"}}`, 5},
			{"content_delta", `{"delta":"It is \"42\".","index":0}`, 2},
			{"message_end", `{"finish_reason":"stop","usage":{"prompt_tokens":520,"completion_tokens":180,"total_tokens":700}}`, 3},
		}
		events := agentsEvents(feed)
		if len(events) != len(want) || feed.Header.Get("X-Request-Id") == "" {
			t.Fatalf("got %v with %v", events, feed.Header)
		}
		for i, e := range events {
			if chattest.WantJSON(t, e.Data, want[i].data); e.Type != want[i].name || e.Cursor == "" || len(e.Data) != want[i].fields {
				t.Errorf("event %d is %v, want %v", i, e, want[i])
			}
		}
	}
	user.Do("POST", chat, `{"message":"6×7?"}`).WantData(`{"tool_calls":[{"tool_name":"calculator","result":{"status":"success"}}],"thinking":"Hm."}`)
	user.Do("POST", chat+"?stream=yes", `{"message":"hi"}`).WantError(400, 10000)
	user.Do("POST", chat+"?stream=true", `{"message":" "}`).WantError(400, 10000)
	user.Do("POST", chat, `{"message":"hi","conversation_id":"conv_xyz789"}`).WantError(404, 10003)
}

func TestChatIsAnOrdinaryRun(t *testing.T) {
	servertest.OnOneNodeAndAcross(t, nil, func(t *testing.T, a, b *servertest.Node) {
		release := make(chan struct{})
		server := modelsScripted(t, func(r openaitest.Request) openaitest.Reply {
			switch r.Last().Content {
			case "slowly":
				return openaitest.Reply{openaitest.Text("one "), openaitest.Wait(release), openaitest.Text("two")}
			case "for ever":
				return openaitest.Reply{openaitest.Text("and "), openaitest.Hang()}
			}
			return modelsHello(r)
		})
		agent := agentsPublish(a.Admin(servertest.Tenant), server.URL, "", "")
		here, chat := a.User("ann"), agentsChat(agent)
		there := here.At(b.URL)
		socket := there.Dial("")

		answer := here.Do("POST", chat, `{"message":"你好，我想咨询一下产品价格","stream":false}`).Want(200).
			WantData(`{"role":"assistant","content":"Hello!","tool_calls":[],"usage":{"prompt_tokens":520,"completion_tokens":45,"total_tokens":565}}`)
		described := here.Do("GET", "/api/v1/openapi.json", nil).JSON
		for field := range answer.Data("").(chattest.Object) {
			if chattest.Dig(described, "components.schemas.ChatAnswer.properties."+field) == nil {
				t.Errorf("the OpenAPI document lacks the answer's %s", field)
			}
		}
		conversation := answer.Data("conversation_id").(string)
		if id := socket.Until("chat.end").Text("message_id"); id != answer.Data("message_id") || here.Answers(conversation)[0].ID != id {
			t.Errorf("the socket's %s is not in %v", id, answer)
		}
		say := func(message, more string) string {
			return fmt.Sprintf(`{"conversation_id":%q,"message":%q%s}`, conversation, message, more)
		}

		// A client that leaves cancels nothing, and resumes on any node.
		first := here.Stream(chat+"?stream=true", say("slowly", ""), "Idempotency-Key", "k")
		seen := first.Until("content_delta")
		first.Close()
		there.Do("POST", chat, say("hi", `,"on_busy":"reject"`)).WantError(409, 10005)
		resumed := there.Stream(chat+"?stream=true", say("slowly", ""), "Idempotency-Key", "k", "Last-Event-ID", seen.Cursor)
		close(release)
		rest := agentsEvents(resumed)
		if text := agentsText(seen.Text("delta"), rest); text != "one two" {
			t.Errorf("resumed to %q", text)
		}
		if text := agentsText("", agentsEvents(here.Stream(chat+"?stream=true", say("slowly", ""), "Idempotency-Key", "k"))); text != "one two" {
			t.Errorf("repeated as %q", text)
		}
		there.Do("POST", chat, say("slowly", ""), "Idempotency-Key", "k").WantData(`{"content":"one two"}`)
		for _, c := range []chattest.Client{here, there} { // with nothing left to send, a stream still ends
			if err := c.Stream(chat+"?stream=true", say("slowly", ""), "Idempotency-Key", "k", "Last-Event-ID", rest[len(rest)-1].Cursor).Drain(); !errors.Is(err, io.EOF) {
				t.Errorf("resuming after the end: %v", err)
			}
		}

		waiting := make(chan *chattest.Response, 1)
		go func() {
			r, _ := here.Try("POST", chat, say("for ever", ""))
			waiting <- r
		}()
		chattest.Eventually(t, "the answer has begun", func() bool { return socket.Until("chat.delta").Text("delta") == "and " })
		there.Cancel(conversation, "").Want(200)
		(<-waiting).Want(200).WantData(`{"content":"and ","finish_reason":"cancelled"}`)
		socket.Until("chat.end")

		// The other ways in reach the agent too, and a conversation remembers it.
		socket.Send("chat.send", "r", chattest.Object{"agent_id": agent, "message": "hi", "stream": false})
		chattest.WantJSON(t, socket.Until("chat.start").Data, `{"model":"gpt-4o"}`)
		socket.Until("chat.end")
		for _, feed := range []*chattest.Feed{here.Stream("/api/chat/stream", `{"prompt":"hi","agentId":"`+agent+`"}`), here.Ask(conversation, "hi")} {
			if got := here.Answers(feed.Session()); got[len(got)-1].Content != "Hello!" {
				t.Errorf("the gateway got %v", got)
			}
		}
		if got := len(server.Requests()); got != 6 {
			t.Errorf("the model was asked %d times, want 6", got)
		}
	}, agentsOnLoopback...)
}

func TestChatFailsWithTheRunsError(t *testing.T) {
	t.Parallel()
	admin := servertest.Start(t, nil).Admin("default")
	chat := agentsChat(agentsPublish(admin, modelsScripted(t, func(openaitest.Request) openaitest.Reply {
		return openaitest.Reply{openaitest.Header("Retry-After", "60"), openaitest.Fail(429, "slow down")}
	}).URL, "", ""))
	if r := admin.Do("POST", chat, `{"message":"hi"}`).WantError(429, 60005); r.Header.Get("Retry-After") != "60" || r.Header.Get("X-Session-Id") == "" {
		t.Errorf("the headers are %v", r.Header)
	}
	feed := admin.Stream(chat, `{"message":"hi","stream":true}`)
	chattest.WantJSON(t, feed.Until("error").Data, `{"code":60005,"retry_after":60}`)
	chattest.WantJSON(t, feed.Until("message_end").Data, `{"finish_reason":"error"}`)
}

func TestChatStreamsItsErrorInTheCallersLanguage(t *testing.T) {
	t.Parallel()
	user := servertest.Start(t, func(context.Context, run.Request, run.Output) (run.Result, error) {
		return run.Result{}, protocol.Errorf(protocol.CodeInvalid, "%s must not be blank", "x")
	}).User("ann")
	// All read one run, whose events are shared.
	for _, c := range []struct{ language, start string }{{"zh-CN", `.*\p{Han}`}, {"en", "x must not be blank$"}, {"zh", `.*\p{Han}`}} {
		failure := user.Stream(agentsChat(run.DefaultAgent), `{"message":"hi","stream":true}`, "Accept-Language", c.language, "Idempotency-Key", "once").Until("error")
		if message := failure.Text("message"); !regexp.MustCompile("^" + c.start).MatchString(message) {
			t.Errorf("in %s, the error is %q", c.language, message)
		}
	}
}

func TestChatWaitsForApproval(t *testing.T) {
	t.Parallel()
	admin := servertest.Start(t, nil).Admin("default")
	tool := admin.Do("POST", "/api/v1/tools", `{"name":"calculator","type":"builtin","config":{"requires_approval":true}}`).Want(201).ID()
	chat := agentsChat(agentsPublish(admin, modelsScripted(t, agentsCalculating).URL, "", `,"tool_ids":["`+tool+`"]`))
	admin.Token = admin.Do("POST", "/api/v1/api-keys", `{"name":"app","role":"user"}`).Want(201).Data("key").(string)
	for allow, status := range map[bool]string{true: "success", false: "error"} {
		feed := admin.Stream(chat, `{"message":"6×7?","stream":true}`)
		admin.Do("POST", "/api/chat/approvals/"+feed.Until("approval").Text("approval_id"), chattest.Object{"allow": allow}).Want(200)
		chattest.WantJSON(t, feed.Until("tool_call_end").Data, `{"result":{"status":"`+status+`"}}`)
	}
}

func TestWhatTheModelIsTold(t *testing.T) {
	t.Parallel()
	admin, server := servertest.Start(t, nil).Admin("default"), modelsScripted(t, modelsHello)
	// converse sends messages in one conversation, and returns the model's last request.
	converse := func(model, fields string, messages ...string) (sent openaitest.Request, body chattest.Object) {
		t.Helper()
		chat, conversation := agentsChat(agentsPublish(admin, server.URL, model, fields)), admin.NewSession()
		for _, message := range messages {
			admin.Do("POST", chat, chattest.Object{"conversation_id": conversation, "message": message}).Want(200)
		}
		sent = server.Requests()[len(server.Requests())-1]
		_ = json.Unmarshal(sent.Body, &body)
		return sent, body
	}

	_, body := converse("", `,"system_prompt":"{{ a }} {{数量}} \\{{a}} {\"x\":{\"y\":1}}","variables":{"a":"{{b}}","b":"no","数量":12345678901234567890},
		"config":{"temperature":0,"top_p":0.5,"max_tokens":7}`, "{{b}}")
	chattest.WantJSON(t, body, `{"temperature":0,"top_p":0.5,"max_tokens":7,
		"messages":[{"role":"system","content":"{{b}} 12345678901234567890 {{a}} {\"x\":{\"y\":1}}"},{"content":"{{b}}"}]}`)
	if sent, _ := converse("", "", "1", "2", "3"); sent.Temperature != nil || sent.MaxTokens != 0 || len(sent.Messages) != 6 {
		t.Errorf("by default it gets %s", sent.Body)
	}
	_, body = converse("", `,"config":{"memory":{"type":"sliding_window","max_messages":3}}`, "1", "2", "3")
	chattest.WantJSON(t, body["messages"], `[{"role":"system"},{"content":"2"},{"content":"Hello!"},{"content":"3"}]`)
	_, body = converse("", `,"config":{"memory":{"type":"none"}}`, "1", "2")
	chattest.WantJSON(t, body["messages"], `[{"role":"system"},{"content":"2"}]`)

	long := strings.Repeat("word ", 200)
	sent, _ := converse(`,"context_window":2000,"max_output_tokens":800`, "", slices.Repeat([]string{long}, 8)...)
	if sent.MaxTokens != 800 || len(sent.Body) > 1200*3+500 || len(sent.Messages) < 4 {
		t.Errorf("a small model got %d bytes in %d messages, and max_tokens %d", len(sent.Body), len(sent.Messages), sent.MaxTokens)
	}
	if server.Connections() != 1 {
		t.Errorf("all of that took %d connections", server.Connections())
	}
}

func TestChatKeepsToWhatTheModelSupports(t *testing.T) {
	t.Parallel()
	admin, server := servertest.Start(t, nil).Admin("default"), modelsScripted(t, modelsHello)
	picture := `{"message":"What is this?","attachments":[{"name":"a.png","content_base64":"` + base64.StdEncoding.EncodeToString([]byte("\x89PNG\r\n\x1a\n")) + `"}]}`
	admin.Do("POST", agentsChat(agentsPublish(admin, server.URL, "", "")), picture).WantError(400, 60007)
	admin.Do("POST", agentsChat(agentsPublish(admin, server.URL, `,"config":{"supports_vision":true,"supports_tool_call":false}`, "")), picture).Want(200)
	if sent := server.Requests(); len(sent) != 1 || len(sent[0].Last().Images) != 1 || len(sent[0].Tools) > 0 {
		t.Errorf("the model got %v", sent)
	}

	var refused atomic.Int32
	whole := modelsScripted(t, func(r openaitest.Request) openaitest.Reply {
		message := `{"content":"42"}`
		switch {
		case r.Stream || r.MaxTokens > 0:
			refused.Add(1)
			return openaitest.Reply{openaitest.Fail(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")}
		case r.Last().Role == "user":
			call := `{"type":"function","function":{"name":"calculator","arguments":"{\"expression\":\"6*7\"}"}}`
			message = `{"content":null,"tool_calls":[` + call + `,` + call + `]}`
		}
		return openaitest.Reply{openaitest.Respond(200, `{"choices":[{"message":`+message+`}],"usage":{"prompt_tokens":1,"completion_tokens":2}}`)}
	})
	tool := admin.Do("POST", "/api/v1/tools", agentsCalculator).Want(201).ID()
	chat := agentsChat(agentsPublish(admin, whole.URL, `,"max_output_tokens":99,"config":{"supports_stream":false}`, `,"tool_ids":["`+tool+`"]`))
	for range 2 {
		admin.Do("POST", chat, `{"message":"6×7?"}`).
			WantData(`{"content":"42","usage":{"total_tokens":6},"tool_calls":[{"result":{"status":"success"}},{"result":{"status":"success"}}]}`)
	}
	if last := whole.Requests()[len(whole.Requests())-1]; refused.Load() != 1 || !strings.Contains(string(last.Body), `"max_completion_tokens":99`) {
		t.Errorf("after %d refusals it sent %s", refused.Load(), last.Body)
	}
}

// agentsLateListener has the server's write timeout pass before each request is handled.
type agentsLateListener struct{ net.Listener }

func (l agentsLateListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return &agentsLateConn{Conn: conn}, err
}

type agentsLateConn struct {
	net.Conn
	timed atomic.Bool
}

func (c *agentsLateConn) SetWriteDeadline(at time.Time) error {
	if !c.timed.Swap(true) {
		at = time.Unix(1, 0)
	}
	return c.Conn.SetWriteDeadline(at)
}

func TestChatOutlastsTheWriteTimeout(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, nil)
	admin := node.Admin("default")
	chat := agentsChat(agentsPublish(admin, modelsScripted(t, modelsHello).URL, "", ""))
	node.Stop()

	late := admin.At(servertest.ServeThrough(t, node.Config, func(l net.Listener) net.Listener { return agentsLateListener{l} }).URL)
	if r, err := late.Try("GET", agentsPath, nil); err == nil {
		t.Fatalf("an ordinary request got %v", r)
	}
	late.Do("POST", chat, `{"message":"hi"}`).WantData(`{"content":"Hello!"}`)
}
