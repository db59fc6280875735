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
	viewer := func(r *Request) live.Viewer { return live.Viewer{User: r.Caller.User(), Admin: r.Caller.IsAdmin()} }
	Handle(a, Op{Method: http.MethodGet, Path: "/live", ID: "getLive", Summary: "Read what the cluster is doing", Role: auth.RoleUser},
		func(ctx context.Context, r *Request, _ None) (live.Snapshot, error) { return feed.Look(ctx, viewer(r)) })
	Handle(a, Op{Method: http.MethodPost, Path: "/runs/{run_id}/actions/cancel", ID: "cancelRun", Summary: "Stop one run", Role: auth.RoleUser},
		func(ctx context.Context, r *Request, _ None) (runCancellation, error) {
			cancelled, err := feed.Cancel(ctx, viewer(r), r.Var("run_id"))
			return runCancellation{r.Var("run_id"), cancelled}, err
		})
}
