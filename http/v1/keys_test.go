package v1_test

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"

	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const keysPath = "/api/v1/api-keys"

// accessScript echoes. The prompt "hang" then waits to be cancelled, and "ask" first waits for leave to call a tool.
func accessScript(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	out.Text("re: " + req.Prompt.Text)
	switch word, _, _ := strings.Cut(req.Prompt.Text, " "); word {
	case "hang":
		<-ctx.Done()
	case "ask":
		out.ToolStart("tc_1", "send_email")
		out.ToolArguments("tc_1", `{"to": "confidential"}`)
		out.ToolRun("tc_1")
		_, _ = req.Ask(ctx, protocol.Approval{ToolCall: "tc_1", ToolName: "send_email", Arguments: `{"to": "confidential"}`})
		out.ToolEnd("tc_1", "sent", false)
		<-ctx.Done()
	}
	return run.Result{}, nil
}

// keyFor makes a key with the API secret, and returns a client that has it, and its id.
func keyFor(n *servertest.Node, request chattest.Object) (chattest.Client, string) {
	n.T.Helper()
	request["name"] = "a key"
	return keyHolder(n, n.Anonymous().Do("POST", keysPath, request, "X-Internal-Secret", servertest.Secret))
}

func keyHolder(n *servertest.Node, created *chattest.Response) (chattest.Client, string) {
	n.T.Helper()
	c := n.Anonymous()
	c.Token, _ = created.Want(http.StatusCreated).Data("key").(string)
	return c, created.ID()
}

func keySignIn(c chattest.Client) chattest.Client {
	c.T.Helper()
	c.Token = c.Do("POST", "/api/chat/sign-in", chattest.Object{"key": " " + c.Token + "\n"}).Want(http.StatusOK).Text("token")
	return c
}

func TestKeyWorksEverywhereUntilRevoked(t *testing.T) {
	servertest.OnOneNodeAndAcross(t, accessScript, func(t *testing.T, a, b *servertest.Node) {
		key, id := keyFor(a, chattest.Object{"tenant_key": servertest.Tenant, "open_id": "alice"})
		if !regexp.MustCompile(`^lb_sk_[a-z0-9]{32}$`).MatchString(key.Token) {
			t.Errorf("the key is %q", key.Token)
		}
		token := keySignIn(key).At(b.URL)
		key = key.At(b.URL)
		token.Do("GET", "/api/v1/me", nil).Want(http.StatusOK).WantData(`{"open_id": "alice", "role": "user", "api_key_id": "` + id + `"}`)
		key.Do("GET", "/api/v1/me", nil).WantData(`{"tenant_key": "acme", "open_id": "alice", "is_operator": false, "expires_at": null, "runtime": "script"}`)
		token.Do("POST", "/api/chat/sign-in", chattest.Object{"key": token.Token}).WantError(http.StatusUnauthorized, 10001)

		person := a.User("alice").At(b.URL)
		sockets := []*chattest.Feed{a.Anonymous().At(b.URL).Dial("token=" + key.Token), token.Dial("")}
		streams := []*chattest.Feed{key.Events(""), token.Events(""), key.Ask("", "hang")}
		sockets[0].Until("chat.delta", "chat.snapshot")

		admin := a.Admin(servertest.Tenant)
		admin.Do("DELETE", keysPath+"/"+id, nil).Want(http.StatusNoContent)
		key.At(a.URL).Do("GET", "/api/v1/me", nil).WantError(http.StatusUnauthorized, 10001)
		for _, socket := range sockets {
			if err := socket.Drain(); websocket.CloseStatus(err) != 4001 {
				t.Errorf("the socket ended with %v", err)
			}
		}
		for _, stream := range streams {
			if err := stream.Drain(); err.Error() != "EOF" {
				t.Errorf("the stream ended with %v", err)
			}
		}
		key.Do("GET", "/api/chat/sessions", nil).WantError(http.StatusUnauthorized, 10001)
		token.Do("GET", "/api/v1/me", nil).WantError(http.StatusUnauthorized, 10001)
		key.Do("POST", "/api/chat/sign-in", chattest.Object{"key": key.Token}).WantError(http.StatusUnauthorized, 10001)
		person.Do("GET", "/api/v1/conversations", nil).WantData(`{"items": [{"title": "hang"}]}`)

		listed := admin.Do("GET", keysPath, nil).WantData(`{"items": [{"status": "revoked", "key_hint": "lb_sk_…` + key.Token[34:] + `"}]}`)
		if all := string(listed.Body) + a.Log.String() + b.Log.String(); strings.Contains(all, key.Token) || listed.Data("items.0.revoked_at") == nil {
			t.Errorf("the key is shown, or when it was revoked is not: %v", listed)
		}

		second, _ := keyFor(a, chattest.Object{"tenant_key": servertest.Tenant, "open_id": "alice"})
		a.Anonymous().Do("POST", "/api/chat/revoke", `{"tenantKey": "acme", "openId": "alice"}`, "X-Internal-Secret", servertest.Secret).Want(http.StatusNoContent)
		second.Do("GET", "/api/v1/me", nil).WantError(http.StatusUnauthorized, 10001)
	})
}

