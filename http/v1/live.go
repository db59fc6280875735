package v1

import (
	"context"
	"net/http"

	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/hub/live"
)

type runCancellation struct {
	Run       string `json:"run_id"`
	Cancelled bool   `json:"is_cancelled" doc:"False if the run had already ended."`
}

// AddLive adds the dashboard's routes.
func (a *API) AddLive(feed *live.Feed) {
	viewer := func(r *request) live.Viewer { return live.Viewer{User: r.Caller.User(), Admin: r.Caller.IsAdmin()} }
	handle(a, operation{Method: http.MethodGet, Path: "/live", ID: "getLive", Summary: "Read what the cluster is doing", Role: auth.RoleUser},
		func(ctx context.Context, r *request, _ none) (live.Snapshot, error) { return feed.Look(ctx, viewer(r)) })
	handle(a, operation{Method: http.MethodPost, Path: "/runs/{run_id}/actions/cancel", ID: "cancelRun", Summary: "Stop one run", Role: auth.RoleUser},
		func(ctx context.Context, r *request, _ none) (runCancellation, error) {
			cancelled, err := feed.Cancel(ctx, viewer(r), r.Var("run_id"))
			return runCancellation{r.Var("run_id"), cancelled}, err
		})
}
