package http

import (
	"net/http"
	"slices"
	"strings"

	"github.com/gorilla/mux"

	v1 "github.com/larkpal/larkpal/http/v1"
)

// index is a router with a short cut to the routes of /api/v1. mux alone
// tries the expression of every route in turn, and there are over a hundred.
type index struct {
	router *mux.Router
	routes map[shape][]*mux.Route
}

// shape is what a request has in common with the few routes that it may match.
type shape struct {
	method, resource string
	depth            int
}

func shapeOf(method, path string) (s shape, indexed bool) {
	rest, indexed := strings.CutPrefix(path, v1.Prefix+"/")
	resource, _, _ := strings.Cut(rest, "/")
	return shape{method, resource, strings.Count(rest, "/")}, indexed
}

func newIndex(router *mux.Router) *index {
	x := &index{router, map[shape][]*mux.Route{}}
	_ = router.Walk(func(route *mux.Route, _ *mux.Router, _ []*mux.Route) error {
		// A route without a path or methods is left to the router.
		path, _ := route.GetPathTemplate()
		methods, _ := route.GetMethods()
		for _, method := range methods {
			if s, indexed := shapeOf(method, path); indexed {
				x.routes[s] = append(x.routes[s], route)
			}
		}
		return nil
	})
	return x
}

func (x *index) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s, indexed := shapeOf(r.Method, r.URL.Path); indexed {
		var match mux.RouteMatch
		for _, route := range x.routes[s] {
			if route.Match(r, &match) {
				match.Handler.ServeHTTP(w, mux.SetURLVars(r, match.Vars))
				return
			}
		}
	}
	x.router.ServeHTTP(w, r)
}

// allowedMethods returns those that a request's path takes, for the Allow header.
func allowedMethods(router *mux.Router, r *http.Request) string {
	methods := []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	return strings.Join(slices.DeleteFunc(methods, func(method string) bool {
		var match mux.RouteMatch
		trial := *r
		trial.Method = method
		return !router.Match(&trial, &match) || match.MatchErr != nil
	}), ", ")
}
