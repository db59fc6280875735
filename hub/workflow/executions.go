package workflow

import (
	"context"
	"encoding/json"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/schema"
	"github.com/larkpal/larkpal/protocol"
)

var errNoExecution = protocol.Errorf(protocol.CodeExecutionNotFound, "no such execution")

var _ run.Specialist = (*Workflows)(nil)

// Submission returns what starts an execution, once it has been given its user.
func Submission(workflow string, inputs map[string]json.RawMessage, channel string) run.Submission {
	if inputs == nil {
		inputs = map[string]json.RawMessage{}
	}
	return run.Submission{Unlisted: true, Prompt: protocol.Prompt{
		Text: string(protocol.Marshal(inputs)), Channel: channel, Options: protocol.Options{Workflow: workflow},
	}}
}

// Takes implements [run.Specialist].
func (*Workflows) Takes(options protocol.Options) bool { return options.Workflow != "" }

// Admit implements [run.Specialist]. It binds the execution to the version that is published now.
func (w *Workflows) Admit(ctx context.Context, s *run.Submission) error {
	options := &s.Prompt.Options
	found, err := w.stored.Get(ctx, catalog.Scope{Tenant: s.User.Tenant}, options.Workflow)
	if err != nil {
		return err
	}
	if found.Spec.Live == nil {
		return protocol.Errorf(protocol.CodeWorkflowUnpublished, "the workflow has not been published")
	}
	options.WorkflowVersion = found.Spec.Live.Number
	inputs, err := schema.Parse([]byte(s.Prompt.Text))
	if err != nil {
		return err
	}
	if _, refusal := measure(inputs, MaxValue); refusal != nil {
		return protocol.Errorf(protocol.CodeInvalid, "the inputs are too large: %v", refusal).At("inputs", nil)
	}
	return nil
}

// Execute implements [run.Specialist].
func (w *Workflows) Execute(ctx context.Context, req run.Request, _ run.Output) (run.Result, error) {
	options := req.Prompt.Options
	version, err := run.Patiently(ctx, func() (*Version, error) {
		return w.Version(ctx, catalog.Scope{Tenant: req.User.Tenant}, options.Workflow, options.WorkflowVersion)
	})
	if err != nil {
		return run.Result{}, err
	}
	p := compile(version.Graph)
	if err := p.faults.refusal(); err != nil { // it was published by a server that knows other nodes
		return run.Result{}, err
	}
	inputs, err := schema.Parse([]byte(req.Prompt.Text))
	if err != nil {
		return run.Result{}, err
	}
	return newScheduler(&w.parts, req, p, inputs).run(ctx)
}

// Executions returns a page of those that the user has started.
func (w *Workflows) Executions(ctx context.Context, user protocol.User, workflow string, q catalog.Query) (catalog.Page[protocol.ExecutionSummary], error) {
	if _, err := w.stored.Get(ctx, catalog.Scope{Tenant: user.Tenant}, workflow); err != nil {
		return catalog.Page[protocol.ExecutionSummary]{}, err
	}
	return w.parts.Store.Executions(ctx, user, workflow, q)
}

// Execution returns the run of one that the user has started.
func (w *Workflows) Execution(ctx context.Context, user protocol.User, workflow, id string) (*protocol.Run, error) {
	if runID, ok := protocol.ParseExecutionID(id); ok {
		found, err := w.parts.Store.Execution(ctx, user, runID)
		if err == nil && found.Prompt.Options.Workflow == workflow || err != nil && !protocol.HasCode(err, protocol.CodeNotFound) {
			return found, err
		}
	}
	if _, err := w.stored.Get(ctx, catalog.Scope{Tenant: user.Tenant}, workflow); err != nil {
		return nil, err
	}
	return nil, errNoExecution
}
