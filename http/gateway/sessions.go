package gateway

import (
	"net/http"
	"net/url"
	"strconv"

	"github.com/gorilla/mux"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/protocol"
)

const (
	defaultPage = 50
	maxPage     = 200
)

func (g *Gateway) listSessions(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	query := r.URL.Query()
	limit, err := pageLimit(query)
	if err != nil {
		return err
	}
	page, next, err := g.Runs.Conversations(r.Context(), caller.User(), query.Get("cursor"), limit)
	if err != nil {
		return err
	}
	sessions := make([]protocol.GatewaySession, len(page))
	for i, c := range page {
		sessions[i] = protocol.NewGatewaySession(c)
	}
	api.WriteJSON(w, http.StatusOK, map[string]any{"sessions": sessions, "nextCursor": protocol.OrNull(next)})
	return nil
}

func (g *Gateway) createSession(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	var body struct {
		Title string `json:"title"`
	}
	if err := api.ReadJSON(w, r, &body); err != nil {
		return err
	}
	c, err := g.Runs.CreateConversation(r.Context(), caller.User(), body.Title, r.Header.Get(api.IdempotencyHeader))
	if err != nil {
		return err
	}
	api.WriteJSON(w, http.StatusCreated, protocol.NewGatewaySession(c))
	return nil
}

func (g *Gateway) deleteSession(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	if err := g.Runs.DeleteConversation(r.Context(), caller.User(), mux.Vars(r)["id"]); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (g *Gateway) history(w http.ResponseWriter, r *http.Request, caller auth.Caller) error {
	query := r.URL.Query()
	limit, err := pageLimit(query)
	if err != nil {
		return err
	}
	if query.Get("session_id") == "" {
		return protocol.Errorf(protocol.CodeInvalid, "session_id is required")
	}
	page, more, err := g.Runs.Messages(r.Context(), caller.User(), query.Get("session_id"), query.Get("cursor"), limit)
	if err != nil {
		return err
	}
	messages, next := make([]protocol.GatewayMessage, len(page)), ""
	for i, m := range page {
		messages[i] = protocol.NewGatewayMessage(m.Run, m.Role)
	}
	if more {
		next = messages[0].ID
	}
	api.WriteJSON(w, http.StatusOK, map[string]any{"messages": messages, "nextCursor": protocol.OrNull(next)})
	return nil
}

// pageLimit reads ?limit=. One above maxPage gets a page of maxPage.
func pageLimit(query url.Values) (int, error) {
	if query.Get("limit") == "" {
		return defaultPage, nil
	}
	limit, err := strconv.Atoi(query.Get("limit"))
	if err != nil || limit < 1 {
		return 0, protocol.Errorf(protocol.CodeInvalid, "limit must be a whole number, 1 or more")
	}
	return min(limit, maxPage), nil
}
