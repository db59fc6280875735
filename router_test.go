package larkpal_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// Who may call each route is stated here a second time. A route that is in none of these is for admins.
var (
	openRoutes   = regexp.MustCompile(`^GET /api/(v1/openapi.json|chat/sign-in)$`)
	secretRoutes = regexp.MustCompile(` /(metrics|api/(chat/(auth|revoke|sign-in)|agent/|execute))`)
	userRoutes   = regexp.MustCompile(` /ws/chat| /api/(chat/|scheduled-tasks|v1/(me$|live$|runs/|conversations))` +
		`|^GET /api/v1/(agents|workflows)(/\{\w+\})?$|^POST /api/v1/agents/\{\w+\}/(actions/)?chat$` +
		`| /api/v1/workflows/\{\w+\}/(versions/|execut|actions/(execute|cancel))`)

	watchRoutes   = []string{"/api/chat/history", "/api/chat/events", "/ws/chat"}
	routeVariable = regexp.MustCompile(`([\w-]+)/\{[^}]+\}`)
)

// private is in the name or text of everything that the owner has.
const private = "private"

// belongings are what an owner has, by the segment of a path that comes before their id.
type belongings map[string]string

func (b belongings) fill(template string) string {
	return routeVariable.ReplaceAllStringFunc(template, func(pair string) string {
		collection, _, _ := strings.Cut(pair, "/")
		return collection + "/" + b[collection]
	})
}

// body is one that the route accepts, so that a refusal is not for its form.
func (b belongings) body(template string) any {
	for suffix, body := range map[string]chattest.Object{
		"/chat": {"message": "hello"}, "/retrieve": {"query": private}, "/models": {"model_id": "more", "type": "chat"},
		"/workflows/{workflow_id}/actions/cancel": {"execution_id": b["executions"]}, "/approvals/{id}": {"allow": true},
		"/actions/approve": {"approval_id": b["approvals"], "allow": true},
	} {
		if strings.HasSuffix(template, suffix) {
			return body
		}
	}
	if strings.HasSuffix(template, "/documents") {
		return uploadOf("more.txt")
	}
	return "{}"
}

const formType = "multipart/form-data; boundary=edge"

func uploadOf(name string) string {
	return "--edge\r\nContent-Disposition: form-data; name=\"file\"; filename=\"" + name + "\"\r\n\r\nsome private text\r\n--edge--\r\n"
}

// furnish has an owner make one of everything.
func furnish(t *testing.T, owner chattest.Client) belongings {
	b := belongings{"versions": "1", "credentials": "TOKEN", "skills": "any", "execute": "any", "batch": "any"}
	create := func(collection, path, body string, header ...string) {
		t.Helper()
		b[collection] = owner.Do("POST", b.fill("/api/v1"+path+"/"+collection), body, header...).ID()
	}
	models := openaitest.NewServer(openaitest.Reply{})
	t.Cleanup(models.Close)
	create("api-keys", "", `{"name": "private"}`)
	create("model-providers", "", `{"name": "private", "type": "custom", "config": {"base_url": "`+models.URL+`"}}`)
	create("models", "/model-providers/{id}", `{"model_id": "private-embedding", "type": "embedding"}`)
	create("knowledge-bases", "", `{"name": "private", "embedding_model": "private-embedding"}`)
	create("documents", "/knowledge-bases/{id}", uploadOf("private.txt"), "Content-Type", formType)
	create("models", "/model-providers/{id}", `{"model_id": "private", "type": "chat"}`)
	create("tools", "", `{"name": "private", "type": "code", "config": {"code": "function main() {}"}}`)
	create("mcp-servers", "", `{"name": "private", "transport": "http", "config": {"url": "`+models.URL+`"}, "auto_connect": false}`)
	create("agents", "", `{"name": "private", "system_prompt": "private", "model_id": "`+b["models"]+`"}`)
	create("workflows", "", `{"name": "private", "graph": {
		"nodes": [{"id": "a", "type": "start"}, {"id": "z", "type": "end", "config": {"output": "private"}}], "edges": [{"source": "a", "target": "z"}]}}`)
	for _, published := range []string{"agents", "workflows"} {
		owner.Do("POST", b.fill("/api/v1/"+published+"/{id}/actions/publish"), nil).Want(http.StatusOK)
	}
	b["executions"] = owner.Do("POST", b.fill("/api/v1/workflows/{id}/execute"), nil).Want(http.StatusOK).Data("execution_id").(string)
	b["scheduled-tasks"] = owner.Do("POST", "/api/scheduled-tasks", `{"prompt": "private", "cron": "0 0 1 1 *"}`).Want(http.StatusCreated).Text("id")
	owner.Do("PUT", "/api/chat/credentials/PRIVATE_TOKEN", `{"value": "x"}`).Want(http.StatusNoContent)

	asked := owner.Ask("", private).Until("approval")
	b["conversations"], b["sessions"], b["runs"], b["approvals"] = asked.Conversation, asked.Conversation, asked.Run, asked.Text("approvalId")
	b["messages"] = owner.History(asked.Conversation)[0].ID
	return b
}

