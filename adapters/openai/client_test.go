package openai_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/larkpal/larkpal/adapters/openai"
	mock "github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	prompt = agent.Message{Role: protocol.RoleUser, Text: "hi"}
	hello  = agent.Request{Messages: []agent.Message{prompt}}
	ok     = mock.Reply{mock.Text("ok")}
	atOnce = mock.Header("Retry-After", "0")
)

// result is all that came of one Stream.
type result struct {
	text, thinking string
	calls          []string // "id name arguments"
	reply          agent.Reply
	err            error
}

func (r *result) Text(delta string)     { r.text += delta }
func (r *result) Thinking(delta string) { r.thinking += delta }

func (r *result) Call(id, name string) func(string) {
	i := len(r.calls)
	r.calls = append(r.calls, id+" "+name+" ")
	return func(delta string) { r.calls[i] += delta }
}

func (r *result) overflowed() bool { return errors.Is(r.err, agent.ErrContextOverflow) }

func (r *result) expectFailure(t *testing.T, code protocol.Code, says string) {
	t.Helper()
	if public := protocol.Public(r.err); public.Code != code || !strings.Contains(public.Message, says) {
		t.Errorf("got %d (%v), want %d saying %q", public.Code, r.err, code, says)
	}
}

func connect(t *testing.T, server *mock.Server, config openai.Config) *openai.Client {
	t.Helper()
	t.Cleanup(server.Close)
	config.BaseURL, config.Model = cmp.Or(config.BaseURL, server.URL), cmp.Or(config.Model, "m")
	client, err := openai.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func stream(ctx context.Context, client *openai.Client, req agent.Request) *result {
	r := new(result)
	r.reply, r.err = client.Stream(ctx, req, r)
	return r
}

func ask(t *testing.T, server *mock.Server) *result {
	t.Helper()
	return stream(t.Context(), connect(t, server, openai.Config{}), hello)
}

func TestNewRejectsABadConfig(t *testing.T) {
	const base = "http://127.0.0.1/v1"
	for _, config := range []openai.Config{
		{Model: "m"},
		{Model: "m", BaseURL: "localhost:11434/v1"},
		{Model: "m", BaseURL: "http://user:secret@127.0.0.1:port"},
		{BaseURL: base},
		{Model: "m", BaseURL: base, APIKey: "secret\nsecret"},
		{Model: "m", BaseURL: base, ReasoningReplay: "yes"},
		{Model: "m", BaseURL: base, StallTimeout: -1},
	} {
		if _, err := openai.New(config); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: error = %v", config, err)
		}
	}
}

func TestURLAndKey(t *testing.T) {
	for name, test := range map[string]struct{ base, key, uri, bearer, apiKey string }{
		"DeepSeek":     {"", "k", "/chat/completions", "Bearer k", ""},
		"Ark":          {"/api/v3", " k\n", "/api/v3/chat/completions", "Bearer k", ""},
		"DashScope":    {"/compatible-mode/v1/", "k", "/compatible-mode/v1/chat/completions", "Bearer k", ""},
		"Ollama":       {"/v1", "", "/v1/chat/completions", "", ""},
		"the full URL": {"/v1/chat/completions", "k", "/v1/chat/completions", "Bearer k", ""},
		"Azure":        {"/openai/v1", "k", "/openai/v1/chat/completions", "Bearer k", ""},
		"older Azure":  {"/openai/deployments/d?api-version=2024-02-01", "k", "/openai/deployments/d/chat/completions?api-version=2024-02-01", "", "k"},
	} {
		t.Run(name, func(t *testing.T) {
			server := mock.NewServer(ok)
			client := connect(t, server, openai.Config{BaseURL: strings.TrimSuffix(server.URL, "/v1") + test.base, APIKey: test.key})
			if got := stream(t.Context(), client, hello); got.err != nil {
				t.Fatal(got.err)
			}
			r := server.Requests()[0]
			if r.URL.RequestURI() != test.uri || r.Header.Get("Authorization") != test.bearer || r.Header.Get("Api-Key") != test.apiKey {
				t.Errorf("%s with %v", r.URL, r.Header)
			}
		})
	}
}

