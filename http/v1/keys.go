package v1

import (
	"context"
	"net/http"

	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/protocol"
)

type apiKeyView struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Hint      string `json:"key_hint" doc:"The key's prefix and its last four characters."`
	Role      string `json:"role" enum:"admin,user"`
	Tenant    string `json:"tenant_key"`
	OpenID    string `json:"open_id"`
	Status    string `json:"status" enum:"active,revoked"`
	CreatedAt Time   `json:"created_at"`
	RevokedAt Time   `json:"revoked_at" nullable:"true"`
	Key       string `json:"key,omitempty" doc:"Only in the answer that creates it."`
}

func viewKey(k protocol.APIKey) (apiKeyView, error) {
	view := apiKeyView{k.ID, k.Name, k.Hint, k.Role, k.User.Tenant, k.User.OpenID, protocol.KeyActive, Time(k.CreatedAt), Time(k.RevokedAt), ""}
	if k.Revoked() {
		view.Status = protocol.KeyRevoked
	}
	return view, nil
}

// AddKeys adds /api-keys.
func (a *API) AddKeys() {
	const all, one = "/api-keys", "/api-keys/{key_id}"
	handle(a, operation{Method: http.MethodPost, Path: all, ID: "createApiKey", Summary: "Create one API key", Status: http.StatusCreated, TakesSecret: true},
		func(ctx context.Context, r *request, in auth.KeyRequest) (apiKeyView, error) {
			key, text, err := a.Auth.CreateKey(ctx, r.Caller, in)
			view, _ := viewKey(key)
			view.Key = text
			return view, err
		})
	listing := listRules{
		Exact: []string{"role", catalog.ByStatus, "tenant_key", "open_id"}, Text: []string{catalog.ByName}, Times: []string{catalog.ByCreation},
		Choices: map[string][]string{"role": {string(auth.RoleAdmin), string(auth.RoleUser)}, catalog.ByStatus: {protocol.KeyActive, protocol.KeyRevoked}},
		Sorts:   []string{catalog.ByCreation, catalog.ByName},
	}
	handleList(a, operation{Method: http.MethodGet, Path: all, ID: "listApiKey", Summary: "List each API key", TakesSecret: true}, listing,
		func(ctx context.Context, r *request, q catalog.Query) (catalog.Page[apiKeyView], error) {
			keys, err := a.Auth.Keys(ctx, r.Caller, q)
			if err != nil {
				return catalog.Page[apiKeyView]{}, err
			}
			return catalog.MapPage(keys, viewKey)
		})
	handle(a, operation{Method: http.MethodGet, Path: one, ID: "getApiKey", Summary: "Read one API key", TakesSecret: true},
		func(ctx context.Context, r *request, _ none) (apiKeyView, error) {
			key, err := a.Auth.Key(ctx, r.Caller, r.Var("key_id"))
			if err != nil {
				return apiKeyView{}, err
			}
			return viewKey(*key)
		})
	handle(a, operation{Method: http.MethodDelete, Path: one, ID: "revokeApiKey", Summary: "Revoke one API key", TakesSecret: true},
		func(ctx context.Context, r *request, _ none) (none, error) {
			return none{}, a.Auth.RevokeKey(ctx, r.Caller, r.Var("key_id"))
		})
}
