package v1

import (
	"cmp"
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
	Handle(a, Op{Method: http.MethodPost, Path: all, ID: "createApiKey", Summary: "Create one API key", Status: http.StatusCreated, TakesSecret: true},
		func(ctx context.Context, r *Request, in auth.KeyRequest) (apiKeyView, error) {
			key, text, err := a.Auth.CreateKey(ctx, r.Caller, in)
			view, _ := viewKey(key)
			view.Key = text
			return view, err
		})
	listing := Listing{
		Exact: []string{"role", catalog.ByStatus, "tenant_key", "open_id"}, Text: []string{catalog.ByName}, Times: []string{catalog.ByCreation},
		Choices: map[string][]string{"role": {string(auth.RoleAdmin), string(auth.RoleUser)}, catalog.ByStatus: {protocol.KeyActive, protocol.KeyRevoked}},
		Sorts:   []string{catalog.ByCreation, catalog.ByName},
	}
	HandleList(a, Op{Method: http.MethodGet, Path: all, ID: "listApiKey", Summary: "List each API key", TakesSecret: true}, listing,
		func(ctx context.Context, r *Request, q catalog.Query) (catalog.Page[apiKeyView], error) {
			keys, err := a.Auth.Keys(ctx, r.Caller, q)
			if err != nil {
				return catalog.Page[apiKeyView]{}, err
			}
			return catalog.MapPage(keys, viewKey)
		})
	Handle(a, Op{Method: http.MethodGet, Path: one, ID: "getApiKey", Summary: "Read one API key", TakesSecret: true},
		func(ctx context.Context, r *Request, _ None) (apiKeyView, error) {
			key, err := a.Auth.Key(ctx, r.Caller, r.Var("key_id"))
			if err != nil {
				return apiKeyView{}, err
			}
			return viewKey(*key)
		})
	Handle(a, Op{Method: http.MethodDelete, Path: one, ID: "revokeApiKey", Summary: "Revoke one API key", TakesSecret: true},
		func(ctx context.Context, r *Request, _ None) (None, error) {
			return None{}, a.Auth.RevokeKey(ctx, r.Caller, r.Var("key_id"))
		})
}

type meView struct {
	Tenant    string    `json:"tenant_key"`
	OpenID    string    `json:"open_id"`
	UserID    *string   `json:"user_id"`
	Role      auth.Role `json:"role" enum:"admin,user"`
	Operator  bool      `json:"is_operator"`
	Key       *string   `json:"api_key_id" doc:"The key that the caller has, or signed in with."`
	ExpiresAt Time      `json:"expires_at" nullable:"true" doc:"Null for an API key."`
	Node      string    `json:"node"`
	Runtime   string    `json:"runtime" doc:"What answers a prompt that names no agent."`
	Model     string    `json:"model"`
}

// AddMe adds /me, which tells callers who they are and what the node is.
func (a *API) AddMe(node, runtime, model string) {
	Handle(a, Op{Method: http.MethodGet, Path: "/me", ID: "getMe", Summary: "Read who is calling", Role: auth.RoleUser},
		func(_ context.Context, r *Request, _ None) (meView, error) {
			c := r.Caller
			me := meView{c.TenantKey, c.OpenID, protocol.OrNull(c.UserID), cmp.Or(c.Role, auth.RoleUser), c.IsOperator(), protocol.OrNull(c.Key), Time{}, node, runtime, model}
			if c.Credential == auth.ByToken {
				me.ExpiresAt = Time(c.Until)
			}
			return me, nil
		})
}
