package larkpal_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/adapters/claudecode/claudetest"
	"github.com/larkpal/larkpal/adapters/npmtest"
	"github.com/larkpal/larkpal/adapters/sandbox"
	"github.com/larkpal/larkpal/http/chattest"
)

// claudeChat is one user's conversation with the real CLI.
type claudeChat struct {
	*node
	model   *claudetest.Server
	alice   chattest.Client
	session string
}

func claudeVariables(t testing.TB, model *claudetest.Server, more ...string) []string {
	_, err := sandbox.Open(t.Context(), "bwrap")
	npmtest.Require(t, err)
	return append([]string{"ANTHROPIC_API_KEY", claudetest.Key, "ANTHROPIC_BASE_URL", model.URL, "LARKPAL_CC_PATH", claudetest.CLI(t)}, more...)
}

func newClaudeChat(t *testing.T, variables ...string) *claudeChat {
	model := claudetest.NewServer(t)
	return claudeChatAt(start(t, nil, claudeVariables(t, model, variables...)...), model)
}

func claudeChatAt(n *node, model *claudetest.Server) *claudeChat {
	alice := n.User("alice")
	return &claudeChat{n, model, alice, alice.NewSession()}
}

func (c *claudeChat) dir() string { return filepath.Join(c.Config.Workspace, ".sessions", c.session) }

// send posts a body, has the model give the replies, and returns the stored answer.
func (c *claudeChat) send(body object, replies ...claudetest.Reply) chattest.Message {
	c.T.Helper()
	c.model.Will(replies...)
	body["session_id"] = c.session
	stream, err := c.alice.TryStream(body)
	must(c.T, err)
	defer stream.Close()
	stream.Until("done")
	return c.last()
}

func (c *claudeChat) say(prompt string, replies ...claudetest.Reply) chattest.Message {
	c.T.Helper()
	return c.send(object{"prompt": prompt}, replies...)
}

func (c *claudeChat) last() chattest.Message {
	answers := c.alice.Answers(c.session)
	return answers[len(answers)-1]
}

// use has the model call a tool, and returns the call as text.
func (c *claudeChat) use(tool string, input object) string {
	c.T.Helper()
	return fmt.Sprint(c.say("go", claudetest.Use(tool, input)).ToolCalls)
}

func (c *claudeChat) has(what, text string, parts ...string) {
	c.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			c.T.Errorf("%s lacks %q: %.900s\n%s", what, part, text, strings.Join(c.warnings(), ""))
		}
	}
}

func (c *claudeChat) warnings() (lines []string) {
	for line := range strings.Lines(c.Log.String()) {
		if strings.Contains(line, "WARN") {
			lines = append(lines, line)
		}
	}
	return lines
}

