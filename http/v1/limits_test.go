package v1_test

import (
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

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
		wantLimit(t, keySignIn(key).Do("GET", "/api/v1/me", nil).Header, 1200, 1199)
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
		wantLimited(t, key.Do("PATCH", schedule, `{"runAt": "2099-01-01T00:00:00Z"}`), 4)
		socket.Send("chat.send", "", chattest.Object{"message": "hello"})
		chattest.WantJSON(t, socket.Until("chat.error").Data, `{"code": 10006}`)
		if again := key.Ask("", "hang", "Idempotency-Key", "once"); again.Run() != first.Run() {
			t.Errorf("a repeat got the run %s", again.Run())
		}
		wantLimit(t, a.User("bob").Ask("", "hello").Header, 120, 119)
	}, "LARKPAL_RATE_LIMITS", "chat=4")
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
