package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/gorilla/mux"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/task"
	"github.com/larkpal/larkpal/protocol"
)

// execution is the request for work that may be bound to a user's conversation.
func (a *TaskAPI) execution(w work, r *http.Request) (task.Request, error) {
	request := w.request(r, "execute")
	request.User, request.Input.Prompt.UserID = protocol.User{Tenant: w.TenantKey, OpenID: w.OpenID}, w.UserID
	request.Conversation = cmp.Or(w.Session, w.SessionSnake)
	if request.Chat = cmp.Or(w.Chat, w.ChatSnake); request.Chat != "" {
		return a.inChat(r.Context(), request)
	}
	bound := cmp.Or(w.TenantKey, w.OpenID, w.UserID, request.Conversation) != ""
	if bound && (strings.TrimSpace(w.TenantKey) == "" || strings.TrimSpace(w.OpenID) == "") {
		return request, protocol.Errorf(protocol.CodeInvalid, "tenantKey and openId are required to run in a user's session")
	}
	return request, cmp.Or(run.CheckName("tenantKey", w.TenantKey), run.CheckName("openId", w.OpenID), run.CheckName("userId", w.UserID))
}

func (a *TaskAPI) inChat(ctx context.Context, request task.Request) (task.Request, error) {
	if err := cmp.Or(run.CheckName("chatId", request.Chat), run.CheckName("userId", request.Input.Prompt.UserID)); err != nil {
		return request, err
	}
	if request.Conversation != "" {
		return request, protocol.Errorf(protocol.CodeInvalid, "give chatId or sessionId, not both")
	}
	user, conversation, err := a.BindChat(ctx, request.Chat)
	if given := request.User; err == nil && (protocol.User{Tenant: cmp.Or(given.Tenant, user.Tenant), OpenID: cmp.Or(given.OpenID, user.OpenID)}) != user {
		err = protocol.Errorf(protocol.CodeInvalid, "the chat is not that user's")
	}
	request.User, request.Conversation = user, conversation
	return request, err
}

func (a *TaskAPI) execute(w http.ResponseWriter, r *http.Request) error {
	var body work
	if err := api.ReadLargeJSON(w, r, &body, maxTaskBody); err != nil {
		return err
	}
	request, err := a.execution(body, r)
	if err != nil {
		return err
	}
	t, err := a.Tasks.Submit(r.Context(), request)
	if err == nil {
		api.WriteJSON(w, http.StatusAccepted, viewTask(t))
	}
	return err
}

func (a *TaskAPI) showTask(w http.ResponseWriter, r *http.Request) error {
	t, err := a.Tasks.Task(r.Context(), mux.Vars(r)["id"])
	if err == nil {
		api.WriteJSON(w, http.StatusOK, viewTask(t))
	}
	return err
}

func (a *TaskAPI) cancelTask(w http.ResponseWriter, r *http.Request) error {
	t, err := a.Tasks.Task(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	if err := a.Tasks.Cancel(r.Context(), t); err != nil {
		return err
	}
	return a.showTask(w, r)
}

func (a *TaskAPI) executeBatch(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		ID          string `json:"batchId"`
		Concurrency int    `json:"concurrency"`
		// An array drops what does not fit, and one item too many is enough for a refusal.
		Items [task.MaxBatch + 1]json.RawMessage `json:"items"`
	}
	if err := api.ReadLargeJSON(w, r, &body, api.MaxChatBody); err != nil {
		return err
	}
	var requests []task.Request
	for i, data := range body.Items {
		if data == nil {
			break
		}
		var item work
		unreadable := api.DecodeJSON(data, &item)
		request, err := a.execution(item, r)
		if err = cmp.Or(unreadable, err); err != nil {
			return task.ItemError(i, err)
		}
		requests = append(requests, request)
	}
	tasks, err := a.Tasks.SubmitBatch(r.Context(), body.ID, body.Concurrency, requests)
	if err == nil {
		api.WriteJSON(w, http.StatusAccepted, viewBatch(tasks))
	}
	return err
}

func (a *TaskAPI) showBatch(w http.ResponseWriter, r *http.Request) error {
	tasks, err := a.Tasks.Batch(r.Context(), mux.Vars(r)["id"])
	if err == nil {
		api.WriteJSON(w, http.StatusOK, viewBatch(tasks))
	}
	return err
}

func (a *TaskAPI) cancelBatch(w http.ResponseWriter, r *http.Request) error {
	tasks, err := a.Tasks.Batch(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	if err := a.Tasks.Cancel(r.Context(), tasks...); err != nil {
		return err
	}
	return a.showBatch(w, r)
}

func viewBatch(tasks []*task.Task) map[string]any {
	done := !slices.ContainsFunc(tasks, func(t *task.Task) bool { return !t.Status.Ended() })
	return map[string]any{"batchId": tasks[0].Batch, "concurrency": tasks[0].Group.Limit, "done": done, "items": viewTasks(tasks)}
}
