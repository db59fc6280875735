package larkpal

import (
	"context"
	"errors"

	"github.com/gorilla/mux"
)

// Routes returns the method and path of every route that the APIs of such a server mount.
func Routes(ctx context.Context, cfg Config) (routes [][2]string, err error) {
	s, err := New(ctx, cfg)
	if err != nil {
		return nil, err
	}
	router := mux.NewRouter()
	for _, mount := range s.apis {
		mount(router)
	}
	err = router.Walk(func(route *mux.Route, _ *mux.Router, _ []*mux.Route) error {
		path, noPath := route.GetPathTemplate()
		methods, noMethods := route.GetMethods()
		for _, method := range methods {
			routes = append(routes, [2]string{method, path})
		}
		return errors.Join(noPath, noMethods)
	})
	return routes, errors.Join(err, s.close())
}
