package agent_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	mock "github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

func TestApproval(t *testing.T) {
	const timeout = 200 * time.Millisecond
	for name, test := range map[string]struct {
		status     protocol.ApprovalStatus
		err        error
		wait       time.Duration
		unattended bool
		want       string
	}{
		"allowed after the tool's timeout": {status: protocol.ApprovalAllowed, wait: timeout, want: "paid"},
		"denied":                           {status: protocol.ApprovalDenied, want: "was not run: the user declined"},
		"expired":                          {status: protocol.ApprovalExpired, want: "did not answer in time"},
		"failed":                           {status: protocol.ApprovalAllowed, err: errors.New("store down"), want: "could not be asked"},
		"unattended":                       {status: protocol.ApprovalAllowed, unattended: true, want: "nobody is watching this run"},
	} {
		t.Run(name, func(t *testing.T) {
			paid := false
			pay := newTool("pay_bill", func(ctx context.Context) (string, error) {
				paid = true
				return "paid", ctx.Err()
			})
			c := newChat(t, agent.Config{Tools: tool.List{pay, echo}, ApproveTools: tool.Patterns{"pay_*"}, ToolTimeout: timeout},
				mock.NewServer(mock.Reply{mock.ToolCall("a", "echo"), mock.ToolCall("b", "pay_bill", `{"n":1}`)}, done))
			c.Decide = func(_ context.Context, a protocol.Approval) (protocol.Decision, error) {
				if a.ToolCall != "b" || a.ToolName != "pay_bill" || a.Arguments != `{"n":1}` {
					t.Errorf("asked about %+v", a)
				}
				time.Sleep(test.wait)
				return protocol.Decision{Status: test.status}, test.err
			}
			answer := c.Ask(t.Context(), protocol.Prompt{Text: "go", Unattended: test.unattended}).Answer
			if paid != (test.want == "paid") || answer.ToolCalls[1].Failed == paid || answer.Content != "Done." ||
				!strings.HasSuffix(c.lastRequest().Last().Content, test.want) {
				t.Errorf("paid = %v, answer = %+v", paid, answer)
			}
		})
	}
}

func TestQuestions(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"questions":[{"question":"Tea?","options":["green"]},{"question":"When?"}]}`: "Question: Tea?\nAnswer: green\n\nQuestion: When?\nAnswer: [None given.]",

		`{}`:                               "Error: ask 1 to 4 questions",
		`{"questions":"Tea?"}`:             `Error: the argument "questions" cannot be a JSON string`,
		`{"questions":[{"question":" "}]}`: "Error: a question is empty",
		`{"questions":[{"question":"a"},{"question":"a"}]}`: "Error: a question is repeated",
	} {
		c := newChat(t, agent.Config{AskUser: true, ApproveTools: tool.Patterns{"*"}},
			mock.NewServer(mock.Reply{mock.ToolCall("a", "ask_user", arguments)}, done))
		c.Decide = func(_ context.Context, a protocol.Approval) (protocol.Decision, error) {
			q := a.Questions[0]
			return protocol.Decision{Status: protocol.ApprovalAllowed, Answers: map[string]string{q.Text: q.Options[0]}}, nil
		}
		if c.say("go"); c.lastRequest().Last().Content != want {
			t.Errorf("%s gave %q", arguments, c.lastRequest().Last().Content)
		}
		if c.Ask(t.Context(), protocol.Prompt{Text: "go", Unattended: true}); c.offered() != "" {
			t.Errorf("an unattended run was offered %q", c.offered())
		}
	}
}
