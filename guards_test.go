package larkpal_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/golang-jwt/jwt/v5"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/chattest"
)

type request struct {
	method, path string
	body         any
}

// aboutSession returns a request to each route that names a session.
func aboutSession(session string) []request {
	return []request{
		{"GET", "/api/chat/history?session_id=" + session, nil},
		{"GET", "/api/chat/events?session_id=" + session, nil},
		{"POST", "/api/chat/stream", object{"session_id": session, "prompt": "x", "onBusy": "interrupt"}},
		{"POST", "/api/chat/sessions/" + session + "/cancel", nil},
		{"DELETE", "/api/chat/sessions/" + session, nil},
	}
}

func TestNobodySeesAnothersData(t *testing.T) {
	t.Parallel()
	n := start(t, echo)
	alice := n.User("alice")
	hers := alice.Ask("", "private, hang")
	cursor := hers.Until("text-delta").Cursor
	const unknown = "conv_aaaaaaaaaaaaaaaa"

	for name, other := range map[string]chattest.Client{
		"another user":           n.User("bob"),
		"another tenant":         chattest.SignIn(t, n.URL, secret, "globex", "alice"),
		"the same letters again": chattest.SignIn(t, n.URL, secret, "acmea", "lice"),
	} {
		t.Log(name)
		for i, r := range aboutSession(hers.Session()) {
			got := other.Do(r.method, r.path, r.body).WantError(http.StatusNotFound, 10003)
			r = aboutSession(unknown)[i]
			equal(t, r.path+"'s message", got.Text("message"), other.Do(r.method, r.path, r.body).Text("message"))
		}
		contains(t, "the list", other.Do("GET", "/api/chat/sessions", nil).JSON, `{"sessions": []}`)
		feed, err := other.TryDial("conversation_id=" + hers.Session())
		refusal(t, feed, err).WantError(http.StatusNotFound, 10003)

		own := other.NewSession()
		other.Cancel(own, hers.Run()).WantError(http.StatusNotFound, 10003)
		other.Do("GET", "/api/chat/history?session_id="+own+"&cursor="+alice.History(hers.Session())[1].ID, nil).WantError(http.StatusNotFound, 10003)

		socket, events := other.Dial("cursor="+cursor), other.Events("", "Last-Event-ID", cursor)
		alice.Ask("", "also private").Until("done")
		var seen []chattest.Event
		for _, kind := range []string{"chat.send", "chat.cancel", "chat.subscribe", "chat.unsubscribe"} {
			socket.Send(kind, "", object{"conversation_id": hers.Session(), "run_id": hers.Run(), "message": "x", "cursor": cursor})
			seen = append(seen, socket.Through("chat.error")...)
			contains(t, kind, seen[len(seen)-1].Data, `{"code": 10003}`)
		}
		socket.Send("chat.subscribe", "", object{"conversation_id": own, "cursor": cursor})
		other.Ask(own, "mine")
		for _, e := range append(append(seen, socket.Through("chat.end")...), events.Through("done")...) {
			if e.Conversation != "" && e.Conversation != own || strings.Contains(fmt.Sprint(e), "private") {
				t.Errorf("got %v", e)
			}
		}
	}
	equal(t, "her run", statuses(alice.History(hers.Session())), "completed running")
}

func sign(t *testing.T, method jwt.SigningMethod, key any, claims jwt.MapClaims) string {
	token, err := jwt.NewWithClaims(method, claims).SignedString(key)
	must(t, err)
	return token
}

func TestTokens(t *testing.T) {
	t.Parallel()
	const signing = "another-secret-that-only-signs"
	n := start(t, echo, "LARKPAL_CHAT_JWT_SECRET", signing)
	identity := object{"tenantKey": "acme", "openId": "alice"}
	for _, wrong := range []string{"", "dev-internal-secret", secret + "x", signing} {
		n.Anonymous().Do("POST", "/api/chat/auth", identity, "X-Internal-Secret", wrong).WantError(http.StatusUnauthorized, 10001)
		n.Anonymous().Do("GET", "/metrics", nil, "Authorization", "Bearer "+wrong).WantError(http.StatusUnauthorized, 10001)
	}
	for _, bad := range []object{{"tenantKey": "acme"}, {"openId": "alice"}, {"tenantKey": "acme", "openId": "a\x00b"}} {
		n.Anonymous().Do("POST", "/api/chat/auth", bad, "X-Internal-Secret", secret).WantError(http.StatusBadRequest, 10000)
	}
	expiresAt := n.Anonymous().Do("POST", "/api/chat/auth", identity, "X-Internal-Secret", secret).JSON["expiresAt"].(float64)
	equal(t, "hours to live", time.Until(time.Unix(int64(expiresAt), 0)).Round(time.Hour), 24*time.Hour)

	until := func(d time.Duration) jwt.MapClaims {
		return jwt.MapClaims{"tenantKey": "acme", "openId": "alice", "exp": time.Now().Add(d).Unix()}
	}
	session := n.User("alice").NewSession()
	for name, token := range map[string]string{
		"none":        "",
		"garbage":     "x.y.z",
		"the secret":  secret,
		"unsigned":    sign(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, until(time.Hour)),
		"HS512":       sign(t, jwt.SigningMethodHS512, []byte(signing), until(time.Hour)),
		"wrong key":   sign(t, jwt.SigningMethodHS256, []byte(secret), until(time.Hour)),
		"expired":     sign(t, jwt.SigningMethodHS256, []byte(signing), until(-time.Second)),
		"no expiry":   sign(t, jwt.SigningMethodHS256, []byte(signing), identity),
		"no identity": sign(t, jwt.SigningMethodHS256, []byte(signing), jwt.MapClaims{"exp": time.Now().Add(time.Hour).Unix()}),
	} {
		t.Log(name)
		c := chattest.Client{T: t, URL: n.URL, Token: token}
		for _, r := range append(aboutSession(session), request{"GET", "/api/chat/sessions", nil}, request{"POST", "/api/chat/sessions", nil}) {
			c.Do(r.method, r.path, r.body).WantError(http.StatusUnauthorized, 10001)
		}
		feed, err := n.Anonymous().TryDial("token=" + token)
		refusal(t, feed, err).WantError(http.StatusUnauthorized, 10001)
	}

	brief := "token=" + sign(t, jwt.SigningMethodHS256, []byte(signing), until(4*time.Second))
	socket, events := n.Anonymous().Dial(brief), n.Anonymous().Events(brief)
	equal(t, "the close code at expiry", websocket.CloseStatus(socket.Drain()), 4001)
	equal(t, "the event stream at expiry", events.Drain(), io.EOF)
}