// The request always streams (Qwen3), has no tool_choice (Ollama) or max_tokens
// (Azure's o1), and gives every message a content (Ark).
func TestRequestBody(t *testing.T) {
	server := mock.NewServer(ok)
	stream(t.Context(), connect(t, server, openai.Config{Model: "ep-2025"}), agent.Request{
		System:   "Be brief.",
		Tools:    []tool.Tool{{Name: "f", Description: "Does it.", Parameters: json.RawMessage(`{"type":"object"}`)}},
		Messages: []agent.Message{prompt, {Role: protocol.RoleAssistant, Calls: []agent.Call{{ID: "a", Name: "f", Arguments: "{}", Result: "1"}}}},
	})
	want := `{"model":"ep-2025","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"hi"},` +
		`{"role":"assistant","content":"","tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]},` +
		`{"role":"tool","content":"1","tool_call_id":"a"}],` +
		`"tools":[{"type":"function","function":{"name":"f","description":"Does it.","parameters":{"type":"object"}}}],` +
		`"stream":true,"stream_options":{"include_usage":true}}`
	if got := string(server.Requests()[0].Body); got != want {
		t.Errorf("body = %s", got)
	}
}

func TestReasoningReplay(t *testing.T) {
	answer := func(thinking string, calls ...agent.Call) agent.Message {
		return agent.Message{Role: protocol.RoleAssistant, Text: "a", Thinking: thinking, Calls: calls}
	}
	plain := []agent.Message{prompt, answer("why"), prompt}
	called := []agent.Message{prompt, answer("why", agent.Call{ID: "a", Name: "f", Arguments: "{}", Result: "1"}), answer(""), prompt}
	thoughtless := []agent.Message{prompt, answer(""), prompt}
	tools := []tool.Tool{{Name: "f"}}
	for name, test := range map[string]struct {
		mode string
		req  agent.Request
		want map[int]string // by message
	}{
		"DeepSeek: every turn, after a tool call": {"", agent.Request{Messages: called}, map[int]string{1: "why", 3: ""}},
		"DeepSeek: plain turns, beside tools":     {"", agent.Request{Messages: plain, Tools: tools}, map[int]string{1: "why"}},
		"the older reasoner: none without tools":  {"", agent.Request{Messages: plain}, nil},
		"none for a model that never reasons":     {"", agent.Request{Messages: thoughtless, Tools: tools}, nil},
		"always":                                  {openai.ReplayAlways, agent.Request{Messages: thoughtless}, map[int]string{1: ""}},
		"never":                                   {openai.ReplayNever, agent.Request{Messages: called, Tools: tools}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			server := mock.NewServer(ok)
			if got := stream(t.Context(), connect(t, server, openai.Config{ReasoningReplay: test.mode}), test.req); got.err != nil {
				t.Fatal(got.err)
			}
			got := map[int]string{}
			for i, m := range server.Requests()[0].Messages {
				if m.Reasoning != nil {
					got[i] = *m.Reasoning
				}
			}
			if !maps.Equal(got, test.want) {
				t.Errorf("reasoning = %v", got)
			}
		})
	}
}

func TestOldAzureLacksStreamOptions(t *testing.T) {
	server := mock.NewServerFunc(func(r mock.Request) mock.Reply {
		if r.StreamOptions.IncludeUsage {
			return mock.Reply{mock.Fail(http.StatusBadRequest, "Unrecognized request argument supplied: stream_options")}
		}
		return ok
	})
	client := connect(t, server, openai.Config{})
	first, second := stream(t.Context(), client, hello), stream(t.Context(), client, hello)
	if first.text != "ok" || second.text != "ok" || len(server.Requests()) != 3 {
		t.Errorf("%v and %v after %d requests", first.err, second.err, len(server.Requests()))
	}
}

