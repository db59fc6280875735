package workflow

import (
	"cmp"
	"context"
	"time"

	"github.com/larkpal/larkpal/hub/agent/profile"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

func init() {
	register(nodeType{
		name: "agent", summary: "Has an agent answer one message, with its tools. Its result is what it says after its last tool call, parsed if that is JSON.",
		timeout: 15 * time.Minute, timeoutCode: protocol.CodeModelUnreachable, required: []string{"agent_id", "message"}, blank: func() action { return new(agentNode) },
		fields: `
			"agent_id": {"type": "string", "x-resource": "agent"},
			"message": {"type": "string", "x-template": true},` + variableField,
	})
}

type agentNode struct {
	Agent   string `json:"agent_id"`
	Message string `json:"message"`

	message *template
}

func (n *agentNode) check(c *checker) {
	n.message = c.template("message", n.Message)
	c.use("agent_id", profile.Kind, n.Agent, func(ctx context.Context, parts *Parts, in catalog.Scope) error {
		_, err := parts.Agents.Get(ctx, in, n.Agent)
		return err
	})
}

func (n *agentNode) bind(s *scope) work {
	message := s.text(n.message)
	return func(ctx context.Context, st *step) (outcome, error) {
		ctx, answer := st.listen(ctx)
		defer answer.stop(nil)
		req := *st.request
		req.Prompt.Text, req.Prompt.Options, req.History, req.Journal = message, protocol.Options{}, nil, nil
		req.Ask = func(ctx context.Context, a protocol.Approval) (protocol.Decision, error) {
			decision, err := st.ask(ctx, a)
			if err == nil {
				err = st.resume()
			}
			return decision, err
		}
		out := &agentOutput{listener: answer}
		result, err := st.Agents.Answer(ctx, n.Agent, req, out)
		st.spend(result.Usage)
		if err == nil && result.Reason == protocol.FinishToolCalls {
			err = protocol.Errorf(protocol.CodeModelResponse, "the turn limit came before the answer")
		}
		o := outcome{result: parseAnswer(answer.text.String()[out.lastCall:]), truncated: result.Reason == protocol.FinishLength}
		return o, cmp.Or(context.Cause(ctx), err)
	}
}

// agentOutput keeps an agent's text. Of its tool calls it notes only that one is about to run.
type agentOutput struct {
	*listener
	lastCall int // bytes of text before it
}

func (o *agentOutput) TurnEnd(stopReason string) {
	if stopReason == "tool_use" {
		o.lastCall = o.text.Len()
	}
}

// ToolRun commits before every call, so that a server which has lost the execution makes no more.
func (o *agentOutput) ToolRun(string) {
	acting := func(r protocol.NodeRun) protocol.NodeRun {
		r.Acting = true
		return r
	}
	if err := o.step.change(protocol.KindNodeState, acting); err != nil {
		o.stop(err)
	}
}

func (*agentOutput) ToolStart(string, string)               {}
func (*agentOutput) ToolArguments(string, string)           {}
func (*agentOutput) ToolProgress(string, protocol.Progress) {}
func (*agentOutput) ToolEnd(string, string, bool)           {}

// The agent's loop never takes anything back.
func (*agentOutput) Mark() run.Mark    { return run.Mark{} }
func (*agentOutput) Withdraw(run.Mark) {}
