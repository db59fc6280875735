package claudecode

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/larkpal/larkpal/protocol"
)

// What the model is told.
var (
	errDenied     = errors.New("the user did not allow this")
	errUnattended = errors.New("nobody is there to answer or approve; go on without this")
)

// permit returns the input with which a tool may run. The bounds come first, so
// that nobody is asked about, or can approve, what is outside them.
func (t *turn) permit(ctx context.Context, r *request) (object, error) {
	name, input := publicName(r.Tool), object{}
	if err := json.Unmarshal(r.Input, &input); err != nil {
		return nil, err
	}
	if err := t.process.bounds.confine(name, input); err != nil {
		return nil, err
	}
	if name != questionTool && !matches(t.cfg.Ask, name) {
		return input, nil
	}
	approval := protocol.Approval{ToolCall: r.ToolUse, ToolName: name, Arguments: string(r.Input)}
	if name == questionTool {
		approval.Questions = questionsIn(r.Input)
	}
	switch decision, err := t.req.Ask(ctx, approval); {
	case t.req.Prompt.Unattended:
		return nil, errUnattended
	case err != nil || !decision.Allowed():
		return nil, errDenied
	case name == questionTool:
		answers := object{}
		for question, answer := range decision.Answers {
			answers[question] = answer
		}
		input["answers"] = answers
	}
	return input, nil
}

func questionsIn(input json.RawMessage) (questions []protocol.Question) {
	var asked struct {
		Questions []struct {
			Question    string
			MultiSelect bool
			Options     []struct{ Label string }
		}
	}
	_ = json.Unmarshal(input, &asked) // the CLI has checked it against the tool's schema
	for _, q := range asked.Questions {
		question := protocol.Question{Text: q.Question, Multiple: q.MultiSelect}
		for _, option := range q.Options {
			question.Options = append(question.Options, option.Label)
		}
		questions = append(questions, question)
	}
	return questions
}