func TestRejections(t *testing.T) {
	for name, test := range map[string]struct {
		step     mock.Step
		code     protocol.Code
		says     string
		requests int
	}{
		"bad request":        {mock.Fail(400, "does not support tools"), protocol.CodeModelParameters, "(HTTP 400): does not support tools", 1},
		"bad key":            {mock.Fail(401, "no"), protocol.CodeModelKey, "API key", 1},
		"no credit":          {mock.Fail(402, "Insufficient Balance"), protocol.CodeModelKey, "Insufficient Balance", 1},
		"forbidden":          {mock.Fail(403, "no"), protocol.CodeModelKey, "API key", 1},
		"unknown model":      {mock.Respond(404, `{"error":"try pulling it first"}`), protocol.CodeModelNotFound, "pulling", 1},
		"unknown model, 400": {mock.Fail(400, "Model Not Exist"), protocol.CodeModelNotFound, "not found", 1},
		"rate limit":         {mock.Fail(429, "would exceed the maximum tokens per minute"), protocol.CodeModelRateLimit, "rate limit", 4},
		"a proxy's page":     {mock.Respond(502, "<html>Bad Gateway</html>"), protocol.CodeModelUnreachable, "(HTTP 502)", 4},
		"redirect":           {mock.Respond(307, ""), protocol.CodeModelUnreachable, "redirected", 1},
		"a web page":         {mock.Respond(200, "<!doctype html>\n<title>Console</title>"), protocol.CodeModelResponse, "base URL", 1},
		"an error with 200":  {mock.Respond(200, "{\n \"error\": {\"message\": \"oops\"}\n}"), protocol.CodeModelResponse, "oops", 1},
	} {
		t.Run(name, func(t *testing.T) {
			server := mock.NewServer(mock.Reply{atOnce, mock.Header("Location", "/v2/chat/completions"), test.step})
			got := ask(t, server)
			got.expectFailure(t, test.code, test.says)
			if len(server.Requests()) != test.requests || got.overflowed() {
				t.Errorf("%v after %d requests", got.err, len(server.Requests()))
			}
		})
	}
}

func TestContextOverflow(t *testing.T) {
	for name, step := range map[string]mock.Step{
		"OpenAI":    mock.Respond(400, `{"error":{"message":"Too much.","code":"context_length_exceeded"}}`),
		"vLLM":      mock.Respond(400, `{"object":"error","message":"This model's maximum context length is 4096 tokens."}`),
		"llama.cpp": mock.Respond(400, `{"error":{"code":400,"message":"request (900 tokens) exceeds the available context size (512 tokens)","type":"exceed_context_size_error"}}`),
		"DashScope": mock.Fail(400, "Range of input length should be [1, 30720]"),
		"Ark":       mock.Fail(400, "Total tokens of image and text exceed max message tokens."),
		"a proxy":   mock.Respond(413, "<html>Too Large</html>"),
		"in-stream": mock.Raw(event(`{"error":{"message":"Your input exceeds the context window of this model."}}`)),
	} {
		t.Run(name, func(t *testing.T) {
			got := ask(t, mock.NewServer(mock.Reply{step}))
			got.expectFailure(t, protocol.CodeModelParameters, "too long")
			if !got.overflowed() {
				t.Errorf("%v is not an overflow", got.err)
			}
		})
	}
}

func TestRetriesBeforeTheFirstToken(t *testing.T) {
	for name, first := range map[string]mock.Reply{
		"429":                  {mock.Fail(429, "slow down")},
		"500":                  {mock.Fail(500, "oops")},
		"a broken connection":  {mock.Cut()},
		"a cut after the role": {mock.Raw(delta(`"role":"assistant","content":""`)), mock.Cut()},
		"an in-stream error":   {mock.Raw(event(`{"error":{"code":"ServerOverloaded","message":"busy"}}`))},
		"no resources":         {mock.Finish("insufficient_system_resource")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := ask(t, mock.NewServer(first, ok)); got.err != nil || got.text != "ok" {
				t.Errorf("text %q, error %v", got.text, got.err)
			}
		})
	}
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	limited := func(after string) *mock.Server {
		return mock.NewServer(mock.Reply{mock.Header("Retry-After", after), mock.Fail(429, "slow down")}, ok)
	}
	began := time.Now()
	if got := ask(t, limited("1")); got.text != "ok" || time.Since(began) < time.Second {
		t.Errorf("%v after %v", got.err, time.Since(began))
	}
	for _, tooLong := range []string{"3600", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
		if public := protocol.Public(ask(t, limited(tooLong)).err); public.RetryAfter < 3500 || public.RetryAfter > 3600 {
			t.Errorf("Retry-After %s: %+v", tooLong, public)
		}
	}
}