func TestEveryRouteKeepsOthersOut(t *testing.T) {
	waits := func(ctx context.Context, req run.Request, _ run.Output) (run.Result, error) {
		_, err := req.Ask(ctx, protocol.Approval{ToolName: private})
		return run.Result{}, err
	}
	servertest.OnOneNodeAndAcross(t, waits, func(t *testing.T, a, b *servertest.Node) {
		routes := allRoutes(t, a.Config)
		// The owner is an operator, whose providers may be on this machine.
		owner := a.Admin("default")
		owned := furnish(t, owner)
		nobody, user, rival := b.Anonymous(), b.Anonymous(), b.Admin("rival")
		user.Token = owner.Do("POST", "/api/v1/api-keys", `{"name": "user"}`).Data("key").(string)

		for _, route := range routes {
			name := route[0] + " " + route[1]
			if openRoutes.MatchString(name) {
				continue
			}
			want := func(who string, c chattest.Client, status int) *chattest.Response {
				t.Helper()
				got := c.Do(route[0], owned.fill(route[1]), owned.body(route[1]), "Content-Type", formType)
				if got.Status != status || strings.Contains(strings.ToLower(string(got.Body)), private) {
					t.Errorf("%s: %s got %v, want %d and nothing private", name, who, got, status)
				}
				return got
			}
			want("nobody", nobody, http.StatusUnauthorized)
			switch {
			case secretRoutes.MatchString(name):
				want("the operator", owner, http.StatusUnauthorized)
				continue
			case strings.Contains(name, " /api/skills"):
				want("a user", user, http.StatusForbidden)
				want("another tenant", rival, http.StatusForbidden)
				continue
			case !userRoutes.MatchString(name):
				want("a user", user, http.StatusForbidden)
			}
			switch {
			case strings.Contains(name, "/credentials/"), slices.Contains(watchRoutes, route[1]):
				// These name nothing by its id, or do so in the query.
			case routeVariable.MatchString(name):
				want("another tenant", rival, http.StatusNotFound)
			case route[0] == http.MethodGet:
				if total := want("another tenant", rival, http.StatusOK).Data("pagination.total"); total != nil && total != 0.0 {
					t.Errorf("%s: another tenant has a total of %v", name, total)
				}
			}
		}
		for _, path := range watchRoutes {
			rival.Do("GET", path+"?session_id="+owned["sessions"]+"&conversation_id="+owned["sessions"], nil, "Upgrade", "websocket").WantError(http.StatusNotFound, 10003)
		}
		checkOwnersReads(t, owner.At(b.URL), routes, owned)
	})
}

func allRoutes(t *testing.T, cfg larkpal.Config) [][2]string {
	cfg.Workspace, cfg.DatabaseURL, cfg.RedisURL, cfg.Log = t.TempDir(), "", "", slog.New(slog.DiscardHandler)
	routes, err := larkpal.Routes(t.Context(), cfg)
	must(t, err)
	return append(routes, [2]string{"GET", "/ws/chat"}, [2]string{"GET", "/metrics"})
}

// checkOwnersReads shows that all of it was there to be found and still is, in the form that the OpenAPI document gives.
func checkOwnersReads(t *testing.T, owner chattest.Client, routes [][2]string, owned belongings) {
	compiler := jsonschema.NewCompiler()
	must(t, compiler.AddResource("urn:openapi", owner.Do("GET", "/api/v1/openapi.json", nil).JSON))
	for _, route := range slices.DeleteFunc(routes, func(r [2]string) bool {
		return r[0] != http.MethodGet || !strings.HasPrefix(r[1], "/api/v1/") || strings.HasSuffix(r[1], ".json")
	}) {
		schema, err := compiler.Compile(fmt.Sprintf("urn:openapi#/paths/%s/get/responses/200/content/application~1json/schema", strings.ReplaceAll(route[1], "/", "~1")))
		must(t, err)
		if err := schema.Validate(owner.Do("GET", owned.fill(route[1]), nil).Want(http.StatusOK).JSON); err != nil {
			t.Errorf("%s: %v", route[1], err)
		}
	}
	owner.Do("GET", "/api/v1/live", nil).WantData(`{"running": 1}`)
}
