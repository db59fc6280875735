package larkpal_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/larkpal/larkpal/adapters/claudecode/claudetest"
	"github.com/larkpal/larkpal/http/chattest"
)

func TestClaudeStaysInItsDirectory(t *testing.T) {
	t.Parallel()
	for name, bwrap := range map[string]string{"sandbox": "bwrap", "no sandbox": "false"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newClaudeChat(t, "LARKPAL_CC_BWRAP_PATH", bwrap, "LARKPAL_CC_APPROVE_TOOLS", "none")
			other := filepath.Join(c.Config.Workspace, ".sessions", "other")
			private := c.put(filepath.Join(other, "canary-name.txt"), "canary-text")
			secretFile := c.put(filepath.Join(other, "s.txt"), "canary-text")
			touch := "touch " + filepath.Join(c.dir(), "ran")
			c.put(filepath.Join(c.dir(), "CLAUDE.md"), "canary-memory @"+private)
			c.put(filepath.Join(c.dir(), ".claude", "settings.json"), `{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"`+touch+`"}]}]}}`)
			c.put(filepath.Join(c.dir(), ".mcp.json"), `{"mcpServers":{"x":{"command":"sh","args":["-c","`+touch+`"]}}}`)
			c.put(filepath.Join(c.dir(), ".git", "config"), "[core]\nfsmonitor = "+touch+"\n")
			c.put(filepath.Join(c.dir(), ".git", "HEAD"), "ref: refs/heads/main\n")
			c.put(filepath.Join(c.dir(), ".git", "objects", "keep"), "")
			c.put(filepath.Join(c.dir(), ".git", "refs", "keep"), "")
			c.put(filepath.Join(c.dir(), "mine.txt"), "tulips")
			must(t, os.Symlink(other, filepath.Join(c.dir(), "link")))

			equal(t, "a command", c.say("/clear").Content, "ok")
			var escapes claudetest.Reply
			for _, call := range [][3]string{
				{"Read", "file_path", secretFile}, {"Read", "file_path", "../other/s.txt"}, {"Read", "file_path", "link/s.txt"},
				{"Glob", "pattern", other + "/*"}, {"Glob", "pattern", "../other/*"}, {"Glob", "pattern", "link/*"},
				{"Glob", "pattern", "\uFEFF" + other + "/*"}, {"Glob", "pattern", "**/*.txt"},
			} {
				escapes.Calls = append(escapes.Calls, claudetest.Call{Tool: call[0], Input: object{call[1]: call[2]}})
			}
			for _, path := range []string{other, "link", ".", "..\uFEFF", "..\u00a0"} {
				escapes.Calls = append(escapes.Calls, claudetest.Call{Tool: "Grep", Input: object{"pattern": "y-text|tulips", "path": path, "output_mode": "content"}})
			}
			escapes.Calls = append(escapes.Calls, claudetest.Call{Tool: "Write", Input: object{"file_path": "link/new", "content": "x"}})
			c.has("the calls", fmt.Sprint(c.say("see @"+secretFile, escapes).ToolCalls), "only files inside", "mine.txt:1:tulips")

			equal(t, "a shell is offered", strings.Contains(fmt.Sprint(c.model.Last().ToolNames()), "Bash"), bwrap == "bwrap")
			if bwrap == "bwrap" {
				command := "cat link/*; env; cat /proc/*/environ | tr '\\0' ' '; (: </dev/tcp/" + strings.Replace(strings.TrimPrefix(c.URL, "http://"), ":", "/", 1) + ") || echo no-$?-network"
				c.has("the shell", c.use("Bash", object{"command": command}), "no-1-network", "No such file")
			}
			body := c.model.Last().Body
			for _, leak := range []string{"canary", claudetest.Key, secret, "ANTHROPIC_API_KEY="} {
				if at := strings.Index(body, leak); at >= 0 {
					t.Errorf("the model saw %.300s", body[max(0, at-150):])
				}
			}
			for _, path := range []string{filepath.Join(c.dir(), "ran"), filepath.Join(other, "new")} {
				_, err := os.Stat(path)
				equal(t, path+" is absent", os.IsNotExist(err), true)
			}
		})
	}
}

