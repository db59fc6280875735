package v1

import (
	"context"
	"net/http"
	"strconv"

	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/locale"
	"github.com/larkpal/larkpal/hub/workflow"
	"github.com/larkpal/larkpal/protocol"
)

const workflowPath = "/workflows/{workflow_id}"

var graphCodes = []protocol.Code{
	protocol.CodeWorkflowNotFound, protocol.CodeWorkflowNameTaken, protocol.CodeWorkflowCycle,
	protocol.CodeWorkflowNode, protocol.CodeWorkflowUnconnected, protocol.CodeWorkflowExecuting,
}

type workflowView struct {
	Header
	workflow.Spec
	Version          int      `json:"version"`
	PublishedVersion *int     `json:"published_version" doc:"The version that executions use."`
	PublishedAt      Time     `json:"published_at" nullable:"true"`
	InputFields      []string `json:"input_fields" nullable:"false" doc:"The fields of the inputs that the graph reads."`
}

type workflowVersion struct {
	workflow.Spec
	Version     int  `json:"version"`
	PublishedAt Time `json:"published_at"`
}

type graphCheck struct {
	Graph workflow.Graph `json:"graph"`
}

type graphVerdict struct {
	Valid    bool           `json:"is_valid" doc:"Whether it can be published."`
	Problems []graphProblem `json:"problems" nullable:"false"`
	Inputs   []string       `json:"input_fields" nullable:"false" doc:"The fields of the inputs that the graph reads."`
}

type graphProblem struct {
	Code       protocol.Code `json:"code"`
	Node       string        `json:"node_id,omitempty"`
	Field      string        `json:"field"`
	Message    string        `json:"message"`
	Unfinished bool          `json:"is_unfinished" doc:"A draft can be saved with it."`
}

type nodeTypeList struct {
	Items []workflow.NodeType `json:"items" nullable:"false"`
}

// AddWorkflows adds the routes that keep workflows.
func (a *API) AddWorkflows(workflows *workflow.Workflows) {
	handle(a, operation{Method: http.MethodGet, Path: "/workflow-node-types", ID: "listWorkflowNodeTypes", Summary: "List the types of node"},
		func(context.Context, *request, none) (nodeTypeList, error) {
			return nodeTypeList{workflow.NodeTypes()}, nil
		})
	handle(a, operation{Method: http.MethodPost, Path: "/workflows/actions/validate", ID: "validateWorkflow", Summary: "Check a graph without saving it"},
		func(ctx context.Context, r *request, in graphCheck) (graphVerdict, error) {
			faults, err := workflows.Validate(ctx, r.Scope(), in.Graph)
			verdict := graphVerdict{len(faults) == 0, make([]graphProblem, len(faults)), orEmpty(in.Graph.Inputs())}
			language := locale.Preferred(r.Header.Get("Accept-Language"))
			for i, f := range faults {
				verdict.Problems[i] = graphProblem{f.Code, f.Node, f.Field, language.Say(f.Problem), f.Unfinished}
			}
			return verdict, err
		})
	resource[workflow.Spec, *workflow.Workflow, workflowView]{
		Path: workflowPath, Name: "Workflow", Noun: "workflow", Readers: auth.RoleUser, Codes: graphCodes, Service: workflows, View: viewWorkflow,
		Listing: listRules{
			Exact: []string{catalog.ByStatus}, Choices: map[string][]string{catalog.ByStatus: {workflow.Draft, workflow.Published}},
			Text: []string{catalog.ByName}, Times: catalogTimes, Sorts: []string{catalog.ByCreation, catalog.ByUpdate, catalog.ByName},
		},
	}.Add(a)
	handle(a, operation{
		Method: http.MethodPost, Path: workflowPath + "/actions/publish", ID: "publishWorkflow", Summary: "Publish a workflow's draft", Codes: graphCodes,
	}, func(ctx context.Context, r *request, _ none) (workflowView, error) {
		published, err := workflows.Publish(ctx, r.Scope(), r.Var("workflow_id"))
		if err != nil {
			return workflowView{}, err
		}
		return viewWorkflow(ctx, r, published)
	})
	handle(a, operation{
		Method: http.MethodGet, Path: workflowPath + "/versions/{version}", ID: "getWorkflowVersion", Summary: "Read a published version",
		Codes: []protocol.Code{protocol.CodeWorkflowNotFound}, Role: auth.RoleUser,
	}, func(ctx context.Context, r *request, _ none) (workflowVersion, error) {
		number, _ := strconv.Atoi(r.Var("version")) // no version is 0
		v, err := workflows.Version(ctx, r.Scope(), r.Var("workflow_id"), number)
		if err != nil {
			return workflowVersion{}, err
		}
		return workflowVersion{readableSpec(r, v.Spec), v.Number, Time(v.PublishedAt)}, nil
	})
}

func viewWorkflow(_ context.Context, r *request, e *workflow.Workflow) (workflowView, error) {
	newest := e.Spec.Newest()
	view := workflowView{Header: newHeader(e.Header), Spec: readableSpec(r, newest.Spec), Version: newest.Number, InputFields: orEmpty(newest.Graph.Inputs())}
	if live := e.Spec.Live; live != nil {
		view.PublishedVersion, view.PublishedAt = &live.Number, Time(live.PublishedAt)
	}
	return view, nil
}

func readableSpec(r *request, spec workflow.Spec) workflow.Spec {
	if !r.Caller.IsAdmin() {
		spec.Graph = spec.Graph.Outline()
	}
	return spec
}
