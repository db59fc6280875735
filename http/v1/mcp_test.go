package v1_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/larkpal/larkpal/adapters/mcp/mcptest"
	"github.com/larkpal/larkpal/adapters/npmtest"
	"github.com/larkpal/larkpal/adapters/sandbox"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
)

const mcpPath = "/api/v1/mcp-servers"

// mcpHandle is a server that an admin has registered.
type mcpHandle struct {
	admin    chattest.Client
	id, path string
}

func mcpRegister(admin chattest.Client, name, transport string, config any) mcpHandle {
	admin.T.Helper()
	spec := chattest.Object{"name": name, "transport": transport, "config": config}
	id := admin.Do("POST", mcpPath, spec).Want(201).WantData(`{"status":"connected","last_error":""}`).ID()
	return mcpHandle{admin, id, mcpPath + "/" + id}
}

func (h mcpHandle) on(n *servertest.Node) mcpHandle {
	return mcpHandle{h.admin.At(n.URL), h.id, h.path}
}

func (h mcpHandle) act(action string) *chattest.Response {
	h.admin.T.Helper()
	return h.admin.Do("POST", h.path+"/actions/"+action, nil)
}

func (h mcpHandle) invoke(tool, arguments string) *chattest.Response {
	h.admin.T.Helper()
	return h.admin.Do("POST", h.path+"/tools/"+tool+"/invoke", `{"arguments":`+arguments+`}`)
}

// mcpPaged serves tools, two to a page, each of which answers with a label, its name and the Authorization header.
func mcpPaged(t *testing.T, label string, names ...string) (server *sdk.Server, site *httptest.Server) {
	server = sdk.NewServer(&sdk.Implementation{Name: label}, &sdk.ServerOptions{PageSize: 2})
	for _, name := range names {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			text := strings.TrimSpace(fmt.Sprintln(label, name, r.Extra.Header.Get("Authorization")))
			if name == "fails" {
				return nil, fmt.Errorf("refused: %s", text)
			}
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil
		})
	}
	site = httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(site.Close)
	return server, site
}

// mcpOnEachTransport runs a check with the operator on one node of a cluster, and another node.
func mcpOnEachTransport(t *testing.T, check func(t *testing.T, transport string, admin chattest.Client, b *servertest.Node)) {
	t.Parallel()
	cluster := servertest.NewCluster(t)
	a, b := cluster.Node(nil), cluster.Node(nil)
	for _, transport := range []string{"stdio", "sse", "http"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			admin := a.Admin("default")
			admin.T = t
			check(t, transport, admin, b)
		})
	}
}

