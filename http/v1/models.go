package v1

import (
	"context"
	"net/http"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/model"
	"github.com/larkpal/larkpal/protocol"
)

// environmentProvider is shown as the provider of the model that the server was started with.
const environmentProvider = "environment"

type providerView struct {
	Header
	model.ProviderSpec
	ModelCount int `json:"model_count"`
}

// ModelView is a model. Like [MessageView], it is exported to be embedded.
type ModelView struct {
	ID         string  `json:"id"`
	ProviderID *string `json:"provider_id" doc:"Null for the environment's model."`
	model.Spec
	Status    string `json:"status"`
	CreatedAt Time   `json:"created_at" nullable:"true"`
	UpdatedAt Time   `json:"updated_at" nullable:"true"`
}

func newModelView(m *model.Model) ModelView {
	return ModelView{ID: m.ID, ProviderID: protocol.OrNull(m.Parent), Spec: m.Spec, Status: m.Status, CreatedAt: Time(m.CreatedAt), UpdatedAt: Time(m.UpdatedAt)}
}

// availableModelView is a model among those of all providers. Were its flags in
// ModelView, a write would ignore them there instead of pointing to the config.
type availableModelView struct {
	ModelView
	ProviderName string `json:"provider_name"`
	Stream       bool   `json:"supports_stream"`
	ToolCall     bool   `json:"supports_tool_call"`
	Vision       bool   `json:"supports_vision"`
	ReadOnly     bool   `json:"read_only"`
}

type modelTestView struct {
	Status    string `json:"status"`
	LatencyMS int64  `json:"latency_ms"`
	Version   string `json:"model_version"`
	Response  string `json:"test_response"`
}

// modelCodes are the errors of asking a model.
var modelCodes = []protocol.Code{
	protocol.CodeModelNotFound, protocol.CodeModelKey, protocol.CodeModelUnreachable,
	protocol.CodeModelRateLimit, protocol.CodeModelResponse, protocol.CodeModelParameters,
}

// AddModels adds the routes of providers and their models. All are for admins.
func (a *API) AddModels(registry *model.Registry) {
	resource[model.ProviderSpec, *model.Provider, providerView]{
		Path: "/model-providers/{provider_id}", Name: "ModelProvider", Noun: "model provider",
		Listing: listRules{
			Exact: []string{catalog.ByType, catalog.ByStatus}, Text: []string{catalog.ByName, catalog.ByDisplayName}, Times: catalogTimes,
			Choices: map[string][]string{catalog.ByType: {model.OpenAI, model.Qwen, model.Ollama, model.Custom}},
			Sorts:   []string{catalog.ByCreation, catalog.ByUpdate, catalog.ByName, catalog.ByType},
		},
		Codes: []protocol.Code{protocol.CodeProviderNotFound}, Service: registry.Providers,
		View: func(ctx context.Context, _ *request, p *model.Provider) (providerView, error) {
			count, err := registry.Models.Count(ctx, p)
			return providerView{newHeader(p.Header), p.Spec, count}, err
		},
	}.Add(a)

	routes := modelRoutes{registry}
	listing := listRules{
		Exact: []string{catalog.ByType, catalog.ByStatus}, Text: []string{"model_id", catalog.ByDisplayName}, Times: catalogTimes,
		Choices: map[string][]string{catalog.ByType: {string(model.Chat), string(model.Embedding), string(model.Rerank), string(model.Image)}},
		Sorts:   []string{catalog.ByCreation, catalog.ByUpdate, "model_id", catalog.ByDisplayName, catalog.ByType},
		Renames: map[string]string{"model_id": catalog.ByName}, PageSize: maxPageSize,
	}
	resource[model.Spec, *model.Model, ModelView]{
		Path: "/model-providers/{provider_id}/models/{model_id}", Name: "Model", Noun: "model of a provider", Listing: listing,
		Codes:   []protocol.Code{protocol.CodeProviderNotFound, protocol.CodeModelNotFound, protocol.CodeModelParameters},
		Service: registry.Models,
		View:    func(_ context.Context, _ *request, m *model.Model) (ModelView, error) { return newModelView(m), nil },
	}.Add(a)
	handleList(a, operation{Method: http.MethodGet, Path: "/models", ID: "listAllModels", Summary: "List the models of all providers"}, listing, routes.list)
	handle(a, operation{
		Method: http.MethodPost, Path: "/model-providers/{provider_id}/models/{model_id}/actions/test", Alias: "/models/{model_id}/actions/test",
		ID: "testModel", Summary: "Make one small request of a model", Codes: append([]protocol.Code{protocol.CodeProviderNotFound}, modelCodes...),
	}, routes.test)
}

type modelRoutes struct{ *model.Registry }

func (routes modelRoutes) list(ctx context.Context, r *request, q catalog.Query) (catalog.Page[availableModelView], error) {
	found, err := routes.List(ctx, r.Caller.TenantKey, q)
	if err != nil {
		return catalog.Page[availableModelView]{}, err
	}
	providers := map[string]string{"": environmentProvider}
	return catalog.MapPage(found, func(m *model.Model) (availableModelView, error) {
		if providers[m.Parent] == "" {
			provider, err := routes.Providers.Get(ctx, r.Scope(), m.Parent)
			if err != nil {
				return availableModelView{}, err
			}
			providers[m.Parent] = provider.Spec.Name
		}
		can := m.Config
		return availableModelView{newModelView(m), providers[m.Parent], *can.Stream, *can.ToolCall, can.Vision, m.ID == model.DefaultID}, nil
	})
}

func (routes modelRoutes) test(ctx context.Context, r *request, _ none) (_ modelTestView, err error) {
	var m *model.Model
	in := r.Scope()
	if in.Parent = r.Var("provider_id"); in.Parent != "" {
		m, err = routes.Models.Get(ctx, in, r.Var("model_id"))
	} else {
		m, err = routes.Find(ctx, in.Tenant, r.Var("model_id"), "")
	}
	if err != nil {
		return modelTestView{}, err
	}
	trial, err := routes.Try(ctx, m)
	return modelTestView{"success", trial.Latency.Milliseconds(), trial.Version, trial.Response}, err
}
