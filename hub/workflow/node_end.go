package workflow

import "github.com/larkpal/larkpal/protocol"

const typeEnd = "end"

func init() {
	register(nodeType{
		name: typeEnd, summary: "Gives the execution its outputs.", instant: true, blank: func() action { return new(endNode) },
		fields: `
			"output": {"x-template": true, "description": "Becomes the output named result."},
			"outputs": {"type": "object", "x-template": true, "description": "More outputs, by name."}`,
	})
}

type endNode struct {
	Output  any            `json:"output"`
	Outputs map[string]any `json:"outputs"`

	shape map[string]any
}

func (n *endNode) check(c *checker) {
	n.shape = c.shape("outputs", n.Outputs).(map[string]any)
	if n.Output == nil || n.Output == "" {
		return
	}
	if _, twice := n.shape[resultName]; twice {
		c.wrong("outputs.result", protocol.Phrasef("is also given as output"))
	}
	n.shape[resultName] = c.shape("output", n.Output)
}

func (n *endNode) bind(s *scope) work {
	return immediately(outcome{outputs: s.fill(n.shape).(map[string]any)})
}
