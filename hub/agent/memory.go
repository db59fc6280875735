package agent

import (
	"cmp"
	"iter"
	"slices"

	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// maxResultTokens is well under what the hub stores of a result,
	// so a model reads the same text now and in later runs.
	maxResultTokens = 32_000

	// unanswered closes a run that has no last word. Many chat templates need
	// roles to alternate, and a prompt left open would be taken up again.
	unanswered = "[This request ended without an answer.]"
)

// memory is what the model is told during one run.
type memory struct {
	system string
	tools  []tool.Tool
	prompt Message

	past  [][]Message // earlier runs, newest first: each a prompt and then its turns
	turns []Message   // of this run
	ids   callIDs

	room        int // tokens for past and turns
	resultLimit int // tokens for one tool result
}

// resultLimit returns the tokens that one tool result may take.
func resultLimit(contextTokens int) int { return min(contextTokens/2, maxResultTokens) }

func newMemory(system string, tools []tool.Tool, prompt Message, contextTokens int) *memory {
	m := &memory{system: system, tools: tools, prompt: prompt, ids: callIDs{}, resultLimit: resultLimit(contextTokens)}
	fixed := framingTokens + tokens(system) + prompt.tokens()
	for _, t := range tools {
		fixed += framingTokens + tokens(t.Name) + tokens(t.Description) + tokens(string(t.Parameters))
	}
	// What is fixed is sent whatever its size, and must not leave the agent with no
	// memory at all. If that is too much for the model, it will say so.
	m.room = max(contextTokens-fixed, contextTokens/4)
	return m
}

// recall reads as many earlier runs as there could be room for, and returns them newest first.
func (m *memory) recall(history iter.Seq2[*protocol.Run, error]) (recalled []*protocol.Run, err error) {
	if history == nil {
		return nil, nil
	}
	room := m.room
	for earlier, err := range history {
		if err != nil {
			return nil, err
		}
		if refused(earlier.Answer) {
			continue
		}
		recalled = append(recalled, earlier)
		if room -= m.remember(earlier); room <= 0 {
			break
		}
	}
	return recalled, nil
}

// remember adds a run before those that it holds, and returns its tokens without tool results.
func (m *memory) remember(earlier *protocol.Run) int {
	messages := m.replay(earlier)
	m.past = append(m.past, messages)
	return totalTokens(withoutResults(messages))
}

// refused reports whether the provider rejected a prompt outright. Sent again,
// as by a content filter, it would fail every later run of its conversation.
func refused(a protocol.Answer) bool {
	failure := a.Outcome.Error
	return failure != nil && failure.Code == protocol.CodeModelParameters && a.Content == "" && len(a.ToolCalls) == 0
}

// replay divides a stored run into the messages that it was made from.
func (m *memory) replay(earlier *protocol.Run) []Message {
	messages := []Message{{Role: protocol.RoleUser, Text: promptText(earlier.Prompt, nil)}}
	text, thinking := reader{text: earlier.Answer.Content}, reader{text: earlier.Answer.Thinking}
	for calls := earlier.Answer.ToolCalls; len(calls) > 0; {
		n := 1
		for n < len(calls) && calls[n].Step == calls[0].Step {
			n++
		}
		last := calls[n-1]
		message := m.message(text.upTo(last.ContentAt), thinking.upTo(last.ThinkingAt), calls[:n])
		for i := range message.Calls {
			message.Calls[i].ID = m.ids.claim(message.Calls[i].ID)
		}
		messages, calls = append(messages, message), calls[n:]
	}
	final := m.message(cmp.Or(text.rest(), unanswered), thinking.rest(), nil)
	if len(m.tools) == 0 && len(earlier.Answer.ToolCalls) == 0 {
		final.Thinking = "" // models read their reasoning again only where tools are involved
	}
	return append(messages, final)
}

// add records a turn of this run.
func (m *memory) add(text, thinking string, calls []protocol.ToolCall) {
	m.turns = append(m.turns, m.message(text, thinking, calls))
}

func (m *memory) message(text, thinking string, calls []protocol.ToolCall) Message {
	message := Message{Role: protocol.RoleAssistant, Text: text, Thinking: thinking}
	for _, call := range calls {
		arguments, _ := argumentsObject(call.Arguments)
		result := clip(cmp.Or(call.Output, "[No output.]"), m.resultLimit)
		if call.Failed {
			result = "Error: " + result
		}
		message.Calls = append(message.Calls, Call{ID: call.ID, Name: tool.LegalName(call.Name), Arguments: arguments, Result: result})
	}
	return message
}

// request returns the model's next request.
func (m *memory) request() Request {
	past, turns := trim(m.past, m.turns, m.room)
	return Request{System: m.system, Tools: m.tools, Messages: slices.Concat(past, []Message{m.prompt}, turns)}
}

// shrink halves what requests hold from now on, and reports whether that made the next one smaller.
func (m *memory) shrink() bool {
	size := func() int { return totalTokens(m.request().Messages) - m.prompt.tokens() }
	before := size()
	m.room = min(m.room, before) / 2
	return size() < before
}

// reader hands out a text in consecutive parts.
type reader struct {
	text string
	at   int
}

func (r *reader) upTo(offset int) string {
	from := r.at
	r.at = min(max(offset, from), len(r.text))
	return r.text[from:r.at]
}

func (r *reader) rest() string { return r.upTo(len(r.text)) }
