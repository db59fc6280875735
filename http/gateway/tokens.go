package gateway

import (
	"net/http"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
)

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
