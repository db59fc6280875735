package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/larkpal/larkpal/adapters/mcp"
	"github.com/larkpal/larkpal/hub/logtest"
	"github.com/larkpal/larkpal/hub/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// host is an address at which MCP servers come and go.
type host struct {
	*httptest.Server
	t       *testing.T
	wrap    func(*sdk.Server) http.Handler
	handler atomic.Pointer[http.Handler]
	log     logtest.Log
}

// overEachTransport runs a test against a host that is down.
func overEachTransport(t *testing.T, test func(*testing.T, *host)) {
	always := func(s *sdk.Server) func(*http.Request) *sdk.Server {
		return func(*http.Request) *sdk.Server { return s }
	}
	for name, wrap := range map[string]func(*sdk.Server) http.Handler{
		"streamable": func(s *sdk.Server) http.Handler { return sdk.NewStreamableHTTPHandler(always(s), nil) },
		"stateless": func(s *sdk.Server) http.Handler {
			return sdk.NewStreamableHTTPHandler(always(s), &sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
		},
		"SSE": func(s *sdk.Server) http.Handler { return sdk.NewSSEHandler(always(s), nil) },
	} {
		t.Run(name, func(t *testing.T) { test(t, newHost(t, wrap)) })
	}
}

func newHost(t *testing.T, wrap func(*sdk.Server) http.Handler) *host {
	h := &host{t: t, wrap: wrap}
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler := h.handler.Load()
		if handler == nil {
			panic(http.ErrAbortHandler)
		}
		(*handler).ServeHTTP(w, r)
	}))
	t.Cleanup(h.Close)
	return h
}

// start serves a new server, which knows no earlier session and lists two tools a page.
func (h *host) start(tools map[string]sdk.ToolHandler) {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{PageSize: 2})
	for name, handler := range tools {
		server.AddTool(&sdk.Tool{Name: name, Description: name, InputSchema: map[string]any{"type": "object"}}, handler)
	}
	h.handler.Store(new(h.wrap(server)))
	h.t.Cleanup(func() {
		for session := range server.Sessions() {
			session.Close()
		}
	})
}

func (h *host) stop() {
	h.handler.Store(nil)
	h.CloseClientConnections()
}

func (h *host) connect() *mcp.Client {
	address := strings.Replace(h.URL, "//", "//user:secret@", 1) + "/secret/mcp?key=secret"
	client, err := mcp.New(address, h.log.Logger(slog.LevelInfo))
	if err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(func() {
		client.Close()
		if strings.Contains(h.log.String(), "secret") {
			h.t.Errorf("the log holds a credential:\n%s", &h.log)
		}
	})
	return client
}

// list returns the tools by description, which is their name on the server.
func list(t *testing.T, client *mcp.Client) map[string]tool.Tool {
	t.Helper()
	tools, err := client.Tools(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]tool.Tool{}
	for _, listed := range tools {
		byName[listed.Description] = listed
	}
	return byName
}

func echo(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: req.Params.Name + string(req.Params.Arguments)}}}, nil
}

func returning(result *sdk.CallToolResult, err error) sdk.ToolHandler {
	return func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) { return result, err }
}

var none = json.RawMessage("{}")

func TestNewRejectsABadURL(t *testing.T) {
	for _, address := range []string{"", "localhost:8080/mcp", "ftp://127.0.0.1", "http://user:secret@127.0.0.1:port"} {
		if _, err := mcp.New(address, nil); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: error = %v", address, err)
		}
	}
}

func TestToolsAreListedAndCalled(t *testing.T) {
	overEachTransport(t, func(t *testing.T, h *host) {
		served := map[string]sdk.ToolHandler{"files_read": echo, "files.read": echo, "查询价格": echo, "查询库存": echo, strings.Repeat("x", 100): echo}
		h.start(served)
		tools := list(t, h.connect())
		if len(tools) != len(served) || tools["files_read"].Name != "files_read" {
			t.Fatalf("tools = %v", tools)
		}
		for name, listed := range tools {
			if listed.Name != tool.LegalName(name) || listed.OriginalName != name || string(listed.Parameters) != `{"properties":{},"type":"object"}` {
				t.Errorf("%s is offered as %s with %s", name, listed.Name, listed.Parameters)
			}
			const arguments = `{"id":9007199254740993}`
			if output, err := listed.Call(t.Context(), json.RawMessage(arguments)); output != name+arguments {
				t.Errorf("%s gave %q, %v", name, output, err)
			}
		}
	})
}

