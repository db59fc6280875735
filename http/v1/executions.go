package v1

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/sse"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/workflow"
	"github.com/larkpal/larkpal/protocol"
)

const executionPath = workflowPath + "/executions/{execution_id}"

type executionRequest struct {
	Inputs  map[string]json.RawMessage `json:"inputs" required:"false"`
	Stream  *bool                      `json:"stream,omitempty"`
	Wait    *bool                      `json:"wait,omitempty" doc:"False answers as soon as the execution is stored."`
	Channel string                     `json:"channel,omitempty"`
}

type executionTarget struct {
	Execution string `json:"execution_id"`
}

type executionCancellation struct {
	protocol.ExecutionRef
	Status    protocol.Stage `json:"status"`
	Cancelled bool           `json:"is_cancelled" doc:"False if the execution had already ended."`
}

type executionReply struct {
	Approval string            `json:"approval_id"`
	Allow    bool              `json:"allow"`
	Answers  map[string]string `json:"answers,omitempty"`
	Channel  string            `json:"channel,omitempty"`
}

// executionRoutes serves executions, each only to the user who started it.
type executionRoutes struct {
	*API
	workflows *workflow.Workflows
	runs      *run.Manager
}

// AddExecutions adds the routes that execute workflows.
func (a *API) AddExecutions(workflows *workflow.Workflows, runs *run.Manager) {
	x := executionRoutes{a, workflows, runs}
	op := func(method, path, id, summary string, code protocol.Code) operation {
		return operation{Method: method, Path: path, ID: id, Summary: summary, Role: auth.RoleUser, Codes: []protocol.Code{protocol.CodeWorkflowNotFound, code}}
	}
	execute := op(http.MethodPost, workflowPath+"/actions/execute", "executeWorkflow", "Execute a workflow's published version", protocol.CodeWorkflowUnpublished)
	execute.Alias, execute.Streams, execute.MaxBody = workflowPath+"/execute", true, 2*workflow.MaxValue
	handle(a, execute, x.execute)
	handle(a, op(http.MethodPost, workflowPath+"/actions/cancel", "cancelExecution", "Stop an execution", protocol.CodeExecutionNotFound), x.cancel)
	handle(a, op(http.MethodPost, executionPath+"/actions/approve", "approveExecution", "Answer an approval", protocol.CodeExecutionNotFound), x.approve)

	list := op(http.MethodGet, workflowPath+"/executions", "listExecutions", "List the caller's executions", protocol.CodeExecutionNotFound)
	handleList(a, list, listRules{
		Exact: []string{catalog.ByStatus}, Times: []string{catalog.ByCreation}, Sorts: []string{catalog.ByCreation},
		Choices: map[string][]string{catalog.ByStatus: {"queued", "running", "waiting", "completed", "failed", "cancelled"}},
	}, func(ctx context.Context, r *request, q catalog.Query) (catalog.Page[protocol.ExecutionSummary], error) {
		return workflows.Executions(ctx, r.Caller.User(), r.Var("workflow_id"), q)
	})
	get := op(http.MethodGet, executionPath, "getExecution", "Read an execution, or with stream=true watch it", protocol.CodeExecutionNotFound)
	get.Streams = true
	handle(a, get, x.get)
}

func (x executionRoutes) find(ctx context.Context, r *request, id string) (*protocol.Run, error) {
	return x.workflows.Execution(ctx, r.Caller.User(), r.Var("workflow_id"), id)
}

func (x executionRoutes) execute(_ context.Context, r *request, in executionRequest) (view protocol.Execution, err error) {
	streaming, err := r.Streaming(in.Stream)
	if err != nil {
		return view, err
	}
	id := r.Var("workflow_id")
	err = x.follow(r, x.runs, workflow.Submission(id, in.Inputs, cmp.Or(in.Channel, apiChannel)), func(ctx context.Context, stream *sse.Stream, current *protocol.Run) error {
		if current.Prompt.Options.Workflow != id {
			return protocol.Errorf(protocol.CodeConflict, "this Idempotency-Key has been used for something else")
		}
		if streaming {
			stream.Serve(ctx, r.TakeOver(), r.Request, runView)
			return nil
		}
		view, err = x.await(ctx, r, stream, current, in.Wait == nil || *in.Wait)
		return err
	})
	return view, err
}

