package v1_test

import (
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
)

// wantLimit checks the headers of a limited answer.
func wantLimit(t *testing.T, header http.Header, most, remaining int) {
	t.Helper()
	reset, _ := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	if in := time.Until(time.Unix(reset, 0)); in <= 0 || in > 61*time.Second ||
		header.Get("X-RateLimit-Limit") != strconv.Itoa(most) || header.Get("X-RateLimit-Remaining") != strconv.Itoa(remaining) {
		t.Errorf("got %v, want %d of %d left", header, remaining, most)
	}
}

func wantLimited(t *testing.T, r *chattest.Response, most int) {
	t.Helper()
	wantLimit(t, r.WantError(http.StatusTooManyRequests, 10006).Header, most, 0)
	if wait, _ := strconv.Atoi(r.Header.Get("Retry-After")); wait < 1 || wait > 60 {
		t.Errorf("Retry-After is %q", r.Header.Get("Retry-After"))
	}
}

func TestLimitOfCalls(t *testing.T) {
	servertest.OnOneNodeAndAcross(t, accessScript, func(t *testing.T, a, b *servertest.Node) {
		key, _ := keyFor(a, chattest.Object{"open_id": "alice"})
		sibling, _ := keyFor(a, chattest.Object{"open_id": "alice"})
		wantLimit(t, key.Do("GET", "/api/v1/me", nil).Header, 100, 99)
		wantLimit(t, key.At(b.URL).Do("GET", "/api/chat/sessions", nil).Header, 100, 98)
		wantLimit(t, key.Do("GET", keysPath, nil).WantError(http.StatusForbidden, 10002).Header, 100, 97)
		socket := key.Dial("")
		wantLimit(t, socket.Header, 100, 96)

		var allowed atomic.Int64
		var callers sync.WaitGroup
		for _, n := range []*servertest.Node{a, b, a, b} {
			callers.Go(func() {
				for range 30 {
					if got, err := key.At(n.URL).Try("GET", "/api/v1/me", nil); err == nil && got.Status == http.StatusOK {
						allowed.Add(1)
					}
				}
			})
		}
		if callers.Wait(); allowed.Load() != 96 {
			t.Errorf("%d more calls were allowed, want 96", allowed.Load())
		}
		for _, path := range []string{"/api/v1/me", "/api/chat/credentials", "/api/scheduled-tasks", "/api/skills", "/ws/chat"} {
			wantLimited(t, key.Do("GET", path, nil), 100)
		}
		socket.Send("chat.send", "req_1", chattest.Object{"message": "hello"})
		if refusal := socket.Until("chat.error"); refusal.RequestID != "req_1" || refusal.Data["code"] != 10006.0 || refusal.Data["retry_after"] == nil {
			t.Errorf("the socket got %v", refusal)
		}
		wantLimit(t, sibling.Do("GET", "/api/v1/me", nil).Header, 100, 99)
		wantLimited(t, keySignIn(key).Do("GET", "/api/v1/me", nil), 100)
		wantLimit(t, keySignIn(sibling).Do("GET", "/api/v1/me", nil).Header, 100, 98)
		admin, _ := keyFor(a, chattest.Object{"role": "admin"})
		wantLimit(t, keySignIn(admin).Do("GET", "/api/v1/me", nil).Header, 1200, 1199)
	}, "LARKPAL_RATE_LIMITS", "")
}