func TestKeysThatAdminsMayMake(t *testing.T) {
	t.Parallel()
	n := servertest.Start(t, accessScript)
	admin, operator := n.Admin(servertest.Tenant), n.Admin("default")
	colleague, _ := keyFor(n, chattest.Object{"tenant_key": servertest.Tenant, "role": "admin"})
	service, id := keyHolder(n, admin.Do("POST", keysPath, `{"name": " service "}`).WantData(`{"name": "service", "role": "user", "tenant_key": "acme"}`))
	service.Do("GET", "/api/v1/me", nil).WantData(`{"open_id": "` + id + `"}`)

	for _, c := range []struct {
		by     chattest.Client
		body   string
		status int
	}{
		{admin, `{"name": "mine", "open_id": "admin", "role": "admin"}`, 201},
		{admin, `{"name": "replacement", "open_id": "` + id + `"}`, 201},
		{colleague, `{"name": "x", "open_id": "` + id + `"}`, 403},
		{operator, `{"name": "x", "tenant_key": "acme", "open_id": "` + id + `"}`, 403},
		{admin, `{"name": "x", "open_id": "alice"}`, 403},
		{operator, `{"name": "x", "open_id": "alice"}`, 403},
		{operator, `{"name": "x", "tenant_key": "acme", "open_id": "admin"}`, 403},
		{admin, `{"name": "x", "tenant_key": "default", "role": "admin"}`, 403},
		{operator, `{"name": "theirs", "tenant_key": "globex", "role": "admin"}`, 201},
		{service, `{"name": "x"}`, 403},
		{admin, `{"name": " "}`, 400},
		{admin, `{"name": "x", "role": "root"}`, 400},
		{operator, `{"name": "x", "tenant_key": "a\u0000"}`, 400},
	} {
		if got := c.by.Do("POST", keysPath, c.body); got.Status != c.status {
			t.Errorf("%s: got %v, want %d", c.body, got, c.status)
		}
	}
	n.Anonymous().Do("POST", keysPath, `{"name": "x"}`, "X-Internal-Secret", "wrong").WantError(http.StatusUnauthorized, 10001)
	blank := n.Anonymous().Do("POST", keysPath, `{"name": "x"}`, "X-Internal-Secret", "").WantError(http.StatusUnauthorized, 10001)
	if !strings.Contains(blank.Text("message"), "X-Internal-Secret") {
		t.Errorf("an empty secret got %v", blank)
	}
	admin.Do("GET", keysPath, nil).WantData(`{"pagination": {"total": 4}}`)
	admin.Do("GET", keysPath+"?tenant_key=globex", nil).WantData(`{"items": []}`)
	operator.Do("GET", keysPath+"?tenant_key=globex", nil).WantData(`{"items": [{"name": "theirs"}]}`)

	operatorKey, _ := keyFor(n, chattest.Object{"role": "admin"})
	for _, c := range []chattest.Client{operator, operatorKey, keySignIn(operatorKey)} {
		c.Do("GET", "/api/v1/me", nil).WantData(`{"tenant_key": "default", "role": "admin", "is_operator": true}`)
		c.Do("GET", "/api/skills", nil).Want(http.StatusOK)
		c.Do("POST", "/api/scheduled-tasks", `{"prompt": "report", "cron": "0 9 * * *"}`).Want(http.StatusCreated)
		c.Do("POST", "/api/execute", `{"prompt": "x"}`).WantError(http.StatusUnauthorized, 10001)
	}
	admin.Do("GET", "/api/skills", nil).WantError(http.StatusForbidden, 10002)

	n.Stop()
	restarted := servertest.Serve(t, n.Config)
	var wrong sync.WaitGroup
	for _, letter := range "abcdefgh" {
		wrong.Go(func() {
			if got, err := restarted.Anonymous().Try("GET", "/api/v1/me", nil, "Authorization", "Bearer lb_sk_"+strings.Repeat(string(letter), 32)); err != nil || got.Status != 401 {
				t.Errorf("a wrong key got %v, %v", got, err)
			}
		})
	}
	service.At(restarted.URL).Do("GET", "/api/v1/me", nil).Want(http.StatusOK)
	wrong.Wait()
}
