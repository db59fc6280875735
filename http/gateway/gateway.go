// Package gateway serves the routes under /api that are outside /api/v1: chat, credentials,
// completions, executions, scheduled tasks and skills. Each is added through a [Gate], by the
// kind of caller that it is for. Bodies are camelCase, and have no envelope.
package gateway

import (
	"net/http"

	"github.com/gorilla/mux"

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