func TestLimitOfPrompts(t *testing.T) {
	servertest.OnOneNodeAndAcross(t, accessScript, func(t *testing.T, a, b *servertest.Node) {
		key, _ := keyFor(a, chattest.Object{"tenant_key": servertest.Tenant})
		colleague, _ := keyFor(b, chattest.Object{"tenant_key": servertest.Tenant})
		outsider, _ := keyFor(b, chattest.Object{})
		first := key.Ask("", "hang", "Idempotency-Key", "once")
		wantLimit(t, first.Header, 4, 3)

		const stream = "/api/chat/stream"
		for range 3 {
			key.Do("POST", stream, `{"prompt": ""}`).Want(http.StatusBadRequest)
			busy := key.Do("POST", stream, chattest.Object{"prompt": "x", "session_id": first.Session(), "onBusy": "reject"}).Want(http.StatusConflict)
			if most := busy.Header.Get("X-RateLimit-Limit"); most != "100" {
				t.Errorf("a refused prompt shows the limit %s", most)
			}
			colleague.Do("POST", stream, chattest.Object{"prompt": "x", "session_id": first.Session()}).Want(http.StatusNotFound)
			key.Ask("", "hang", "Idempotency-Key", "once").Close()
			outsider.Ask("", "hello").Until("done")
			a.User("alice").Ask("", "hello").Until("done")
		}
		socket := colleague.Dial("")
		socket.Send("chat.send", "", chattest.Object{"message": "hello"})
		socket.Until("chat.end")
		schedule := "/api/scheduled-tasks/" + key.Do("POST", "/api/scheduled-tasks", `{"prompt": "x", "cron": "0 0 1 1 *"}`).Text("id")
		wantLimit(t, key.Do("POST", schedule+"/run", nil).Want(http.StatusAccepted).Header, 4, 1)
		wantLimit(t, colleague.Ask("", "hello").Header, 4, 0)

		wantLimited(t, key.Do("POST", stream, `{"prompt": "hello"}`), 4)
		wantLimited(t, keySignIn(key).Do("POST", stream, `{"prompt": "hello"}`), 4)
		wantLimited(t, key.Do("PATCH", schedule, `{"runAt": "2099-01-01T00:00:00Z"}`), 4)
		socket.Send("chat.send", "", chattest.Object{"message": "hello"})
		chattest.WantJSON(t, socket.Until("chat.error").Data, `{"code": 10006}`)
		if again := key.Ask("", "hang", "Idempotency-Key", "once"); again.Run() != first.Run() {
			t.Errorf("a repeat got the run %s", again.Run())
		}
		wantLimit(t, a.User("bob").Ask("", "hello").Header, 120, 119)
	}, "LARKPAL_RATE_LIMITS", "chat=4")
}

// accessAgents returns the ids of published agents of an operator's, whose model is the test's own.
func accessAgents(t *testing.T, operator chattest.Client, names ...string) (ids []string) {
	t.Helper()
	models := openaitest.NewServer(openaitest.Reply{})
	t.Cleanup(models.Close)
	provider := "/api/v1/model-providers/" + operator.Do("POST", "/api/v1/model-providers", `{"name": "p", "type": "custom", "config": {"base_url": "`+models.URL+`"}}`).ID()
	operator.Do("POST", provider+"/models", `{"model_id": "embedder", "type": "embedding"}`).Want(http.StatusCreated)
	model := operator.Do("POST", provider+"/models", `{"model_id": "talker", "type": "chat"}`).ID()
	for _, name := range names {
		id := operator.Do("POST", "/api/v1/agents", chattest.Object{"name": name, "system_prompt": "Help.", "model_id": model}).ID()
		operator.Do("POST", "/api/v1/agents/"+id+"/actions/publish", nil).Want(http.StatusOK)
		ids = append(ids, id)
	}
	return ids
}

