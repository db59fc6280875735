package gateway

import (
	"net/http"
	"sync"
	"time"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/budget"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// resultWriteTimeout is how long a client has to take a result, once there is one.
const resultWriteTimeout = time.Minute

func (a *TaskAPI) complete(w http.ResponseWriter, r *http.Request) error {
	var body work
	if err := api.ReadLargeJSON(w, r, &body, maxTaskBody); err != nil {
		return err
	}
	if body.ID == "" {
		return protocol.Errorf(protocol.CodeInvalid, "taskId is required")
	}
	if err := run.CheckName("task", body.Label); err != nil {
		return err
	}
	t, err := a.Tasks.Submit(r.Context(), body.request(r, "completion"))
	if err != nil {
		return err
	}
	a.Log.InfoContext(r.Context(), "completion accepted", "task", t.ID, "label", body.Label)
	if r.Header.Get(callbackHeader) != "" {
		api.WriteJSON(w, http.StatusOK, map[string]any{"code": 0, "mode": "async", "message": "accepted"})
		return nil
	}
	return a.answerWhenEnded(w, r, t.ID)
}

func (a *TaskAPI) answerWhenEnded(w http.ResponseWriter, r *http.Request, id string) error {
	budget.Release(r.Context())
	resume := api.LiftWriteTimeout(w, resultWriteTimeout)
	t, err := a.Tasks.Wait(r.Context(), id, a.shutdown.of(r))
	resume()
	switch {
	case err != nil:
		return err
	case !t.Status.Ended():
		api.WriteError(w, r, protocol.Errorf(protocol.CodeUnavailable, "the node is shutting down: repeat the request to go on waiting"))
	case t.Error != nil:
		// Never 503, whatever the cause: that would invite a repeat, which gets the same answer.
		api.WriteJSON(w, http.StatusInternalServerError, map[string]any{
			"code": t.Error.Code, "mode": "sync", "message": t.Error.Message, "requestId": api.RequestID(r.Context()),
		})
	default:
		api.WriteJSON(w, http.StatusOK, map[string]any{"code": 0, "mode": "sync", "result": t.Result})
	}
	return nil
}

// shutdownNotice tells the handlers of one server that it is waiting for them.
type shutdownNotice struct {
	once  sync.Once
	begun chan struct{}
}

// of returns a channel that is closed when the request's server begins to shut down.
func (n *shutdownNotice) of(r *http.Request) <-chan struct{} {
	n.once.Do(func() {
		n.begun = make(chan struct{})
		r.Context().Value(http.ServerContextKey).(*http.Server).RegisterOnShutdown(sync.OnceFunc(func() { close(n.begun) }))
	})
	return n.begun
}