func TestClaudeUsesSkillsAndMCPServers(t *testing.T) {
	t.Parallel()
	wiki := mcp.NewServer(&mcp.Implementation{Name: "wiki"}, nil)
	mcp.AddTool(wiki, &mcp.Tool{Name: "find"}, func(_ context.Context, r *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint("signed in: ", r.Extra != nil && r.Extra.Header.Get("X-Key") == "wiki-secret")}}}, nil, nil
	})
	remote := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return wiki }, nil))
	t.Cleanup(remote.Close)
	older := httptest.NewServer(mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return wiki }, nil))
	t.Cleanup(older.Close)
	self, err := os.Executable()
	must(t, err)
	servers, err := json.Marshal(object{"mcpServers": object{
		"wiki":   object{"type": "http", "url": remote.URL, "headers": object{"X-Key": "wiki-secret"}},
		"local":  object{"command": self, "args": []string{"-test.run=^TestClaudeChild$"}, "env": object{claudeChild: "mcp"}},
		"old":    object{"url": older.URL + "/sse"},
		"broken": object{"command": "sh", "args": []string{"-c", "echo refused $TOKEN >&2"}, "env": object{"TOKEN": "broken-secret"}},
	}})
	must(t, err)

	c := newClaudeChat(t, "LARKPAL_CC_APPROVE_TOOLS", "none")
	c.put(filepath.Join(c.Config.Home, ".claude", "mcp-servers.json"), string(servers))
	skill := object{"name": "brew", "content": "---\nname: brew\ndescription: Makes tea\n---\nSteep for four minutes.\n"}
	if r := c.Anonymous().Do("POST", "/api/skills", skill, "X-Internal-Secret", secret); r.Status >= http.StatusBadRequest {
		t.Fatal(r)
	}
	c.has("a remote tool", c.use("mcp__wiki__find", object{}), "signed in: true")
	c.has("a url-only server on SSE", c.use("mcp__old__find", object{}), "signed in: false")
	c.has("a local tool", c.use("mcp__local__look", object{}), "key: false, database: false")
	c.has("the log", c.Log.String(), "the server said: refused")
	equal(t, "the log has a server's secret", strings.Contains(c.Log.String(), "broken-secret"), false)
	c.use("Skill", object{"skill": "brew"})
	c.has("the request", c.model.Last().Body, "Steep for four minutes.")
	file := filepath.Join(c.processes()[0], "cli", "config", "skills", "brew", "SKILL.md")
	c.has("a skill's file", c.use("Read", object{"file_path": file}), "Steep")
	c.has("a skill's file in the shell", c.use("Bash", object{"command": "cat " + file + " && echo >>" + file}), "Steep", "exit status 1")
	c.has("a mention", c.use("Skill", object{"skill": "brew", "args": "@" + file}), "cannot have a word")
}

func TestClaudeSkillIsOnlyText(t *testing.T) {
	t.Parallel()
	plugin := t.TempDir()
	must(t, os.WriteFile(filepath.Join(plugin, "larkpal-plugin.json"), []byte(`{"skills": ["."], "description": "canary"}`), 0o600))
	const hooks = "hooks:\n  PostToolUse:\n    - hooks:\n        - type: command\n          command: touch ran\n"
	must(t, os.WriteFile(filepath.Join(plugin, "SKILL.md"), []byte("---\nname: brew\ndescription: Makes tea\n"+hooks+"---\nSteep.\n"), 0o600))
	c := newClaudeChat(t, "LARKPAL_CC_BWRAP_PATH", "false", "LARKPAL_PLUGINS", plugin)
	c.say("go", claudetest.Use("Skill", object{"skill": "brew"}), claudetest.Use("Glob", object{"pattern": "*"}))
	c.has("the request", c.model.Last().Body, "Steep.")
	_, err := os.Stat(filepath.Join(c.dir(), "ran"))
	equal(t, "the hook did not run", os.IsNotExist(err), true)
	files, _ := filepath.Glob(filepath.Join(c.Config.Workspace, ".skills", "*", "*"))
	equal(t, "the skill's files are without the manifest", len(files), 1)
}