func TestLimitsOfEachResource(t *testing.T) {
	servertest.OnOneNodeAndAcross(t, accessScript, func(t *testing.T, a, b *servertest.Node) {
		person := a.Admin("default")
		key, _ := keyFor(a, chattest.Object{"role": "admin"})
		colleague, _ := keyFor(b, chattest.Object{"role": "admin"})
		stranger, _ := keyFor(b, chattest.Object{"role": "admin", "tenant_key": "globex"})
		agents := accessAgents(t, person, "first", "second")
		var workflows, bases []string
		for _, name := range []string{"first", "second"} {
			workflow := "/api/v1/workflows/" + person.Do("POST", "/api/v1/workflows", `{"name": "`+name+`", "graph": {
				"nodes": [{"id": "a", "type": "start"}, {"id": "z", "type": "end", "config": {"output": "done"}}], "edges": [{"source": "a", "target": "z"}]}}`).ID()
			person.Do("POST", workflow+"/actions/publish", nil).Want(http.StatusOK)
			base := person.Do("POST", "/api/v1/knowledge-bases", chattest.Object{"name": name, "embedding_model": "embedder"}).ID()
			workflows, bases = append(workflows, workflow+"/actions/execute"), append(bases, "/api/v1/knowledge-bases/"+base+"/documents")
		}
		upload := func(name string) string {
			return "--edge\r\nContent-Disposition: form-data; name=\"file\"; filename=\"" + name + "\"\r\n\r\ntext\r\n--edge--\r\n"
		}
		for _, limit := range []struct {
			paths          []string
			good, bad      string
			most, personal int
		}{
			{[]string{"/api/v1/agents/" + agents[0] + "/chat", "/api/v1/agents/" + agents[1] + "/chat"}, `{"message": "hi", "stream": true}`, `{"message": " "}`, 20, 120},
			{workflows, `{}`, `{"channel": "!"}`, 10, 60},
			{bases, upload("a.txt"), upload("a.exe"), 5, 300},
		} {
			post := func(c chattest.Client, path, body string) *chattest.Response {
				return c.Do("POST", path, body, "Content-Type", "multipart/form-data; boundary=edge")
			}
			post(key, limit.paths[0], limit.bad).Want(http.StatusBadRequest)
			post(stranger, limit.paths[0], limit.good).Want(http.StatusNotFound)
			for i := range limit.most {
				wantLimit(t, post([]chattest.Client{key, colleague}[i%2], limit.paths[0], limit.good).Header, limit.most, limit.most-1-i)
			}
			wantLimited(t, post(key, limit.paths[0], limit.good), limit.most)
			wantLimit(t, post(key, limit.paths[1], limit.good).Header, limit.most, limit.most-1)
			wantLimit(t, post(person, limit.paths[0], limit.good).Header, limit.personal, limit.personal-1)
		}

		remembering := key.Do("POST", conversationsPath, chattest.Object{"agent_id": agents[0]}).ID()
		wantLimited(t, key.Do("POST", "/api/chat/stream", chattest.Object{"prompt": "hi", "session_id": remembering}), 20)
		wantLimited(t, key.Do("POST", "/api/chat/stream", chattest.Object{"prompt": "hi", "agentId": agents[0]}), 20)
		schedule := key.Do("POST", "/api/scheduled-tasks", chattest.Object{"prompt": "hi", "cron": "0 0 1 1 *", "sessionId": remembering}).Text("id")
		wantLimited(t, key.Do("POST", "/api/scheduled-tasks/"+schedule+"/run", nil), 20)
		socket := key.Dial("conversation_id=" + remembering)
		socket.Send("chat.send", "", chattest.Object{"message": "hi"})
		chattest.WantJSON(t, socket.Until("chat.error").Data, `{"code": 10006}`)

		// Executions have conversations of their own, which no list has or counts.
		if listed := pagedField(person, conversationsPath+"?", 1, "agent_id"); !slices.Equal(listed, agents[:1]) {
			t.Errorf("the conversations have the agents %v", listed)
		}
	}, "LARKPAL_RATE_LIMITS", "")
}

func TestHighLimitIsSharedInBatches(t *testing.T) {
	t.Parallel()
	cluster := servertest.NewCluster(t)
	a, b := cluster.Node(accessScript, "LARKPAL_RATE_LIMITS", "api=3000"), cluster.Node(accessScript, "LARKPAL_RATE_LIMITS", "api=3000")
	key, _ := keyFor(a, chattest.Object{})
	for _, call := range []struct {
		at   *servertest.Node
		left int
	}{{a, 2999}, {b, 2996}, {a, 2998}, {a, 2997}, {a, 2993}} {
		wantLimit(t, key.At(call.at.URL).Do("GET", "/api/v1/me", nil).Header, 3000, call.left)
	}
}

func TestLimitsHoldWhileRedisIsAway(t *testing.T) {
	t.Parallel()
	cluster := servertest.NewCluster(t)
	key, _ := keyFor(cluster.Node(accessScript, "LARKPAL_RATE_LIMITS", "api=3"), chattest.Object{})
	wantLimit(t, key.Do("GET", "/api/v1/me", nil).Header, 3, 2)
	cluster.Redis.Crash()
	for _, left := range []int{1, 0} {
		wantLimit(t, key.Do("GET", "/api/v1/me", nil).Want(http.StatusOK).Header, 3, left)
	}
	wantLimited(t, key.Do("GET", "/api/v1/me", nil), 3)
}
