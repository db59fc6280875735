package openai

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/larkpal/larkpal/hub/agent"
	"github.com/larkpal/larkpal/protocol"
)

const maxCalls = 128 // in one turn

// callDelta is a piece of a tool call.
type callDelta struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

func (d callDelta) empty() bool {
	return d.ID == "" && d.Function.Name == "" && d.Function.Arguments == ""
}

// whole reports whether the piece is a complete call by itself.
func (d callDelta) whole() bool {
	f := d.Function
	return f.Name != "" && strings.HasPrefix(f.Arguments, "{") && json.Valid([]byte(f.Arguments))
}

// call is a tool call that is being put together.
type call struct {
	first     callDelta
	arguments func(delta string) // nil until the Receiver is told, which needs the name
	early     []byte             // arguments that came before then
}

// calls puts a turn's tool calls together. Providers variously omit and repeat
// both ids and indexes, so neither alone says which call a piece belongs to.
type calls []*call

func (cs *calls) add(delta callDelta, to agent.Receiver) *failure {
	c := cs.continuedBy(delta)
	if c == nil || delta.whole() && c.first.whole() {
		if len(*cs) == maxCalls {
			return malformed(protocol.Phrasef("the model made more than 128 tool calls at once"))
		}
		c = &call{first: delta}
		*cs = append(*cs, c)
	}
	if c.arguments == nil && delta.Function.Name != "" {
		c.announce(delta.Function.Name, to)
	}
	switch piece := delta.Function.Arguments; {
	case piece == "":
	case c.arguments != nil:
		c.arguments(piece)
	case len(c.early)+len(piece) > maxLine:
		return malformed(protocol.Phrasef("the model sent a tool call without a name"))
	default:
		c.early = append(c.early, piece...)
	}
	return nil
}

// continuedBy returns the call that delta adds to, or nil if it starts one.
func (cs calls) continuedBy(delta callDelta) *call {
	var latest *call // with the same id, if delta has one
	for _, c := range slices.Backward(cs) {
		if delta.ID != "" && delta.ID != c.first.ID {
			continue
		}
		if delta.Index == nil || c.first.Index != nil && *c.first.Index == *delta.Index {
			return c
		}
		if latest == nil {
			latest = c
		}
	}
	if delta.Function.Name != "" {
		return nil // a name under a new index
	}
	return latest
}

// flush announces the calls that never got a name, so that the model is told of its mistake.
func (cs calls) flush(to agent.Receiver) {
	for _, c := range cs {
		if c.arguments == nil {
			c.announce("", to)
		}
	}
}

func (c *call) announce(name string, to agent.Receiver) {
	c.arguments = to.Call(c.first.ID, name)
	if len(c.early) > 0 {
		c.arguments(string(c.early))
	}
}