func (c *claudeChat) put(path, text string) string {
	c.T.Helper()
	must(c.T, os.MkdirAll(filepath.Dir(path), 0o700))
	must(c.T, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// processes returns the private folders of the live CLIs.
func (c *claudeChat) processes() []string {
	folders, _ := filepath.Glob(filepath.Join(c.Config.Workspace, ".claude-code", "*", "*"))
	return folders
}

func TestClaudeChats(t *testing.T) {
	t.Parallel()
	c := newClaudeChat(t)
	c.model.Will(claudetest.Reply{Thinking: "hmm", Text: "Hello Ada"})
	first := c.alice.Ask(c.session, "I am Ada").Until("done").Data["usage"]
	c.has("the answer", fmt.Sprint(c.last()), "Hello Ada hmm", "completed")
	c.has("the usage", fmt.Sprint(first), "promptTokens:1000", "completionTokens:100", "costUsd")
	process := fmt.Sprint(c.processes())

	equal(t, "the second usage", fmt.Sprint(c.alice.Ask(c.session, "who am I?").Until("done").Data["usage"]), fmt.Sprint(first))
	c.has("the context", c.model.Last().Body, "I am Ada", "Hello Ada")
	equal(t, "the process", fmt.Sprint(c.processes()), process)
	equal(t, "the tools", fmt.Sprint(c.model.Last().ToolNames()), "[AskUserQuestion Edit Glob Grep NotebookEdit Read Write mcp__larkpal__Bash]")

	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	files := []object{{"name": "a.png", "contentBase64": picture.Bytes()}, {"name": "notes.txt", "contentBase64": []byte("tulips")}}
	c.send(object{"prompt": "look", "attachments": files}, claudetest.Use("Read", object{"file_path": "notes.txt"}))
	c.has("the request", c.model.Last().Body, `"media_type":"image/png"`, filepath.Join(c.dir(), "notes.txt"), "tulips")

	big := c.put(filepath.Join(c.dir(), "big.txt"), strings.Repeat(strings.Repeat("x", 999)+"\n", 8<<10))
	answer := c.say("a 16 MB line", claudetest.Use("Read", object{"file_path": big, "limit": 1}), claudetest.Use("Write", object{"file_path": big, "content": "small"}))
	data, _ := os.ReadFile(big)
	equal(t, "the file and the answer", string(data)+" "+answer.Content, "small ok")

	c.put(filepath.Join(c.Config.Home, ".claude", "CLAUDE.md"), "You are a lighthouse. \xc4\xe3\xba\xc3") // GBK
	c.say("again")
	c.has("the request", c.model.Last().Body, "You are a lighthouse. 你好", "Hello Ada")

	state := filepath.Join(c.Config.Workspace, ".claude-code")
	equal(t, "that the CLI has a transcript", len(holders(t, state, "I am Ada")) > 0, true)
	c.alice.Do("DELETE", "/api/chat/sessions/"+c.session, nil).Want(http.StatusNoContent)
	equal(t, "processes after a delete", len(c.processes()), 0)
	equal(t, "transcripts after a delete", fmt.Sprint(holders(t, state, "I am Ada")), "[]")
}

func TestClaudeAsksOnEveryDevice(t *testing.T) {
	t.Parallel()
	c := newClaudeChat(t)
	phone := c.alice.Dial("channel=mobile")
	decide := func(reply claudetest.Reply, decision object) string {
		c.model.Will(reply)
		stream := c.alice.Ask(c.session, "go")
		decision["approval_id"] = phone.Until("chat.approval").Text("approval_id")
		phone.Send("chat.approve", "req", decision)
		phone.Until("chat.end")
		stream.Until("done")
		return fmt.Sprint(c.last().ToolCalls)
	}
	c.has("an allowed call", decide(claudetest.Use("Bash", object{"command": "echo $((6*7))x"}), object{"allow": true}), "42x", ":Bash")
	c.has("a denied call", decide(claudetest.Use("mcp__larkpal__Bash", object{"command": "touch no"}), object{"allow": false}), "did not allow")
	_, err := os.Stat(filepath.Join(c.dir(), "no"))
	equal(t, "the denied command left no file", os.IsNotExist(err), true)

	options := []object{{"label": "Tea", "description": "hot"}, {"label": "Milk", "description": "cold"}}
	question := object{"questions": []object{{"question": "Which?", "header": "Drink", "multiSelect": false, "options": options}}}
	c.has("a question", decide(claudetest.Use("AskUserQuestion", question), object{"allow": true, "answers": object{"Which?": "Cocoa"}}), "Cocoa")
}

func TestClaudeFailuresAndLimits(t *testing.T) {
	t.Parallel()
	c := newClaudeChat(t, "CLAUDE_MODEL", "sonnet", "LARKPAL_CC_MODELS", "haiku", "LARKPAL_CC_MAX_TURNS", "2")
	failed := c.say("hi", claudetest.Fail(http.StatusUnauthorized, "bad key "+claudetest.Key))
	c.has("a refused key", fmt.Sprint(failed.Status, failed.Error), "error", "60003", "[key]")
	equal(t, "its text", failed.Content, "")

	for _, fault := range []claudetest.Fault{claudetest.Drop, claudetest.ErrorEvent} {
		answer := c.say("hi", claudetest.Reply{Text: "a false start", Fault: fault}, claudetest.Say("the answer"))
		equal(t, fmt.Sprint("the text after fault ", fault), answer.Content, "the answer")
	}

	glob := claudetest.Use("Glob", object{"pattern": "*"})
	limited := c.send(object{"prompt": "hi", "options": object{"maxTurns": 50}}, glob, glob, glob, glob)
	equal(t, "the turn limit", fmt.Sprint(limited.FinishReason, len(limited.ToolCalls)), "tool_calls2")

	c.has("a flag as a model", fmt.Sprint(c.send(object{"prompt": "hi", "options": object{"model": "--tools=default"}}).Error), "60002")
	c.has("a budget", fmt.Sprint(c.send(object{"prompt": "hi", "options": object{"maxBudgetUsd": 0.0001}}, glob, glob).Error), "budget")
	equal(t, "a budget below what earlier runs spent", c.send(object{"prompt": "hi", "options": object{"model": "haiku", "maxBudgetUsd": 0.01}}, glob).Content, "ok")
	c.has("the model", c.model.Last().Model, "haiku")
}

func TestClaudeFollowsAScenario(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "reader.json"), []byte(`{"systemPrompt": "Only read.", "tools": ["G*"], "maxTurns": 1}`), 0o600))
	c := newClaudeChat(t, "LARKPAL_AGENT_SCENARIO_DIRS", dir, "LARKPAL_CC_APPROVE_TOOLS", "none")
	answer := c.send(object{"prompt": "hi", "options": object{"scenario": "reader", "maxTurns": 9}}, claudetest.Use("Bash", object{"command": "true"}))
	c.has("the request", c.model.Last().Body, "Only read.")
	c.has("a tool that is not offered", fmt.Sprint(answer.ToolCalls), "isError:true")
	equal(t, "the tools and the end", fmt.Sprint(c.model.Last().ToolNames(), answer.FinishReason), "[Glob Grep]tool_calls")
}

