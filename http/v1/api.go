// Package v1 serves /api/v1.
//
// Each route is one call of handle or handleList, or comes with a resource.
// Those apply the conventions: who may call, the envelope, validation against the
// schema of the handler's own types, and the entry in the OpenAPI document.
package v1

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"reflect"

	"github.com/gorilla/mux"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/limit"
	"github.com/larkpal/larkpal/http/sse"
	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/protocol"
)

// Prefix begins the path of every route.
const Prefix = "/api/v1"

// Config is what an API is made of. All fields are required.
type Config struct {
	Auth    *auth.Authority
	Limits  *limit.Limiter
	Streams *sse.Server
	Log     *slog.Logger
}

// API collects routes. All are added before Mount.
type API struct {
	Config
	routes   []route
	document *document
}

type route struct {
	method, path string
	handler      http.HandlerFunc
}

// New returns an API whose only route is its OpenAPI document.
func New(cfg Config) *API {
	a := &API{Config: cfg, document: newDocument()}
	a.routes = []route{{http.MethodGet, "/openapi.json", a.document.serve}}
	return a
}

// Mount adds the routes to a router.
func (a *API) Mount(router *mux.Router) {
	a.document.allowNulls()
	for _, r := range a.routes {
		router.Handle(Prefix+r.path, r.handler).Methods(r.method)
	}
}

// operation describes a route.
type operation struct {
	Method, Path string
	// Alias is a second path for the same action, if the action has one.
	Alias       string
	ID, Summary string
	// Role is the least that may call. Without one, the route is for admins.
	Role auth.Role
	// TakesSecret lets a holder of the API secret call, as the operator.
	TakesSecret bool
	// Status is that of a success: 200 unless it is set, or 204 if the handler returns [none].
	Status int
	// Codes are the errors that the route has besides the general ones.
	Codes []protocol.Code

	// MaxBody bounds the bytes of the body, in place of [api.MaxBody].
	MaxBody int
	// Streams says that ?stream=true gets Server-Sent Events.
	Streams bool
	// Form, if set, is a struct that describes a multipart body, which the handler reads itself.
	Form any
}

// none is the body of a request or an answer that has none.
type none struct{}

// request is a call by someone who may make it.
type request struct {
	*http.Request
	Caller auth.Caller

	w        http.ResponseWriter
	answered bool
}

// Var returns a variable of the route's path.
func (r *request) Var(name string) string { return mux.Vars(r.Request)[name] }

// Scope returns the caller's view of the catalog.
func (r *request) Scope() catalog.Scope {
	return catalog.Scope{Tenant: r.Caller.TenantKey, Admin: r.Caller.IsAdmin(), Operator: r.Caller.IsOperator()}
}

// TakeOver leaves the answer to the handler, whose results are then ignored.
func (r *request) TakeOver() http.ResponseWriter {
	r.answered = true
	return r.w
}

// handle adds a route. The body is checked against the schema of In, and what the
// handler returns is the answer's data.
func handle[In, Out any](a *API, op operation, handler func(context.Context, *request, In) (Out, error)) {
	body := a.document.form(reflect.TypeFor[In](), nil)
	add(a, op, body.reference(), nil, func(r *request) (out Out, err error) {
		var in In
		if body != nil {
			if err := body.read(r, cmp.Or(op.MaxBody, api.MaxBody), &in); err != nil {
				return out, err
			}
		}
		return handler(r.Context(), r, in)
	})
}

func add[Out any](a *API, op operation, body *requestBody, listing *listRules, handler func(*request) (Out, error)) {
	op.Role = cmp.Or(op.Role, auth.RoleAdmin)
	if reflect.TypeFor[Out]() == reflect.TypeFor[none]() {
		op.Status = http.StatusNoContent
	}
	op.Status = cmp.Or(op.Status, http.StatusOK)
	serve := func(w http.ResponseWriter, incoming *http.Request) {
		r := &request{Request: incoming, w: w}
		var out Out
		err := a.admit(r, &op)
		if err == nil {
			out, err = handler(r)
		}
		switch {
		case r.answered:
		case err != nil:
			WriteError(w, incoming, api.Explain(r.Context(), a.Log, err))
		case op.Status == http.StatusNoContent:
			w.WriteHeader(op.Status)
		default:
			api.WriteJSON(w, op.Status, envelope[Out]{Message: "success", Data: out})
		}
	}
	for _, path := range []string{op.Path, op.Alias} {
		if path != "" {
			a.routes = append(a.routes, route{op.Method, path, serve})
			a.document.describe(op, path, body, listing, reflect.TypeFor[Out]())
		}
	}
}

// admit finds out who is calling, and refuses those who may not.
func (a *API) admit(r *request, op *operation) (err error) {
	if op.TakesSecret {
		r.Caller, err = a.Auth.VerifyOrSecret(r.Request)
	} else {
		r.Caller, err = a.Auth.Verify(auth.Bearer(r.Request))
	}
	if err != nil {
		return err
	}
	if err := a.Limits.Admit(r.Context(), r.Caller, r.w.Header()); err != nil {
		return err
	}
	if op.Role == auth.RoleAdmin && !r.Caller.IsAdmin() {
		return protocol.Errorf(protocol.CodeForbidden, "only an admin may do this")
	}
	return nil
}
