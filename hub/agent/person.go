package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

// Limits on one call of ask_user. A question comes back as the key of its answer, so it must be short.
const (
	maxQuestions     = 4
	maxOptions       = 10
	maxQuestionBytes = 2000
)

var askUser = tool.Tool{
	Name:        "ask_user",
	Description: "Asks the user up to four questions and waits for the answers. Use it only when you cannot go on without them.",
	Parameters: json.RawMessage(`{"type":"object","required":["questions"],"properties":{"questions":{"type":"array","items":
		{"type":"object","required":["question"],"properties":{
			"question":{"type":"string"},
			"options":{"type":"array","items":{"type":"string"},"description":"Up to ten suggestions. The user may answer otherwise."},
			"multiple":{"type":"boolean","description":"More than one option may apply."}}}}}}`),
}

// person is whoever watches a run. The errors of its methods are results for the model.
type person struct {
	ask    func(context.Context, protocol.Approval) (protocol.Decision, error)
	absent bool
}

// guard makes a handler wait for leave.
func (p person) guard(next handler) handler {
	return func(ctx context.Context, call protocol.ToolCall) (string, error) {
		if _, err := p.consult(ctx, call, nil); err != nil {
			return "", fmt.Errorf("the call needs the user's approval and was not run: %w", err)
		}
		return next(ctx, call)
	}
}

// question is the handler of ask_user.
func (p person) question(ctx context.Context, call protocol.ToolCall) (string, error) {
	args, err := decode[struct{ Questions []protocol.Question }](json.RawMessage(call.Arguments))
	if err := cmp.Or(err, checkQuestions(args.Questions)); err != nil {
		return "", err
	}
	answers, err := p.consult(ctx, call, args.Questions)
	if err != nil {
		return "", err
	}
	var pairs []string
	for _, q := range args.Questions {
		pairs = append(pairs, "Question: "+q.Text+"\nAnswer: "+cmp.Or(answers[q.Text], "[None given.]"))
	}
	return paragraphs(pairs...), nil
}

func checkQuestions(questions []protocol.Question) error {
	if len(questions) == 0 || len(questions) > maxQuestions {
		return fmt.Errorf("ask 1 to %d questions", maxQuestions)
	}
	for i, q := range questions {
		switch {
		case strings.TrimSpace(q.Text) == "":
			return errors.New("a question is empty")
		case len(q.Options) > maxOptions || len(q.Text)+len(strings.Join(q.Options, "")) > maxQuestionBytes:
			return fmt.Errorf("a question can have at most %d options, and with them %d bytes", maxOptions, maxQuestionBytes)
		case slices.ContainsFunc(questions[:i], func(before protocol.Question) bool { return before.Text == q.Text }):
			return errors.New("a question is repeated")
		}
	}
	return nil
}

// consult returns an error unless the person agrees.
func (p person) consult(ctx context.Context, call protocol.ToolCall, questions []protocol.Question) (answers map[string]string, err error) {
	if p.absent {
		return nil, errors.New("nobody is watching this run")
	}
	decision, err := p.ask(ctx, protocol.Approval{ToolCall: call.ID, ToolName: call.Name, Arguments: call.Arguments, Questions: questions})
	switch {
	case err != nil:
		return nil, errors.New("the user could not be asked")
	case decision.Status == protocol.ApprovalExpired:
		return nil, errors.New("the user did not answer in time")
	case !decision.Allowed():
		return nil, errors.New("the user declined")
	}
	return decision.Answers, nil
}
