// Package gateway serves the Chat API under /api/chat.
package gateway

import (
	"net/http"

	"github.com/gorilla/mux"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/sse"
	"github.com/larkpal/larkpal/hub/run"
)

// Gateway is the Chat API. All fields are required.
type Gateway struct {
	Gate
	SignIns auth.SignInStore
	Runs    *run.Manager
	Streams *sse.Server
}

// Mount adds the routes to a router.
func (g *Gateway) Mount(router *mux.Router) {
	chat := g.under(router, "/api/chat")
	chat.backend(http.MethodPost, "/auth", g.issueToken)
	chat.backend(http.MethodPost, "/revoke", g.revoke)
	chat.open(http.MethodPost, "/sign-in", g.signIn)
	chat.user(http.MethodGet, "/sessions", g.listSessions)
	chat.user(http.MethodPost, "/sessions", g.createSession)
	chat.user(http.MethodDelete, "/sessions/{id}", g.deleteSession)
	chat.user(http.MethodPost, "/sessions/{id}/cancel", g.cancel)
	chat.user(http.MethodPost, "/approvals/{id}", g.approve)
	chat.user(http.MethodGet, "/history", g.history)
	chat.user(http.MethodPost, "/stream", g.stream)
	chat.verified(http.MethodGet, "/events", func(r *http.Request) (auth.Caller, error) { return g.Auth.Verify(auth.StreamToken(r)) }, g.events)
}

func (g *Gateway) issueToken(w http.ResponseWriter, r *http.Request) error {
	var id auth.Identity
	if err := api.ReadJSON(w, r, &id); err != nil {
		return err
	}
	return g.writeToken(w, id)
}

func (g *Gateway) revoke(w http.ResponseWriter, r *http.Request) error {
	var id auth.Identity
	if err := api.ReadJSON(w, r, &id); err != nil {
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