func TestClaudeWatchdog(t *testing.T) {
	t.Parallel()
	c := newClaudeChat(t, "LARKPAL_CC_WATCHDOG", "2", "LARKPAL_CC_IDLE_TIMEOUT", "1")
	c.has("a stall", fmt.Sprint(c.say("hi", claudetest.Reply{Text: "so", Fault: claudetest.Stall}).Error), "silent")
	chattest.Eventually(t, "a new process answers", func() bool { return c.say("hi").Content == "ok" })
	chattest.Eventually(t, "the idle process is gone", func() bool { return len(c.processes()) == 0 })
}

func TestClaudeKeepsContextAcrossEvictionAndNodes(t *testing.T) {
	t.Parallel()
	model, cluster := claudetest.NewServer(t), newCluster(t)
	variables := claudeVariables(t, model, "LARKPAL_CC_MAX_PROCESSES", "1")
	c := claudeChatAt(cluster.Node(nil, variables...), model)
	elsewhere := *c
	elsewhere.alice = c.alice.At(cluster.Node(nil, variables...).URL)

	c.say("first-prompt", claudetest.Say("first-answer"))
	claudeChatAt(c.node, model).say("another conversation")
	equal(t, "the processes", len(c.processes()), 1)
	c.say("second-prompt", claudetest.Say("second-answer"))
	c.has("the context after eviction", model.Last().Body, "first-prompt", "first-answer")
	elsewhere.say("third-prompt", claudetest.Say("third-answer"))
	c.has("the context on another node", model.Last().Body, "first-answer", "second-answer")
	c.say("back")
	c.has("the context on the first node", model.Last().Body, "second-answer", "third-prompt", "third-answer")
}

