package v1

import (
	"cmp"
	"context"
	"net/http"

	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/protocol"
)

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
	handle(a, operation{Method: http.MethodGet, Path: "/me", ID: "getMe", Summary: "Read who is calling", Role: auth.RoleUser},
		func(_ context.Context, r *request, _ none) (meView, error) {
			c := r.Caller
			me := meView{c.TenantKey, c.OpenID, protocol.OrNull(c.UserID), cmp.Or(c.Role, auth.RoleUser), c.IsOperator(), protocol.OrNull(c.Key), Time{}, node, runtime, model}
			if c.Credential == auth.ByToken {
				me.ExpiresAt = Time(c.Until)
			}
			return me, nil
		})
}
