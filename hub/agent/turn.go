package agent

import (
	"strings"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// turn is the Receiver of one model turn. It passes all on, and keeps a copy for the next.
type turn struct {
	out run.Output
	ids callIDs

	text, thinking strings.Builder
	calls          []*writtenCall
}

// writtenCall is a tool call as the model wrote it.
type writtenCall struct {
	id, name  string
	arguments strings.Builder
}

func (t *turn) Text(delta string) {
	t.text.WriteString(delta)
	t.out.Text(delta)
}

func (t *turn) Thinking(delta string) {
	t.thinking.WriteString(delta)
	t.out.Thinking(delta)
}

func (t *turn) Call(id, name string) func(string) {
	call := &writtenCall{id: t.ids.claim(id), name: name}
	t.calls = append(t.calls, call)
	t.out.ToolStart(call.id, name)
	return func(delta string) {
		call.arguments.WriteString(delta)
		t.out.ToolArguments(call.id, delta)
	}
}

// callIDs holds the ids of a run's tool calls, and of those that it remembers.
type callIDs map[string]bool

// claim returns id if it is usable and free, and otherwise a new one.
// Keeping the provider's own matters to models that read a meaning into it.
func (used callIDs) claim(id string) string {
	const maxLength = 64
	if id == "" || len(id) > maxLength || used[id] {
		id = protocol.NewID(protocol.ToolCallPrefix)
	}
	used[id] = true
	return id
}