func TestMCPGuideExample(t *testing.T) {
	t.Parallel()
	n, folder := servertest.Start(t, nil), t.TempDir()
	// npx finds the package in its working directory, and so needs no network.
	home := filepath.Join(n.Config.Workspace, ".mcp")
	for _, err := range []error{
		os.Mkdir(home, 0o700),
		os.Symlink(npmtest.Install(t, "@modelcontextprotocol/server-filesystem", "2026.8.31"), filepath.Join(home, "node_modules")),
		os.WriteFile(filepath.Join(home, ".npmrc"), []byte("offline=true\nupdate-notifier=false\n"), 0o600),
		os.WriteFile(filepath.Join(folder, "test.txt"), []byte("文件内容..."), 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	example := `{"name":"filesystem-server","description":"文件系统操作 MCP Server","transport":"stdio",
		"config":{"command":"npx","args":["-y","@modelcontextprotocol/server-filesystem","` + folder + `"],"env":{}},"auto_connect":true}`
	n.Admin("acme").Do("POST", mcpPath, example).WantError(403, 10002)

	admin := n.Admin("default")
	created := admin.Do("POST", mcpPath, example).Want(201).WantData(example).WantData(`{"status":"connected","last_error":""}`)
	files := mcpHandle{admin, created.ID(), mcpPath + "/" + created.ID()}
	listed := files.act("refresh-tools").Want(200)
	if created.Data("connected_at") == nil || created.Data("tools_count") != listed.Data("total") {
		t.Errorf("got %v, and then %v", created, listed)
	}
	chattest.WantJSON(t, listed.Data("tools").([]any)[0], `{"name":"read_file","parameters":{"type":"object","required":["path"]}}`)
	files.invoke("read_file", `{"path":"`+folder+`/test.txt"}`).WantData(`{"content":[{"type":"text","text":"文件内容..."}],"is_error":false}`)
	files.invoke("read_file", `{"path":"`+folder+`/none.txt"}`).Want(200).WantData(`{"is_error":true}`)
	admin.Do("GET", mcpPath+"?status=connected&transport=stdio", nil).WantData(`{"items":[{"name":"filesystem-server"}]}`)
	admin.Do("POST", mcpPath, example).WantError(409, 10005)
}

func TestMCPReferenceServer(t *testing.T) {
	mcpOnEachTransport(t, func(t *testing.T, transport string, admin chattest.Client, b *servertest.Node) {
		everything := mcptest.Start(t, transport)
		here := mcpRegister(admin, transport, transport, everything.Config)
		there := here.on(b)
		echoes := func() bool { return there.invoke("echo", `{"message":"茶"}`).Status == 200 }

		there.invoke("echo", `{"message":"茶"}`).WantData(`{"content":[{"type":"text","text":"Echo: 茶"}],"is_error":false}`)
		there.invoke("get-tiny-image", `{}`).WantData(`{"content":[{},{"type":"image","mimeType":"image/png"},{}]}`)
		there.invoke("get-structured-content", `{"location":"Chicago"}`).WantData(`{"structured_content":{}}`)
		there.invoke("get-sum", `{"a":"one"}`).WantError(400, 10000)
		there.invoke("none", `{}`).WantError(404, 40001)

		sum := toolCreate(there.admin, `{"name":"add `+transport+`","type":"mcp","config":{"mcp_server_id":"`+here.id+`","tool_name":"get-sum"}}`)
		admin.Do("GET", sum.path, nil).WantData(`{"parameters":{"required":["a","b"]}}`)
		toolWantText(t, sum.test(`{"a":2,"b":3}`), "is 5")
		admin.Do("PATCH", sum.path, `{"config":{"tool_name":"trigger-long-running-operation","timeout_ms":100}}`).Want(200)
		sum.test(`{"duration":3}`).WantError(504, 40008)

		everything.Crash()
		chattest.Eventually(t, "the node has reconnected", echoes)
		here.act("refresh-tools").Want(200)

		here.act("disconnect").WantData(`{"status":"disconnected","connected_at":null}`)
		there.invoke("echo", `{"message":"x"}`).WantError(502, 40007)
		sum.test(`{}`).WantError(502, 40007)
		if transport == "stdio" {
			everything.AwaitNoProcess()
		}
		there.act("connect").WantData(`{"status":"connected"}`)

		toolWantText(t, admin.Do("DELETE", here.path, nil).WantError(409, 10005), sum.id)
		admin.Do("DELETE", sum.path, nil).Want(204)
		admin.Do("DELETE", here.path, nil).Want(204)
		there.act("connect").WantError(404, 40006)
		if transport == "stdio" {
			everything.AwaitNoProcess()
		}
	})
}

func TestMCPStdioIsConfinedAndClosedWhenIdle(t *testing.T) {
	t.Parallel()
	everything, n := mcptest.Start(t, "stdio"), servertest.Start(t, nil, "LARKPAL_MCP_IDLE_TIMEOUT", "1s")
	everything.Config.Env = map[string]string{"API_KEY": `quo"ted-s3cret`, "DEBUGGING": "on"}
	admin := n.Admin("default")
	server := mcpRegister(admin, "everything", "stdio", everything.Config)
	toolWantText(t, server.invoke("get-env", `{}`), `\"API_KEY\": \"********\"`, "s3cret", "GOFLAGS", "LARKPAL")
	toolWantText(t, admin.Do("PATCH", server.path, `{"config":{"command":"other"}}`).WantError(400, 10000), "given again")
	everything.AwaitNoProcess()
	admin.Do("GET", server.path, nil).WantData(`{"status":"connected","config":{"env":{"API_KEY":"********"}}}`)

	_, err := sandbox.Open(t.Context(), "bwrap")
	npmtest.Require(t, err)
	toolWantText(t, admin.Do("POST", mcpPath, chattest.Object{"name": "lists", "transport": "stdio", "config": chattest.Object{
		"command": "sh", "args": []string{"-c", `echo "bad key $KEY;" $(ls -A ..) >&2`}, "env": chattest.Object{"KEY": "s3cret"},
	}}).WantData(`{"status":"error"}`), `bad key ********; .mcp"`, "s3cret")
}

func TestMCPOverHTTP(t *testing.T) {
	servertest.OnOneNodeAndAcross(t, nil, func(t *testing.T, a, b *servertest.Node) {
		peer, site := mcpPaged(t, "paged", "a", "b", "c", "d", "fails")
		admin := a.Admin("acme")
		here := mcpRegister(admin, "paged", "http", chattest.Object{"url": site.URL, "headers": chattest.Object{"Authorization": "Bearer first-s3cret"}})
		there := here.on(b)
		admin.Do("GET", here.path+"/tools", nil).WantData(`{"total":5}`)
		there.invoke("d", `{}`).WantData(`{"content":[{"text":"paged d ********"}]}`)
		there.invoke("fails", `{}`).WantData(`{"is_error":true,"content":[{"text":"refused: paged fails ********"}]}`)
		peer.RemoveTools("a")
		there.act("refresh-tools").WantData(`{"total":4}`)
		admin.Do("GET", here.path, nil).WantData(`{"tools_count":4}`)

		// A forgotten session costs no call.
		for session := range peer.Sessions() {
			session.Close()
		}
		there.invoke("d", `{}`).Want(200)

		admin.Do("PATCH", here.path, `{"config":{"url":"http://localhost:1"}}`).WantError(400, 10000)
		admin.Do("PATCH", here.path, `{"transport":"stdio","config":{"url":null,"headers":null,"command":"true"}}`).WantError(403, 10002)
		admin.Do("PATCH", here.path, `{"auto_connect":false,"config":{"headers":null}}`).WantData(`{"status":"disconnected"}`)
		chattest.Eventually(t, "the nodes have hung up", func() bool {
			return !slices.ContainsFunc(slices.Collect(peer.Sessions()), func(s *sdk.ServerSession) bool { return s.InitializeParams() != nil })
		})
		here.act("connect").Want(200)
		there.invoke("d", `{}`).WantData(`{"content":[{"text":"paged d"}]}`)
		a.Admin("other").Do("POST", here.path+"/tools/d/invoke", nil).WantError(404, 40006)
	}, "LARKPAL_TENANT_NETWORKS", "127.0.0.1/32")
}

func TestMCPFailuresShowInTheStatus(t *testing.T) {
	t.Parallel()
	_, working := mcpPaged(t, "late", "a")
	var mode atomic.Value
	mode.Store("refuse")
	released := make(chan struct{})
	site := toolSite(t, func(w http.ResponseWriter, r *http.Request) {
		switch mode.Load() {
		case "refuse":
			http.Error(w, "no", http.StatusUnauthorized)
			return
		case "hang":
			<-released
		}
		working.Config.Handler.ServeHTTP(w, r)
	})
	admin := servertest.Start(t, nil).Admin("default")
	created := admin.Do("POST", mcpPath, `{"name":"late","transport":"http","config":{"url":"`+site+`/?key=long-s3cret"}}`).Want(201)
	toolWantText(t, created.WantData(`{"status":"error","tools_count":0,"connected_at":null}`), "Unauthorized", "s3cret")
	server := mcpHandle{admin, created.ID(), mcpPath + "/" + created.ID()}
	server.act("connect").WantError(502, 40007)

	mode.Store("hang")
	admin.Do("PATCH", server.path, `{"config":{"timeout_ms":100}}`).WantData(`{"status":"connecting"}`)
	server.act("connect").WantError(504, 40008)
	close(released)
	chattest.Eventually(t, "the server is connected", func() bool { return admin.Do("GET", server.path, nil).Data("status") == "connected" })
}

func TestMCPSessionThatHangsIsReplaced(t *testing.T) {
	t.Parallel()
	peer, _ := mcpPaged(t, "stuck", "a")
	var stuck atomic.Pointer[sdk.ServerSession]
	peer.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, r sdk.Request) (sdk.Result, error) {
			if method == "tools/list" && r.GetSession() == stuck.Load() {
				<-t.Context().Done() // not ctx: a client that hangs up may never send its cancellation
			}
			return next(ctx, method, r)
		}
	})
	site := toolSite(t, sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return peer }, nil).ServeHTTP)
	admin := servertest.Start(t, nil).Admin("default")
	id := admin.Do("POST", mcpPath, `{"name":"stuck","transport":"sse","config":{"url":"`+site+`","timeout_ms":1000}}`).Want(201).ID()
	server := mcpHandle{admin, id, mcpPath + "/" + id}
	connects := func() bool { return server.act("connect").Status == 200 }
	chattest.Eventually(t, "the server is connected", connects)
	chattest.Eventually(t, "it has one session", func() bool { return len(slices.Collect(peer.Sessions())) == 1 })

	stuck.Store(slices.Collect(peer.Sessions())[0])
	server.act("refresh-tools").WantError(504, 40008)
	chattest.Eventually(t, "a new session answers", connects)
}