func TestSignInLinkWorksOnce(t *testing.T) {
	t.Parallel()
	n := start(t, echo, "LARKPAL_PUBLIC_URL", "https://chat.example.com/")
	link, err := larkpal.SignInLink(t.Context(), n.Config, auth.Operator)
	must(t, err)
	code, ok := strings.CutPrefix(link, "https://chat.example.com/#code=")
	equal(t, "the link is to the public URL", ok, true)

	operator := n.Anonymous()
	operator.Do("POST", "/api/chat/sign-in", object{"code": ""}).WantError(http.StatusUnauthorized, 10001)
	operator.Token = operator.Do("POST", "/api/chat/sign-in", object{"code": code}).Want(http.StatusOK).Text("token")
	operator.NewSession()
	operator.Do("POST", "/api/chat/sign-in", object{"code": code}).WantError(http.StatusUnauthorized, 10001)
}

func TestOrigins(t *testing.T) {
	t.Parallel()
	closed := start(t, echo)
	open := start(t, echo, "LARKPAL_ALLOWED_ORIGINS", "https://App.example.com/, https://*.example.org", "LARKPAL_PUBLIC_URL", "https://chat.example.com:443/larkpal")
	for _, tc := range []struct {
		node         *node
		origin       string
		socket, cors bool
	}{
		{closed, closed.URL, true, false},
		{closed, "https://app.example.com", false, false},
		{closed, "null", false, false},
		{open, "https://app.example.com", true, true},
		{open, "https://a.example.org", true, true},
		{open, "https://chat.example.com", true, true},
		{open, "http://app.example.com", false, false},
		{open, "https://app.example.com.example.net", false, false},
	} {
		alice := tc.node.User("alice")
		preflight := alice.Do("OPTIONS", "/api/chat/stream", nil, "Origin", tc.origin,
			"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,content-type,idempotency-key")
		equal(t, "CORS for "+tc.origin, preflight.Header.Get("Access-Control-Allow-Origin") == tc.origin, tc.cors)
		if tc.socket {
			alice.Dial("", "Origin", tc.origin)
		} else {
			feed, err := alice.TryDial("", "Origin", tc.origin)
			refusal(t, feed, err).WantError(http.StatusForbidden, 10002)
		}
	}
}