func TestClaudeCompletionReturnsItsResultFile(t *testing.T) {
	t.Parallel()
	c := newClaudeChat(t)
	c.model.Will(claudetest.Use("Bash", object{"command": "true"}), claudetest.Use("Write", object{"file_path": "out.json", "content": `{"flower":"tulip"}`}))
	body := object{"taskId": "t1", "prompt": "work", "options": object{"resultFileName": "out.json"}}
	response := c.Anonymous().Do("POST", "/api/agent/completion", body, "X-Internal-Secret", secret).Want(http.StatusOK)
	c.has("the result", string(response.Body), "tulip")
	c.has("the denial", c.model.Last().Body, "nobody is there")
	equal(t, "the processes", len(c.processes()), 0)
}

func TestClaudeThatCannotStart(t *testing.T) {
	t.Parallel()
	old := filepath.Join(t.TempDir(), "claude")
	must(t, os.WriteFile(old, []byte("#!/bin/sh\necho '2.1.99 (Claude Code)'\n"), 0o700))
	for want, given := range map[string][2]string{
		"ANTHROPIC_API_KEY":      {"ANTHROPIC_API_KEY", ""},
		"ANTHROPIC_BASE_URL":     {"ANTHROPIC_BASE_URL", "nowhere"},
		"LARKPAL_CC_PATH":        {"LARKPAL_CC_PATH", old + "-missing"},
		"or later is needed":     {"LARKPAL_CC_PATH", old},
		"LARKPAL_CC_SHELL_USERS": {"LARKPAL_CC_SHELL_USERS", "alice"},
	} {
		vars := map[string]string{
			"HOME": t.TempDir(), "LARKPAL_RUNTIME": "claude-code", "ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": "http://127.0.0.1", "LARKPAL_CC_PATH": old,
		}
		vars[given[0]] = given[1]
		cfg, err := larkpal.LoadConfig(vars)
		must(t, err)
		if _, err = larkpal.New(t.Context(), cfg); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("with %v, the error is %v", given, err)
		}
	}
}

func TestClaudeShellIsBounded(t *testing.T) {
	t.Parallel()
	c := newClaudeChat(t, "LARKPAL_CC_APPROVE_TOOLS", "none")
	c.has("a slow command", c.use("Bash", object{"command": "sleep 60", "timeout": 300}), "stopped after 300ms", "isError:true")
	output := c.say("go", claudetest.Use("Bash", object{"command": "seq 100000"})).ToolCalls[0]["output"].(string)
	c.has("a long output", output, "1\n2\n3\n", "bytes left out", "99999\n100000")
	equal(t, "it is cut to size", len(output) < 30_100, true)
}

func TestClaudeWaitsForAFreeProcess(t *testing.T) {
	t.Parallel()
	c := newClaudeChat(t, "LARKPAL_CC_MAX_PROCESSES", "1")
	c.model.Will(claudetest.Use("Bash", object{"command": "true"}))
	holder := c.alice.Ask(c.session, "hold the process")
	holder.Until("approval")
	waiter := c.User("bob").Ask("", "wait for it")
	equal(t, "processes", len(c.processes()), 1)
	c.alice.Cancel(c.session, "")
	equal(t, "the waiting run", waiter.Until("done").Text("status"), "completed")
}

func TestClaudeKeepsProcessesForOtherUsers(t *testing.T) {
	t.Parallel()
	c := newClaudeChat(t, "LARKPAL_CC_MAX_PROCESSES", "2")
	c.model.Will(claudetest.Use("Bash", object{"command": "true"}))
	c.alice.Ask(c.session, "first").Until("approval")
	second := c.alice.Ask("", "second")
	equal(t, "another user's run", c.User("bob").Ask("", "hi").Until("done").Text("status"), "completed")
	equal(t, "her second run, meanwhile", c.alice.History(second.Session())[1].Status, "running")
}

func TestClaudeAsksForToolsListedWithSpaces(t *testing.T) {
	t.Parallel()
	c := newClaudeChat(t, "LARKPAL_CC_APPROVE_TOOLS", "Write Bash")
	c.model.Will(claudetest.Use("Bash", object{"command": "touch ran"}))
	c.alice.Ask(c.session, "go").Until("approval")
}
