package workflow

const typeStart = "start"

func init() {
	register(nodeType{
		name: typeStart, summary: "Where an execution begins. Its result is the inputs.", instant: true,
		fields: variableField, blank: func() action { return new(startNode) },
	})
}

type startNode struct{}

func (*startNode) check(*checker) {}

func (*startNode) bind(s *scope) work { return immediately(outcome{result: s.input}) }