// await returns the execution when it has ended or waits for a person, or as it stands if wait is false.
func (x executionRoutes) await(ctx context.Context, r *request, stream *sse.Stream, current *protocol.Run, wait bool) (protocol.Execution, error) {
	// A run that has just been stored is up to date. That of a repeated request may be a checkpoint behind.
	for stale := current.Seq > 1; ; stale = true {
		if stale {
			var err error
			if current, err = x.find(ctx, r, protocol.ExecutionID(current.ID)); err != nil {
				return protocol.Execution{}, err
			}
		}
		view := protocol.NewExecution(current)
		if !wait || view.Status == protocol.StageWaiting || current.Status.Ended() {
			return view, nil
		}
		if err := stream.Await(ctx, r.w, mayPause); err != nil {
			return view, err
		}
	}
}

// mayPause reports whether an execution may have ended with an event, or come to wait for a person.
func mayPause(e *protocol.Event) bool {
	return e.Kind == protocol.KindEnd || e.Kind == protocol.KindApproval || e.Kind == protocol.KindSnapshot
}

func (x executionRoutes) get(ctx context.Context, r *request, _ none) (view protocol.Execution, err error) {
	streaming, err := r.Streaming(nil)
	if err != nil {
		return view, err
	}
	found, err := x.find(ctx, r, r.Var("execution_id"))
	if err != nil {
		return view, err
	}
	if !streaming {
		return protocol.NewExecution(found), nil
	}
	ctx, cancel := context.WithDeadline(ctx, r.Caller.Until)
	defer cancel()
	ctx, stop := x.Auth.UntilRevoked(ctx, r.Caller)
	defer stop()
	stream, err := x.Streams.Open(ctx, r.Caller.User(), "")
	if err != nil {
		return view, err
	}
	defer stream.Close()
	after := cmp.Or(r.Header.Get(api.ResumeHeader), r.URL.Query().Get("cursor"))
	if err = stream.Follow(hub.Scope{Conversation: found.Conversation, Run: found.ID}, after); err == nil {
		stream.Serve(ctx, r.TakeOver(), r.Request, runView)
	}
	return view, err
}

func (x executionRoutes) cancel(ctx context.Context, r *request, in executionTarget) (executionCancellation, error) {
	found, err := x.find(ctx, r, in.Execution)
	if err != nil {
		return executionCancellation{}, err
	}
	ref := protocol.ExecutionRef{Execution: in.Execution, Workflow: found.Prompt.Options.Workflow}
	stopped, err := x.runs.Cancel(ctx, run.Cancellation{User: r.Caller.User(), Conversation: found.Conversation, Run: found.ID})
	if stopped != "" || err != nil {
		return executionCancellation{ref, protocol.StageCancelled, true}, err // a cancel that has been stored holds
	}
	if found, err = x.find(ctx, r, in.Execution); err != nil {
		return executionCancellation{}, err
	}
	return executionCancellation{ref, protocol.StageOf(found.Status, false), false}, nil
}

func (x executionRoutes) approve(ctx context.Context, r *request, in executionReply) (protocol.Decision, error) {
	found, err := x.find(ctx, r, r.Var("execution_id"))
	if err != nil {
		return protocol.Decision{}, err
	}
	if !slices.ContainsFunc(found.Answer.Approvals, func(a protocol.Approval) bool { return a.ID == in.Approval }) {
		return protocol.Decision{}, protocol.Errorf(protocol.CodeNotFound, "no such approval")
	}
	return x.runs.Decide(ctx, r.Caller.User(), in.Approval, run.Reply{
		Allow: &in.Allow, Answers: in.Answers, Channel: in.Channel, Repeatable: r.Header.Get(api.IdempotencyHeader) != "",
	})
}