func TestNoMoreToolsThanProvidersTake(t *testing.T) {
	h := newHost(t, func(s *sdk.Server) http.Handler {
		return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, nil)
	})
	served := map[string]sdk.ToolHandler{}
	for i := range 130 {
		served[fmt.Sprint("t", i)] = echo
	}
	h.start(served)
	if n := len(list(t, h.connect())); n != 128 || !strings.Contains(h.log.String(), "too many tools") {
		t.Errorf("%d tools; log:\n%s", n, &h.log)
	}
}

func TestResults(t *testing.T) {
	overEachTransport(t, func(t *testing.T, h *host) {
		h.start(map[string]sdk.ToolHandler{
			"mixed": returning(&sdk.CallToolResult{Content: []sdk.Content{
				&sdk.TextContent{Text: "你好"},
				&sdk.ImageContent{MIMEType: "image/png", Data: []byte("png")},
				&sdk.ResourceLink{Name: "notes", URI: "file:///notes"},
				&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "file:///a", Text: "inside"}},
			}}, nil),
			"structured": returning(&sdk.CallToolResult{StructuredContent: map[string]any{"n": 1}}, nil),
			"failed":     returning(&sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: "out of stock"}}}, nil),
			"refused":    returning(nil, errors.New("not today")),
		})
		tools := list(t, h.connect())
		for name, want := range map[string]string{
			"mixed":      "你好\n[3 bytes of image/png, not shown]\n[notes](file:///notes)\ninside",
			"structured": `{"n":1}`,
			"failed":     "error: out of stock",
			"refused":    "error: not today",
		} {
			got, err := tools[name].Call(t.Context(), none)
			if err != nil {
				got = "error: " + err.Error()
			}
			if got != want {
				t.Errorf("%s gave %q", name, got)
			}
		}
	})
}

func TestAServerThatComesAndGoes(t *testing.T) {
	overEachTransport(t, func(t *testing.T, h *host) {
		client := h.connect()
		expectDown := func() {
			t.Helper()
			if tools, err := client.Tools(t.Context()); len(tools) > 0 || err == nil || strings.Contains(err.Error(), "secret") {
				t.Fatalf("while it is down: %d tools, error %v", len(tools), err)
			}
		}
		expectDown()
		h.start(map[string]sdk.ToolHandler{"a": echo})
		a := list(t, client)["a"]

		h.stop()
		if _, err := a.Call(t.Context(), none); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("a call while it is down: %v", err)
		}
		expectDown()
		h.start(map[string]sdk.ToolHandler{"a": echo})
		if output, err := a.Call(t.Context(), none); output != "a{}" {
			t.Errorf("a call in the same run, once it is back: %q, %v", output, err)
		}

		h.stop()
		h.start(map[string]sdk.ToolHandler{"b": echo})
		if output, err := list(t, client)["b"].Call(t.Context(), none); output != "b{}" {
			t.Errorf("after a restart between runs: %q, %v", output, err)
		}
		if log := h.log.String(); !strings.Contains(log, "no tools until") || !strings.Contains(log, "connected to") {
			t.Errorf("log:\n%s", log)
		}
	})
}

func TestAServerThatHangsDoesNotHoldUpRuns(t *testing.T) {
	t.Parallel()
	h := newHost(t, func(*sdk.Server) http.Handler {
		return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	})
	h.start(nil)
	client := h.connect()
	for range 100 {
		if _, err := client.Tools(t.Context()); err == nil {
			t.Fatal("no error")
		}
	}
	client.Close()
}

func TestCancelAndCloseEndACall(t *testing.T) {
	t.Parallel()
	overEachTransport(t, func(t *testing.T, h *host) {
		interrupt := make(chan func(), 1)
		h.start(map[string]sdk.ToolHandler{"stuck": func(ctx context.Context, _ *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			go (<-interrupt)()
			select {
			case <-ctx.Done():
			case <-t.Context().Done():
			}
			return &sdk.CallToolResult{}, nil
		}})
		client := h.connect()

		ctx, cancel := context.WithCancel(t.Context())
		interrupt <- cancel
		if _, err := list(t, client)["stuck"].Call(ctx, none); !errors.Is(err, context.Canceled) {
			t.Errorf("after a cancel: %v", err)
		}
		interrupt <- func() { client.Close() }
		if _, err := list(t, client)["stuck"].Call(t.Context(), none); err == nil {
			t.Error("no error after Close")
		}
	})
}
