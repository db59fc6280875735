package gateway

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/gorilla/mux"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/http/auth"
	"github.com/larkpal/larkpal/http/limit"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/task"
	"github.com/larkpal/larkpal/protocol"
)

// TaskAPI serves completions, executions and scheduled tasks. All exported fields are required.
type TaskAPI struct {
	Auth   *auth.Authority
	Limits *limit.Limiter
	Tasks  *task.Manager
	Runs   *run.Manager
	// BindChat returns the user and the current conversation of a Feishu chat.
	BindChat func(ctx context.Context, chat string) (protocol.User, string, error)
	Log      *slog.Logger

	shutdown shutdownNotice
}

// Mount adds the routes to a router.
func (a *TaskAPI) Mount(router *mux.Router) {
	backend := func(method, path string, handler func(http.ResponseWriter, *http.Request) error) {
		router.Handle(path, api.Handle(a.Log, func(w http.ResponseWriter, r *http.Request) error {
			if err := a.Auth.CheckSecret(r.Header.Get(auth.SecretHeader)); err != nil {
				return err
			}
			return handler(w, r)
		})).Methods(method)
	}
	backend(http.MethodPost, "/api/agent/completion", a.complete)
	backend(http.MethodPost, "/api/execute", a.execute)
	backend(http.MethodPost, "/api/execute/batch", a.executeBatch)
	backend(http.MethodGet, "/api/execute/batch/{id:.+}", a.showBatch)
	backend(http.MethodPost, "/api/execute/batch/{id:.+}/cancel", a.cancelBatch)
	backend(http.MethodGet, "/api/execute/{id:.+}", a.showTask)
	backend(http.MethodPost, "/api/execute/{id:.+}/cancel", a.cancelTask)

	chat := Gateway{Auth: a.Auth, Limits: a.Limits}
	user := func(method, path string, handler func(http.ResponseWriter, *http.Request, auth.Caller) error) {
		router.Handle("/api/scheduled-tasks"+path, api.Handle(a.Log, chat.signedIn(auth.Bearer, handler))).Methods(method)
	}
	user(http.MethodGet, "", a.listSchedules)
	user(http.MethodPost, "", a.createSchedule)
	user(http.MethodGet, "/{id}", a.showSchedule)
	user(http.MethodPatch, "/{id}", a.updateSchedule)
	user(http.MethodPut, "/{id}", a.updateSchedule)
	user(http.MethodDelete, "/{id}", a.deleteSchedule)
	user(http.MethodPost, "/{id}/run", a.runSchedule)
	user(http.MethodGet, "/{id}/history", a.scheduleHistory)
}

// taskView is a task on the wire.
type taskView struct {
	ID            string        `json:"taskId"`
	Batch         string        `json:"batchId,omitempty"`
	Status        task.Status   `json:"status"`
	Result        *string       `json:"result,omitempty"`
	ResultOmitted bool          `json:"resultOmitted,omitempty"`
	Error         string        `json:"error,omitempty"`
	Session       string        `json:"sessionId,omitempty"`
	Run           string        `json:"runId,omitempty"`
	Callback      *callbackView `json:"callback,omitempty"`
	DueAt         string        `json:"scheduledAt,omitempty"`
	CreatedAt     string        `json:"createdAt"`
	StartedAt     string        `json:"startedAt,omitempty"`
	EndedAt       string        `json:"endedAt,omitempty"`
}

type callbackView struct {
	Status   task.CallbackStatus `json:"status"`
	Attempts int                 `json:"attempts"`
	Error    string              `json:"error,omitempty"`
}

func viewTask(t *task.Task) taskView {
	view := taskView{
		ID: t.ID, Batch: t.Batch, Status: t.Status, ResultOmitted: t.ResultOmitted, Run: t.Run,
		DueAt: stamp(t.DueAt), CreatedAt: stamp(t.CreatedAt), StartedAt: stamp(t.StartedAt), EndedAt: stamp(t.EndedAt),
	}
	if t.Status == task.Success && !t.ResultOmitted {
		view.Result = &t.Result
	}
	if t.Error != nil {
		view.Error = t.Error.Message
	}
	if !t.Ownerless() {
		view.Session = t.Conversation
	}
	if c := t.Callback; c.URL != "" {
		view.Callback = &callbackView{c.Status, c.Attempts, c.Error}
	}
	return view
}

func viewTasks(tasks []*task.Task) []taskView {
	views := make([]taskView, len(tasks))
	for i, t := range tasks {
		views[i] = viewTask(t)
	}
	return views
}

// stamp writes a time as the Chat API does, and the zero time as "".
func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return protocol.WireTime(t)
}
