package workflow

import (
	"fmt"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

func init() {
	register(nodeType{
		name: "condition", summary: "Takes the branch of the first expression that is true, or none. Its result is the branch's name.",
		instant: true, required: []string{"conditions"}, blank: func() action { return new(conditionNode) },
		fields: variableField + `,
			"conditions": {"type": "array", "maxItems": 100, "items": {"type": "object", "additionalProperties": false, "properties": {
				"expression": {"type": "string", "maxLength": 4000, "description": "In expr-lang, such as intent == 'complaint'."},
				"output": {"type": "string", "maxLength": 128, "description": "The source_handle of the branch's edges."}}}}`,
	})
}

type conditionNode struct {
	Conditions []struct {
		Expression string `json:"expression"`
		Output     string `json:"output"`

		compiled *expression
	} `json:"conditions"`
}

func (n *conditionNode) check(c *checker) {
	for i := range n.Conditions {
		condition, field := &n.Conditions[i], fmt.Sprintf("conditions[%d].", i)
		if c.require(field+"output", condition.Output) {
			c.node.handles = append(c.node.handles, condition.Output)
		}
		if c.require(field+"expression", condition.Expression) {
			condition.compiled = c.expression(field+"expression", condition.Expression)
		}
	}
}

func (n *conditionNode) bind(s *scope) work {
	deadline := time.Now().Add(expressionTime)
	for i, condition := range n.Conditions {
		switch holds, err := s.holds(condition.compiled, deadline); {
		case err != nil:
			s.fail(protocol.Errorf(protocol.CodeWorkflowNode, "conditions[%d] cannot be evaluated: %.200s", i, reason(err)))
			return nil
		case holds:
			return immediately(outcome{result: condition.Output, handle: condition.Output})
		}
	}
	return immediately(outcome{})
}
