package gateway

import (
	"log/slog"
	"net/http"

	"github.com/gorilla/mux"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/budget"
	"github.com/larkpal/larkpal/http/limit"
)

// Gate is what every route of the gateway passes through. All fields are required.
type Gate struct {
	Auth   *auth.Authority
	Limits *limit.Limiter
	Log    *slog.Logger
}

type (
	handler       = func(http.ResponseWriter, *http.Request) error
	callerHandler = func(http.ResponseWriter, *http.Request, auth.Caller) error
)

// routes adds routes under one prefix. Each of its methods is for one kind of caller.
type routes struct {
	Gate
	router *mux.Router
	prefix string
}

func (g Gate) under(router *mux.Router, prefix string) routes { return routes{g, router, prefix} }

// open is for anyone.
func (rs routes) open(method, path string, handle handler) {
	rs.router.Handle(rs.prefix+path, api.Handle(rs.Log, handle)).Methods(method)
}

// backend is for a holder of the API secret.
func (rs routes) backend(method, path string, handle handler) {
	rs.open(method, path, func(w http.ResponseWriter, r *http.Request) error {
		if err := rs.Auth.CheckSecret(r.Header.Get(auth.SecretHeader)); err != nil {
			return err
		}
		budget.Trust(r.Context())
		return handle(w, r)
	})
}

// user is for a bearer of a chat token or an API key.
func (rs routes) user(method, path string, handle callerHandler) {
	rs.verified(method, path, func(r *http.Request) (auth.Caller, error) { return rs.Auth.Verify(auth.Bearer(r)) }, handle)
}

// verified is for those whom verify knows, within their rate limits.
func (rs routes) verified(method, path string, verify func(*http.Request) (auth.Caller, error), handle callerHandler) {
	rs.open(method, path, func(w http.ResponseWriter, r *http.Request) error {
		caller, err := verify(r)
		if err == nil {
			err = rs.Limits.Admit(r.Context(), caller, w.Header())
		}
		if err != nil {
			return err
		}
		return handle(w, r, caller)
	})
}
