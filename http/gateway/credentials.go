package gateway

import (
	"log/slog"
	"net/http"

	"github.com/gorilla/mux"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/limit"
	"github.com/larkpal/larkpal/hub/kit"
	"github.com/larkpal/larkpal/protocol"
)

// Credentials is /api/chat/credentials, where users keep secrets for MCP servers. All fields are required.
type Credentials struct {
	Auth   *auth.Authority
	Limits *limit.Limiter
	Vault  *kit.Vault
	Log    *slog.Logger
}

// Mount adds the routes to a router.
func (c *Credentials) Mount(router *mux.Router) {
	chat := Gateway{Auth: c.Auth, Limits: c.Limits}
	route := func(method, path string, handler func(http.ResponseWriter, *http.Request, protocol.User) error) {
		router.Handle("/api/chat/credentials"+path, api.Handle(c.Log, chat.signedIn(auth.Bearer, func(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
			return handler(w, r, caller.User())
		}))).Methods(method)
	}
	route(http.MethodGet, "", c.list)
	route(http.MethodPut, "/{name}", c.set)
	route(http.MethodDelete, "/{name}", c.remove)
}

func (c *Credentials) list(w http.ResponseWriter, r *http.Request, user protocol.User) error {
	names, err := c.Vault.Names(r.Context(), user)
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

func (c *Credentials) set(w http.ResponseWriter, r *http.Request, user protocol.User) error {
	var body struct {
		Value string `json:"value"`
	}
	if err := api.ReadJSON(w, r, &body); err != nil {
		return err
	}
	err := c.Vault.Set(r.Context(), user, mux.Vars(r)["name"], body.Value)
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (c *Credentials) remove(w http.ResponseWriter, r *http.Request, user protocol.User) error {
	err := c.Vault.Delete(r.Context(), user, mux.Vars(r)["name"])
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
