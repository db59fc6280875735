// Package gateway serves the Chat API under /api/chat.
package gateway

import (
	"log/slog"
	"net/http"

	"github.com/gorilla/mux"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/limit"
	"github.com/larkpal/larkpal/http/sse"
	"github.com/larkpal/larkpal/hub/run"
)

// Gateway is the Chat API. All fields are required.
type Gateway struct {
	Auth    *auth.Authority
	Limits  *limit.Limiter
	SignIns auth.SignInStore
	Runs    *run.Manager
	Streams *sse.Server
	Log     *slog.Logger
}

// Mount adds the routes to a router.
func (g *Gateway) Mount(router *mux.Router) {
	route := func(method, path string, handler func(http.ResponseWriter, *http.Request) error) {
		router.Handle("/api/chat"+path, api.Handle(g.Log, handler)).Methods(method)
	}
	route(http.MethodPost, "/auth", g.issueToken)
	route(http.MethodPost, "/revoke", g.revoke)
	route(http.MethodPost, "/sign-in", g.signIn)
	route(http.MethodGet, "/sessions", g.signedIn(auth.Bearer, g.listSessions))
	route(http.MethodPost, "/sessions", g.signedIn(auth.Bearer, g.createSession))
	route(http.MethodDelete, "/sessions/{id}", g.signedIn(auth.Bearer, g.deleteSession))
	route(http.MethodPost, "/sessions/{id}/cancel", g.signedIn(auth.Bearer, g.cancel))
	route(http.MethodPost, "/approvals/{id}", g.signedIn(auth.Bearer, g.approve))
	route(http.MethodGet, "/history", g.signedIn(auth.Bearer, g.history))
	route(http.MethodPost, "/stream", g.signedIn(auth.Bearer, g.stream))
	route(http.MethodGet, "/events", g.signedIn(auth.StreamToken, g.events))
}

func (g *Gateway) signedIn(
	token func(*http.Request) string,
	handler func(http.ResponseWriter, *http.Request, auth.Caller) error,
) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		caller, err := g.Auth.Verify(token(r))
		if err == nil {
			err = g.Limits.Admit(r.Context(), caller, w.Header())
		}
		if err != nil {
			return err
		}
		return handler(w, r, caller)
	}
}

// vouchedFor reads the identity that a holder of the API secret has sent.
func (g *Gateway) vouchedFor(w http.ResponseWriter, r *http.Request) (id auth.Identity, err error) {
	if err = g.Auth.CheckSecret(r.Header.Get(auth.SecretHeader)); err == nil {
		err = api.ReadJSON(w, r, &id)
	}
	return id, err
}

func (g *Gateway) issueToken(w http.ResponseWriter, r *http.Request) error {
	id, err := g.vouchedFor(w, r)
	if err != nil {
		return err
	}
	return g.writeToken(w, id)
}

func (g *Gateway) revoke(w http.ResponseWriter, r *http.Request) error {
	id, err := g.vouchedFor(w, r)
	if err != nil {
		return err
	}
	if err := g.Auth.Revoke(r.Context(), id); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (g *Gateway) signIn(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Code string `json:"code"`
		Key  string `json:"key"`
	}
	if err := api.ReadJSON(w, r, &body); err != nil {
		return err
	}
	if body.Key != "" {
		token, err := g.Auth.Exchange(body.Key)
		if err == nil {
			api.WriteJSON(w, http.StatusOK, token)
		}
		return err
	}
	id, err := auth.RedeemSignInCode(r.Context(), g.SignIns, body.Code)
	if err != nil {
		return err
	}
	return g.writeToken(w, id)
}

func (g *Gateway) writeToken(w http.ResponseWriter, id auth.Identity) error {
	token, err := g.Auth.Issue(id)
	if err == nil {
		api.WriteJSON(w, http.StatusOK, token)
	}
	return err
}