func TestCancel(t *testing.T) {
	for name, reply := range map[string]mock.Reply{
		"before the headers": {mock.Hang()},
		"in the stream":      {mock.Text("a"), mock.Hang()},
		"between attempts":   {mock.Header("Retry-After", "30"), mock.Fail(503, "later")},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			if got := stream(ctx, connect(t, mock.NewServer(reply), openai.Config{}), hello); !errors.Is(got.err, context.DeadlineExceeded) {
				t.Errorf("error = %v", got.err)
			}
		})
	}
}

func TestStalls(t *testing.T) {
	t.Parallel()
	const timeout = 400 * time.Millisecond
	keepAlive := func(timeouts int) mock.Reply {
		return slices.Repeat(mock.Reply{mock.Raw(": keep-alive\n\n"), mock.Pause(timeout / 20)}, 20*timeouts)
	}
	tests := map[string]struct {
		reply   mock.Reply
		text    string
		stalled bool
	}{
		"before the headers":        {mock.Reply{mock.Hang()}, "", true},
		"in the stream":             {mock.Reply{mock.Text("a"), mock.Hang()}, "a", true},
		"DeepSeek: queued":          {append(keepAlive(2), mock.Text("a")), "a", false},
		"keep-alives without end":   {keepAlive(100), "", true},
		"after the finish reason":   {mock.Reply{mock.Raw(text("a") + finish("stop")), mock.Hang()}, "a", false},
		"after DONE":                {mock.Reply{mock.Raw(text("a") + stop), mock.Hang()}, "a", false},
		"a slow answer is no stall": {mock.Reply{mock.Pace(timeout / 20), mock.Text(slices.Repeat([]string{"a"}, 120)...)}, strings.Repeat("a", 120), false},
	}
	var all sync.WaitGroup // they only wait, so more can overlap than t.Parallel allows
	for name, test := range tests {
		client := connect(t, mock.NewServer(test.reply), openai.Config{StallTimeout: timeout})
		all.Go(func() {
			got := stream(t.Context(), client, hello)
			if got.text != test.text || (got.err != nil) != test.stalled {
				t.Errorf("%s: text %q, error %v", name, got.text, got.err)
			} else if test.stalled {
				got.expectFailure(t, protocol.CodeModelUnreachable, "stopped responding")
			}
		})
	}
	all.Wait()
}

func TestErrorsHoldNoCredentials(t *testing.T) {
	const quoted = "sk-secret-key, secret-password and secret/query"
	for name, test := range map[string]struct {
		step mock.Step
		code protocol.Code
	}{
		"quoted whole":    {mock.Fail(400, quoted), protocol.CodeModelParameters},
		"quoted at a cut": {mock.Fail(400, strings.Repeat(".", 290)+quoted), protocol.CodeModelParameters},
		"quoted in part":  {mock.Fail(401, "Incorrect API key: sk-secret***ey"), protocol.CodeModelKey},
		"no connection":   {mock.Cut(), protocol.CodeModelUnreachable},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := mock.NewServer(mock.Reply{test.step})
			base := strings.Replace(server.URL, "//", "//user:secret-password@", 1) + "?key=secret%2Fquery"
			got := stream(t.Context(), connect(t, server, openai.Config{BaseURL: base, APIKey: "sk-secret-key"}), hello)
			if !protocol.HasCode(got.err, test.code) || strings.Contains(fmt.Sprint(got.err), "secret") {
				t.Errorf("error = %v", got.err)
			}
		})
	}
}

func TestHundredsOfStreamsReuseTheirConnections(t *testing.T) {
	const streams, rounds = 300, 3
	var arrived sync.WaitGroup
	server := mock.NewServerFunc(func(mock.Request) mock.Reply {
		arrived.Done()
		arrived.Wait()
		return ok
	})
	client := connect(t, server, openai.Config{})
	for range rounds {
		arrived.Add(streams)
		var all sync.WaitGroup
		for range streams {
			all.Go(func() {
				if got := stream(t.Context(), client, hello); got.text != "ok" {
					t.Error(got.err)
				}
			})
		}
		all.Wait()
	}
	// On a busy machine a few bodies end too late for their connections to be kept.
	if n := server.Connections(); n >= 2*streams {
		t.Errorf("%d connections for %d rounds of %d streams", n, rounds, streams)
	}
}
