package v1

import (
	"context"
	"net/http"

	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/hub/agent/profile"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/tool/registry"
	"github.com/larkpal/larkpal/protocol"
)

const agentPath = "/agents/{agent_id}"

type agentView struct {
	Header
	Name        string `json:"name"`
	Description string `json:"description"`
	Model       string `json:"model_id" required:"false"` // the one part of the Setup that users see too
	PublishedAt Time   `json:"published_at" nullable:"true"`
	*profile.Setup
}

func newAgentView(_ context.Context, r *request, a *profile.Agent) (agentView, error) {
	view := agentView{Header: newHeader(a.Header), Name: a.Spec.Name, Description: a.Spec.Description, Model: a.Spec.Model, PublishedAt: Time(a.State.PublishedAt)}
	if r.Caller.IsAdmin() {
		view.Setup = &a.Spec.Setup
	}
	return view, nil
}

type duplicateRequest struct {
	Name string `json:"name" required:"false" doc:"By default the original's, with a number."`
}

var agentCodes = []protocol.Code{
	protocol.CodeAgentNotFound, protocol.CodeAgentNameTaken, protocol.CodeAgentInvalid, protocol.CodeAgentModel,
	protocol.CodeAgentTool, protocol.CodeAgentPublished, protocol.CodeAgentPromptEmpty, protocol.CodeAgentTemplate,
}

// AddAgents adds the routes that manage agents.
func (a *API) AddAgents(agents *profile.Agents, tools *registry.Registry) {
	resource[profile.Spec, *profile.Agent, agentView]{
		Path: agentPath, Name: "Agent", Noun: "agent", Readers: auth.RoleUser,
		Listing: listRules{
			Exact: []string{catalog.ByStatus, "model_id"}, Text: []string{catalog.ByName}, Times: catalogTimes,
			Choices: map[string][]string{catalog.ByStatus: {profile.Draft, profile.Published}},
			Sorts:   []string{catalog.ByCreation, catalog.ByUpdate, catalog.ByName, catalog.ByStatus},
			Renames: map[string]string{"model_id": catalog.ByType},
		},
		Codes: agentCodes, Service: agents, View: newAgentView,
	}.Add(a)

	listTools := operation{Method: http.MethodGet, Path: agentPath + "/tools", ID: "listAgentTools", Summary: "List an agent's tools", Codes: agentCodes[:1]}
	handleList(a, listTools, toolListing, func(ctx context.Context, r *request, q catalog.Query) (views catalog.Page[toolView], err error) {
		agent, err := agents.Get(ctx, r.Scope(), r.Var("agent_id"))
		if err != nil {
			return views, err
		}
		found, err := tools.List(ctx, r.Scope(), q.Where(catalog.ByUser, catalog.Equals, agent.ID))
		if err != nil {
			return views, err
		}
		return catalog.MapPage(found, func(e *registry.Entry) (toolView, error) { return newToolView(ctx, tools, e) })
	})

	addAgentAction(a, "publish", "Open an agent to users", 0, func(ctx context.Context, in catalog.Scope, id string, _ none) (*profile.Agent, error) {
		return agents.Publish(ctx, in, id)
	})
	addAgentAction(a, "unpublish", "Make an agent a draft again", 0, func(ctx context.Context, in catalog.Scope, id string, _ none) (*profile.Agent, error) {
		return agents.Unpublish(ctx, in, id)
	})
	addAgentAction(a, "duplicate", "Copy an agent as a draft", http.StatusCreated, func(ctx context.Context, in catalog.Scope, id string, body duplicateRequest) (*profile.Agent, error) {
		return agents.Duplicate(ctx, in, id, body.Name)
	})
}

func addAgentAction[In any](a *API, name, summary string, status int, act func(context.Context, catalog.Scope, string, In) (*profile.Agent, error)) {
	op := operation{Method: http.MethodPost, Path: agentPath + "/actions/" + name, ID: name + "Agent", Summary: summary, Status: status, Codes: agentCodes}
	handle(a, op, func(ctx context.Context, r *request, body In) (agentView, error) {
		changed, err := act(ctx, r.Scope(), r.Var("agent_id"), body)
		if err != nil {
			return agentView{}, err
		}
		return newAgentView(ctx, r, changed)
	})
}
