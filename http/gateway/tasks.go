package gateway

import (
	"context"
	"net/http"
	"time"

	"github.com/gorilla/mux"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/task"
	"github.com/larkpal/larkpal/protocol"
)

// TaskAPI serves completions, executions and scheduled tasks. All exported fields are required.
type TaskAPI struct {
	Gate
	Tasks *task.Manager
	Runs  *run.Manager
	// BindChat returns the user and the current conversation of a Feishu chat.
	BindChat func(ctx context.Context, chat string) (protocol.User, string, error)

	shutdown shutdownNotice
}

// Mount adds the routes to a router.
func (a *TaskAPI) Mount(router *mux.Router) {
	tasks := a.under(router, "/api")
	tasks.backend(http.MethodPost, "/agent/completion", a.complete)
	tasks.backend(http.MethodPost, "/execute", a.execute)
	tasks.backend(http.MethodPost, "/execute/batch", a.executeBatch)
	tasks.backend(http.MethodGet, "/execute/batch/{id:.+}", a.showBatch)
	tasks.backend(http.MethodPost, "/execute/batch/{id:.+}/cancel", a.cancelBatch)
	tasks.backend(http.MethodGet, "/execute/{id:.+}", a.showTask)
	tasks.backend(http.MethodPost, "/execute/{id:.+}/cancel", a.cancelTask)

	schedules := a.under(router, "/api/scheduled-tasks")
	schedules.user(http.MethodGet, "", a.listSchedules)
	schedules.user(http.MethodPost, "", a.createSchedule)
	schedules.user(http.MethodGet, "/{id}", a.showSchedule)
	schedules.user(http.MethodPatch, "/{id}", a.updateSchedule)
	schedules.user(http.MethodPut, "/{id}", a.updateSchedule)
	schedules.user(http.MethodDelete, "/{id}", a.deleteSchedule)
	schedules.user(http.MethodPost, "/{id}/run", a.runSchedule)
	schedules.user(http.MethodGet, "/{id}/history", a.scheduleHistory)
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
