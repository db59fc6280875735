package agent_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	mock "github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

func (c *chat) offered() string {
	var names []string
	for _, t := range c.lastRequest().Tools {
		names = append(names, t.Function.Name)
	}
	return strings.Join(names, " ")
}

func TestScenario(t *testing.T) {
	path := filepath.Join(t.TempDir(), "CLAUDE.md")
	if err := os.WriteFile(path, []byte("Be kind."), 0o600); err != nil {
		t.Fatal(err)
	}
	forbidden := newTool("delete", func(context.Context) (string, error) {
		t.Error("a tool outside the list ran")
		return "", nil
	})
	renamed := tool.Tool{Name: tool.LegalName("crm.find"), OriginalName: "crm.find"}
	c := newChat(t, agent.Config{SystemPromptFile: path, Tools: tool.List{echo, forbidden, renamed}, AskUser: true},
		mock.NewServer(mock.Reply{mock.ToolCall("a", "delete")}))
	c.Kit = run.Kit{SystemPrompt: "Sell tea.", Tools: []string{"ec*", "crm.*"}, MaxTurns: 2, Skills: []run.Skill{{Name: "unreadable"}}}

	if answer := c.Ask(t.Context(), protocol.Prompt{Text: "go", Options: protocol.Options{MaxTurns: 5}}).Answer; answer.Steps != 2 {
		t.Errorf("answer = %+v", answer)
	}
	c.expectSent("system: Be kind.\n\nSell tea.", "user: go", "assistant: delete{}", `tool: Error: there is no tool named "delete"`)
	if got := c.offered(); got != "echo "+renamed.Name {
		t.Errorf("offered %q", got)
	}

	c.Kit.Tools = []string{}
	if c.say("again"); c.offered() != "" {
		t.Errorf("an empty list offered %q", c.offered())
	}
}

func TestSkills(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"tea/SKILL.md": {Data: []byte("See ref/heat.txt.")}, "tea/ref/heat.txt": {Data: []byte("80 °C")}, "other/SKILL.md": {},
	}); err != nil {
		t.Fatal(err)
	}
	var calls mock.Reply
	var want []string
	for _, test := range [][2]string{
		{`{"name":"tea"}`, "See ref/heat.txt."},
		{`{"name":"tea","path":"ref/heat.txt"}`, "80 °C"},
		{`{"name":"tea","path":"../other/SKILL.md"}`, "stay inside the directory"},
		{`{"name":"other"}`, `there is no skill named "other"`},
		{`{"name":1}`, `the argument "name" cannot be a JSON number`},
	} {
		calls, want = append(calls, mock.ToolCall("", "read_skill", test[0])), append(want, test[1])
	}
	c := newChat(t, agent.Config{}, mock.NewServer(calls, done))
	c.Kit.Skills = []run.Skill{{Name: "tea", Description: "Brews\ntea.", Dir: filepath.Join(dir, "tea")}}
	for i, call := range c.say("go").ToolCalls {
		if !strings.HasSuffix(call.Output, want[i]) {
			t.Errorf("%s gave %q", call.Arguments, call.Output)
		}
	}
	if system := c.lastRequest().Messages[0].Content; !strings.HasSuffix(system, "\n- tea: Brews tea.") {
		t.Errorf("system prompt = %q", system)
	}
}

func TestResultFile(t *testing.T) {
	c := newChat(t, agent.Config{}, mock.NewServer(mock.Reply{mock.ToolCall("a", "workdir_write", `{"path":"out/r.json","content":"[1]"}`)}, done))
	c.Dir = t.TempDir()
	c.Ask(t.Context(), protocol.Prompt{Text: "go", Unattended: true, Options: protocol.Options{ResultFile: "out/r.json"}})
	if prompt := c.lastRequest().Messages[0].Content; !strings.Contains(prompt, `"out/r.json"`) {
		t.Errorf("prompt = %q", prompt)
	}
	if data, err := os.ReadFile(filepath.Join(c.Dir, "out", "r.json")); string(data) != "[1]" {
		t.Errorf("the file holds %q, %v", data, err)
	}
}

func TestOwnToolsComeFirst(t *testing.T) {
	tools := tool.List{{Name: "ask_user"}}
	for i := range tool.MaxOffered - 1 {
		tools = append(tools, tool.Tool{Name: fmt.Sprint("t", i)})
	}
	c := newChat(t, agent.Config{Tools: tools, AskUser: true}, mock.NewServer(done))
	c.Kit.Skills = []run.Skill{{Name: "tea"}}
	c.say("go")
	if got := c.offered(); !strings.HasPrefix(got, "read_skill ask_user t0 ") || len(c.lastRequest().Tools) != tool.MaxOffered {
		t.Errorf("offered %q", got)
	}
}

func TestOptions(t *testing.T) {
	c := newChat(t, agent.Config{OtherModels: []string{"small"}}, mock.NewServer(done))
	for options, want := range map[protocol.Options]string{
		{Model: "large"}:  "choose from: test-model, small",
		{MaxBudgetUSD: 1}: "budget",
	} {
		failure := c.Ask(t.Context(), protocol.Prompt{Text: "go", Options: options}).Answer.Outcome.Error
		if failure == nil || failure.Code != protocol.CodeInvalid || !strings.Contains(failure.Message, want) || len(c.server.Requests()) > 0 {
			t.Errorf("%+v: error = %v", options, failure)
		}
	}
	for _, model := range []string{"small", "test-model"} {
		c.Ask(t.Context(), protocol.Prompt{Text: "go", Options: protocol.Options{Model: model}})
		if got := c.lastRequest().Model; got != model {
			t.Errorf("asked for %s, got %s", model, got)
		}
	}
}
