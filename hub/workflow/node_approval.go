package workflow

import (
	"cmp"
	"context"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

const (
	defaultApprovalLife = 24 * time.Hour

	approved = "approved"
	rejected = "rejected"
)

func init() {
	register(nodeType{
		name: "approval", summary: "Waits for the person who started the execution, and takes the branch approved or rejected. An edge that names neither is on the first.",
		required: []string{"message"}, blank: func() action { return new(approvalNode) },
		fields: `
			"message": {"type": "string", "x-template": true, "description": "What the person is asked to approve."},
			"timeout_ms": {"type": "integer", "minimum": 1, "maximum": 2592000000, "default": 86400000, "description": "After this, silence is a rejection."},` + variableField,
	})
}

type approvalNode struct {
	Message string `json:"message"`

	message *template
}

func (n *approvalNode) check(c *checker) {
	n.message = c.template("message", n.Message)
	c.node.handles, c.node.implicit = []string{approved, rejected}, approved
}

func (n *approvalNode) bind(s *scope) work {
	s.shown = map[string]any{"message": s.text(n.message)}
	arguments := string(protocol.Marshal(s.shown))
	return func(ctx context.Context, st *step) (outcome, error) {
		life := cmp.Or(time.Duration(st.node.common.TimeoutMS)*time.Millisecond, defaultApprovalLife)
		decision, err := st.ask(ctx, protocol.Approval{ToolName: cmp.Or(st.node.Name, st.node.ID), Arguments: arguments, ExpiresAt: time.Now().Add(life)})
		answers := map[string]any{}
		for question, answer := range decision.Answers {
			answers[question] = answer
		}
		o := outcome{handle: rejected, result: map[string]any{"approved": decision.Allowed(), "status": decision.Status, "channel": decision.Channel, "answers": answers}}
		if decision.Allowed() {
			o.handle = approved
		}
		return o, err
	}
}
