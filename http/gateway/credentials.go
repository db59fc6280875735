package gateway

import (
	"net/http"

	"github.com/gorilla/mux"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/hub/kit"
)

// Credentials is /api/chat/credentials, where users keep secrets for MCP servers. All fields are required.
type Credentials struct {
	Gate
	Vault *kit.Vault
}

// Mount adds the routes to a router.
func (c *Credentials) Mount(router *mux.Router) {
	credentials := c.under(router, "/api/chat/credentials")
	credentials.user(http.MethodGet, "", c.list)
	credentials.user(http.MethodPut, "/{name}", c.set)
	credentials.user(http.MethodDelete, "/{name}", c.remove)
}

func (c *Credentials) list(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	names, err := c.Vault.Names(r.Context(), caller.User())
	if err != nil {
		return err
	}
	credentials := make([]map[string]string, len(names))
	for i, name := range names {
		credentials[i] = map[string]string{"name": name}
	}
	api.WriteJSON(w, http.StatusOK, map[string]any{"credentials": credentials})
	return nil
}

func (c *Credentials) set(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	var body struct {
		Value string `json:"value"`
	}
	if err := api.ReadJSON(w, r, &body); err != nil {
		return err
	}
	err := c.Vault.Set(r.Context(), caller.User(), mux.Vars(r)["name"], body.Value)
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (c *Credentials) remove(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	err := c.Vault.Delete(r.Context(), caller.User(), mux.Vars(r)["name"])
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
