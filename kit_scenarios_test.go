package larkpal_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/hub/run"
)

const (
	supportScenario = "{\"systemPrompt\": \"你是客服\",\n\"tools\": [\"Read\", \"mcp__wiki__*\"], \"maxTurns\": 3}"
	scenarioVar     = "LARKPAL_AGENT_SCENARIO_"
)

var supportKit = run.Kit{SystemPrompt: "你是客服", Tools: []string{"Read", "mcp__wiki__*"}, MaxTurns: 3}

func askInScenario(c chattest.Client, name string) *chattest.Response {
	return c.Do("POST", "/api/chat/stream", object{"prompt": "kit", "options": object{"scenario": name}})
}

func TestKitLocalScenarios(t *testing.T) {
	t.Parallel()
	one := plant(t, t.TempDir(), "support.json", savedAs(t, gbk, supportScenario), "README.md", "not one", "._support.json", "\x00")
	two := plant(t, t.TempDir(), "any.JSON", `{"name": "no-tools", "tools": []}`)
	alice := start(t, reportKit, scenarioVar+"DIRS", one+":"+two).User("alice")
	for _, unknown := range []string{"any", "../support"} {
		wantMention(t, askInScenario(alice, unknown).WantError(http.StatusBadRequest, 10000), "no scenario named")
	}
	contains(t, "what was stored", alice.Do("GET", "/api/chat/sessions", nil).JSON, `{"sessions": []}`)
	wantKit(t, "a scenario", kitOf(alice, "support"), supportKit)
	wantKit(t, "one without tools", kitOf(alice, "no-tools"), run.Kit{Tools: []string{}})
	wantKit(t, "none", kitOf(alice, ""), run.Kit{})
}

func TestKitScenariosOverHTTP(t *testing.T) {
	t.Parallel()
	var fetches atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Header.Get("X-Key") + " " + r.URL.Path {
		case "hunter2 /v1/scenarios/客服":
			fetches.Add(1)
			fmt.Fprint(w, supportScenario)
		case "hunter2 /v1/scenarios/moved":
			http.Redirect(w, r, "客服", http.StatusFound)
		case "hunter2 /v1/scenarios/huge":
			fmt.Fprint(w, "{}", strings.Repeat(" ", 1<<20))
		case "hunter2 /v1/scenarios/misspelt":
			fmt.Fprint(w, `{"tool": []}`)
		case "hunter2 /v1/scenarios/silent":
			<-r.Context().Done()
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(service.Close)
	n := start(t, reportKit, scenarioVar+"PROVIDER_TYPE", "local", scenarioVar+"DIRS", plant(t, t.TempDir(), "local.json", "{}"),
		scenarioVar+"PROVIDER_BASE_URL", service.URL+"/outranked",
		scenarioVar+"PROVIDER_CONFIG", `{"type": "http", "baseURL": "`+service.URL+`/v1/?key=hunter2", "headers": {"X-Key": "hunter2"}}`)
	alice := n.User("alice")
	wantKit(t, "a scenario", kitOf(alice, "客服"), supportKit)
	equal(t, "fetches for the check and the run", fetches.Load(), 1)
	for _, unknown := range []string{"local", "x/../客服", ".."} {
		askInScenario(alice, unknown).WantError(http.StatusBadRequest, 10000)
	}
	for name, cause := range map[string]string{"moved": "status 302", "huge": "larger than", "misspelt": "no such field", "silent": "deadline"} {
		wantNoMention(t, askInScenario(alice, name).WantError(http.StatusServiceUnavailable, 10008), "127.0.0.1")
		wantMention(t, n.Log, cause)
	}
	wantNoMention(t, n.Log, "hunter2")
}

func TestKitScenariosOverMCP(t *testing.T) {
	t.Parallel()
	server := sdk.NewServer(&sdk.Implementation{Name: "scenarios"}, nil)
	server.AddResource(&sdk.Resource{Name: "support", URI: "larkpal://scenarios/support"},
		func(context.Context, *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
			return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{Text: supportScenario}}}, nil
		})
	theServer := func(*http.Request) *sdk.Server { return server }
	routes := http.NewServeMux()
	routes.Handle("/mcp", sdk.NewStreamableHTTPHandler(theServer, nil))
	routes.Handle("/sse", sdk.NewSSEHandler(theServer, nil))
	routes.HandleFunc("/silent/sse", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	routes.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice a client that leaves
		<-r.Context().Done()
	})
	service := httptest.NewServer(routes)
	t.Cleanup(service.Close)

	for variable, path := range map[string]string{"LARKPAL_AGENT_MCP_SERVER_URL": "/mcp", scenarioVar + "PROVIDER_BASE_URL": "/sse"} {
		alice := start(t, reportKit, scenarioVar+"PROVIDER_TYPE", "mcp", variable, service.URL+path).User("alice")
		wantKit(t, "a scenario from "+path, kitOf(alice, "support"), supportKit)
		askInScenario(alice, "other").WantError(http.StatusBadRequest, 10000)
	}
	for _, path := range []string{"/silent", "/silent/sse", "/absent"} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			n := start(t, reportKit, scenarioVar+"PROVIDER_TYPE", "mcp", scenarioVar+"PROVIDER_BASE_URL", service.URL+path+"?key=hunter2")
			askInScenario(n.User("alice"), "support").WantError(http.StatusServiceUnavailable, 10008)
			wantNoMention(t, n.Log, "hunter2")
		})
	}
}

func TestKitRefusesBrokenScenarioSettings(t *testing.T) {
	t.Parallel()
	misspelt := plant(t, t.TempDir(), "a.json", "{\n \"tool\": []}")
	for _, c := range []struct{ variable, value, want string }{
		{"DIRS", misspelt, filepath.Join(misspelt, "a.json") + ": line 2, column 2: there is no such field"},
		{"DIRS", plant(t, t.TempDir(), "a.json", "{}", "b.json", `{"name": "a"}`), `the scenario "a" is also in`},
		{"DIRS", filepath.Join(misspelt, "absent"), "no such file"},
		{"PROVIDER_TYPE", "ftp", "local, http or mcp"},
		{"PROVIDER_TYPE", "http", "PROVIDER_BASE_URL: the type http needs a base URL"},
		{"PROVIDER_CONFIG", `{"type": "http", "baseURL": "hunter2"}`, "PROVIDER_CONFIG: the type http needs a base URL"},
		{"PROVIDER_CONFIG", `{type: hunter2}`, "PROVIDER_CONFIG: it must be JSON"},
	} {
		err := kitStartFailure(t, scenarioVar+c.variable, c.value)
		wantMention(t, err, c.want)
		wantNoMention(t, err, "hunter2")
	}
}
