package workflow

import (
	"context"
	"encoding/json"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/registry"
	"github.com/larkpal/larkpal/protocol"
)

func init() {
	register(nodeType{
		name: "tool", summary: "Calls a tool, once a person has allowed it if the tool needs that. Its result is the output, parsed if that is JSON.",
		timeout: time.Hour, timeoutCode: protocol.CodeToolTimeout, acts: true, required: []string{"tool_id"}, blank: func() action { return new(toolNode) },
		fields: `
			"tool_id": {"type": "string", "x-resource": "tool"},
			"inputs": {"type": ["object", "string"], "x-template": true, "description": "The tool's arguments, or one reference to all of them."},` + variableField,
	})
}

type toolNode struct {
	Tool   string `json:"tool_id"`
	Inputs any    `json:"inputs"`

	shape any
}

func (n *toolNode) check(c *checker) {
	if n.Inputs == nil || n.Inputs == "" {
		n.Inputs = map[string]any{}
	}
	n.shape = c.shape("inputs", n.Inputs)
	if text, ok := n.shape.(*template); ok && !text.isReference() {
		c.wrong("inputs", protocol.Phrasef("must be an object, or one reference to an object"))
	}
	c.use("tool_id", registry.Kind, n.Tool, func(ctx context.Context, parts *Parts, in catalog.Scope) error {
		_, err := parts.Tools.Get(ctx, in, n.Tool)
		return err
	})
}

func (n *toolNode) bind(s *scope) work {
	given, ok := s.fill(n.shape).(map[string]any)
	if s.shown = given; !ok {
		s.fail(protocol.Errorf(protocol.CodeWorkflowNode, "the inputs of a tool must be an object"))
	}
	arguments, allowed := json.RawMessage(protocol.Marshal(given)), false
	return func(ctx context.Context, st *step) (outcome, error) {
		tools, err := run.Patiently(ctx, func() ([]tool.Tool, error) { return st.Tools.Resolve(ctx, st.tenant(), []string{n.Tool}) })
		if err != nil {
			return outcome{}, err
		}
		t := tools[0]
		if t.NeedsApproval && !allowed {
			st.idle()
			decision, err := st.ask(ctx, protocol.Approval{ToolName: t.OriginalName, Arguments: string(arguments)})
			if err != nil {
				return outcome{}, err
			}
			if allowed = decision.Allowed(); !allowed {
				return outcome{}, final{protocol.Errorf(protocol.CodeForbidden, "the call was not approved: %s", decision.Status)}
			}
		}
		if err := st.act(); err != nil {
			return outcome{}, err
		}
		return call(ctx, t, arguments)
	}
}

func call(ctx context.Context, t tool.Tool, arguments json.RawMessage) (outcome, error) {
	output, err := t.Call(ctx, arguments)
	if protocol.HasCode(err, protocol.CodeInvalid) { // the arguments will be the same next time
		err = final{err}
	}
	return outcome{result: parseOrText(output)}, err
}
