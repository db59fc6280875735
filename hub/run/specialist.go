package run

import (
	"cmp"
	"context"

	"github.com/larkpal/larkpal/protocol"
)

// DefaultAgent as a prompt's agent gives its conversation back to the node's runtime.
const DefaultAgent = "default"

// Specialist answers, in place of the node's runtime, the prompts that name
// something of its own, such as an agent. Its runs get an empty Kit.
type Specialist interface {
	// Takes reports whether a prompt with these options is the specialist's.
	Takes(protocol.Options) bool
	// Admit refuses a prompt before it is stored, or fills in its options.
	Admit(ctx context.Context, s *Submission) error
	// Execute is as a Runtime's.
	Execute(ctx context.Context, req Request, out Output) (Result, error)
}

// specialist returns nil for a prompt that is the runtime's.
func (m *Manager) specialist(options protocol.Options) Specialist {
	for _, s := range m.specialists {
		if s.Takes(options) {
			return s
		}
	}
	return nil
}

// answerer names, for the log, whatever answers a prompt with these options.
func (m *Manager) answerer(options protocol.Options) string {
	return cmp.Or(options.Workflow, options.Agent, m.runtime.Name())
}

// settleAgent gives a prompt that names no agent the one that its conversation had last.
func (m *Manager) settleAgent(ctx context.Context, s *Submission) error {
	switch agent := &s.Prompt.Options.Agent; {
	case *agent == DefaultAgent:
		*agent = ""
	case *agent == "" && s.Conversation != "":
		c, err := m.store.Conversation(ctx, s.User, s.Conversation)
		if err != nil {
			return err
		}
		*agent = c.Agent
	}
	return nil
}