func TestBadInputIsRefusedAndHarmsNobody(t *testing.T) {
	t.Parallel()
	model := make(puppet)
	alice := start(t, model.play).User("alice")
	bystander := alice.Ask("", "go")
	session := bystander.Session()
	model.say(t, "before ")
	huge, deep := strings.Repeat("x", 1<<20), strings.Repeat("[", 200_000)

	for _, tc := range []struct {
		request
		status, code int
		names        string
	}{
		{request{"POST", "/api/chat/stream", `{"prompt": `}, 400, 10000, "malformed JSON"},
		{request{"POST", "/api/chat/stream", `{"prompt": "a"} x`}, 400, 10000, "malformed JSON"},
		{request{"POST", "/api/chat/stream", deep}, 400, 10000, "nested"},
		{request{"POST", "/api/chat/stream", `[]`}, 400, 10000, "object"},
		{request{"POST", "/api/chat/stream", "{\"prompt\": \"\xc4\xe3\xba\xc3\"}"}, 400, 10000, "UTF-8"},
		{request{"POST", "/api/chat/stream", object{"prompt": 1}}, 400, 10000, "prompt"},
		{request{"POST", "/api/chat/stream", object{"prompt": " \n"}}, 400, 10000, "empty"},
		{request{"POST", "/api/chat/stream", object{"prompt": "a", "onBusy": "wait"}}, 400, 10000, "on_busy"},
		{request{"POST", "/api/chat/stream", object{"prompt": "a", "channel": "a b"}}, 400, 10000, "channel"},
		{request{"POST", "/api/chat/stream", object{"prompt": "a", "options": object{"maxTurns": -1}}}, 400, 10000, "turn"},
		{request{"POST", "/api/chat/stream", object{"prompt": "a", "session_id": "\x00"}}, 404, 10003, "conversation"},
		{request{"POST", "/api/chat/stream", object{"prompt": huge + "x"}}, 413, 10000, "prompt can be at most 1048576 bytes"},
		{request{"POST", "/api/chat/stream", strings.Repeat(huge, 16) + "x"}, 413, 10000, "request can be at most 16777216 bytes"},
		{request{"POST", "/api/chat/sessions", object{"title": huge}}, 413, 10000, "request can be at most 1048576 bytes"},
		{request{"POST", "/api/chat/sessions", object{"title": strings.Repeat("长", 201)}}, 400, 10000, "title"},
		{request{"GET", "/api/chat/sessions?limit=0", nil}, 400, 10000, "limit"},
		{request{"GET", "/api/chat/sessions?cursor=x", nil}, 400, 10000, "cursor"},
		{request{"GET", "/api/chat/history", nil}, 400, 10000, "session_id"},
		{request{"GET", "/api/chat/history?cursor=x&session_id=" + session, nil}, 404, 10003, "cursor"},
		{request{"GET", "/api/chat/stream", nil}, 405, 10004, "method"},
		{request{"GET", "/api/nothing", nil}, 404, 10003, "route"},
		{request{"GET", "/ws/chat", nil}, 400, 10000, "Upgrade"},
	} {
		if message := alice.Do(tc.method, tc.path, tc.body).WantError(tc.status, tc.code).Text("message"); !strings.Contains(message, tc.names) {
			t.Errorf("%s %s: %q does not name %q", tc.method, tc.path, message, tc.names)
		}
	}

	socket := alice.Dial("")
	for frame, want := range map[string]string{
		`{"type": `:                         " 10000",
		deep:                                " 10000",
		`{"type": "x", "request_id": "r1"}`: "r1 10000",
		`{"type": "chat.send", "request_id": "r2"}`:                                                "r2 10000",
		`{"type": "chat.send", "request_id": "r3", "data": {"message": 3}}`:                        "r3 10000",
		`{"type": "chat.cancel", "request_id": "r4"}`:                                              "r4 10000",
		`{"type": "chat.send", "request_id": "r5", "data": {"message": "a", "agent_id": "x"}}`:     "r5 20001",
		`{"type": "chat.send", "data": {"message": "a", "attachments": [{}]}}`:                     " 10000",
		`{"type": "chat.send", "data": {"message": "a"}, "request_id": "` + huge[:300] + `"}`:      " 10000",
		`{"type": "chat.send", "data": {"message": "a", "idempotency_key": "` + huge[:300] + `"}}`: " 10000",
	} {
		socket.Send("", "", frame)
		refused := socket.Until("chat.error")
		equal(t, fmt.Sprintf("the answer to %.60s", frame), fmt.Sprint(refused.RequestID, " ", refused.Data["code"]), want)
	}
	socket.Send("chat.send", "", object{"message": strings.Repeat(huge, 16)})
	equal(t, "the close code for a huge frame", websocket.CloseStatus(socket.Drain()), websocket.StatusMessageTooBig)

	model.say(t, "after")
	model.say(t, "")
	equal(t, "the bystander's text", bystander.View.Content(bystander.Until("done").Run), "before after")
	equal(t, "sessions", len(alice.Do("GET", "/api/chat/sessions", nil).JSON["sessions"].([]any)), 1)
	equal(t, "a prompt at the limit", alice.History(alice.Ask("", huge).Session())[0].Content, huge)
}

func TestClientThatAsksAndNeverReadsIsCutOff(t *testing.T) {
	t.Parallel()
	socket := start(t, echo).User("alice").Dial("")
	for range 100_000 {
		if socket.TrySend("nonsense", strings.Repeat("r", 255), nil) != nil {
			return
		}
	}
	t.Error("the server is still queueing its answers")
}

func TestConnectionLimit(t *testing.T) {
	t.Parallel()
	n := start(t, echo, "LARKPAL_MAX_USER_CONNECTIONS", "2")
	alice := n.User("alice")
	first, _ := alice.Dial(""), alice.Events("")
	feed, err := alice.TryDial("")
	refusal(t, feed, err).WantError(http.StatusTooManyRequests, 10006)
	alice.Do("POST", "/api/chat/stream", object{"prompt": "x"}).WantError(http.StatusTooManyRequests, 10006)
	contains(t, "the list after a refused prompt", alice.Do("GET", "/api/chat/sessions", nil).JSON, `{"sessions": []}`)
	n.User("bob").Dial("")

	first.Close()
	chattest.Eventually(t, "there is room again", func() bool {
		return alice.Do("POST", "/api/chat/stream", object{"prompt": "x"}).Status == http.StatusOK
	})
}