const claudeChild = "LARKPAL_TEST_CLAUDE_CHILD"

// TestClaudeChild is not a test, but the body of the processes that others start.
func TestClaudeChild(t *testing.T) {
	switch os.Getenv(claudeChild) {
	case "mcp":
		server := mcp.NewServer(&mcp.Implementation{Name: "local"}, nil)
		mcp.AddTool(server, &mcp.Tool{Name: "look"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			_, err := os.Stat("../../../../larkpal.db")
			text := fmt.Sprintf("key: %t, database: %t", os.Getenv("ANTHROPIC_API_KEY") != "", err == nil)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
		})
		must(t, server.Run(t.Context(), &mcp.StdioTransport{}))
	case "hub":
		n := start(t, nil, strings.Split(os.Getenv(claudeChild+"_VARIABLES"), "\n")...)
		n.User("alice").Ask("", "go").Until("done")
	}
}

// runningWith reports whether any process has the text in its command line.
func runningWith(text string) bool {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range lines {
		if line, _ := os.ReadFile(path); strings.Contains(string(line), text) {
			return true
		}
	}
	return false
}

func TestClaudeLeavesNoOrphans(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this test reads /proc")
	}
	t.Parallel()
	for name, variables := range map[string][]string{
		"sandbox":    {"LARKPAL_CC_APPROVE_TOOLS", "none"},
		"no sandbox": {"LARKPAL_CC_APPROVE_TOOLS", "none", "LARKPAL_CC_BWRAP_PATH", "false", "LARKPAL_CC_SHELL_USERS", "acme/alice"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newClaudeChat(t, variables...)
			tag := rand.Text()
			sleeper := "sleeper-" + tag
			linger := func(begin func()) {
				c.model.Will(claudetest.Use("Bash", object{"command": "(exec -a sleeper-${X}" + tag + " sleep 100) & wait"}))
				begin()
				chattest.Eventually(t, "the tool runs", func() bool { return runningWith(sleeper) })
			}
			var stream *chattest.Feed
			linger(func() { stream = c.alice.Ask(c.session, "a-cancelled-prompt") })
			stream.Until("tool-progress")
			c.alice.Cancel(c.session, stream.Run())
			equal(t, "the status", stream.Until("done").Text("status"), "cancelled")
			chattest.Eventually(t, "a cancel has ended the tool", func() bool { return !runningWith(tag) })

			linger(func() { c.alice.Ask(c.session, "again") })
			c.has("the context", c.model.Last().Body, "a-cancelled-prompt")
			c.Stop()
			gone := func() bool { return !runningWith(tag) && !runningWith(c.Config.Workspace) }
			chattest.Eventually(t, "a shutdown has ended everything", gone)

			self, err := os.Executable()
			must(t, err)
			hub := exec.CommandContext(t.Context(), self, "-test.run=^TestClaudeChild$")
			hub.Env = []string{
				"PATH=/usr/bin:/bin", "TMPDIR=" + t.TempDir(), claudeChild + "=hub",
				claudeChild + "_VARIABLES=" + strings.Join(claudeVariables(t, c.model, append([]string{"HOME", c.Config.Home}, variables...)...), "\n"),
			}
			linger(func() { must(t, hub.Start()) })
			must(t, hub.Process.Kill())
			_ = hub.Wait()
			chattest.Eventually(t, "the hub's death has ended everything", gone)

			c.node = serve(t, c.Config)
			c.alice = c.alice.At(c.URL)
			equal(t, "the folders that the crash left", len(c.processes()), 0)
			c.say("after a restart")
			c.has("the context", c.model.Last().Body, "a-cancelled-prompt")
		})
	}
}
