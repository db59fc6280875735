package larkpal_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/http/chattest"
)

func TestTasks(t *testing.T) {
	onTaskNodes(t, nil, func(t *testing.T, w *taskWorker, a, b *node) {
		for _, check := range []func(*testing.T, *taskWorker, *node, *node){
			checkCompletionResults, checkTaskIDs, checkTaskCallbacks, checkBoundExecution, checkTaskCancel, checkTaskRefusals,
		} {
			check(t, w, a, b)
		}
	})
}

func checkCompletionResults(t *testing.T, _ *taskWorker, a, b *node) {
	text, binary := []object{{"name": "文.txt", "contentBase64": []byte("{\"好\": 1}\x00")}}, []object{{"name": "文.txt", "contentBase64": []byte{0xff}}}
	for i, c := range []struct {
		prompt  string
		files   []object
		options object
		status  int
		want    string
	}{
		{"hi \x00", nil, nil, 200, `{"code": 0, "mode": "sync", "result": "re: hi \u0000"}`},
		{"copy 文.txt", text, object{"resultFileName": "out.json"}, 200, `{"result": "{\"好\": 1}\u0000"}`},
		{"copy 文.txt", text, object{"resultFileName": "unwritten.json"}, 200, `{"result": "Copied."}`},
		{"ask", nil, object{"maxTurns": 7}, 200, `{"result": "allowed: false, turns: 7"}`},
		{"stop stop", nil, nil, 200, `{"result": ""}`},
		{"copy 文.txt", binary, object{"resultFileName": "out.json"}, 500, `{"message": "the result file is not UTF-8 text"}`},
		{"stop tool_calls", nil, nil, 500, `{"message": "the turn limit came before the answer"}`},
		{"fail no model", nil, nil, 500, `{"code": 60004, "mode": "sync", "message": "no model"}`},
	} {
		body := object{"taskId": fmt.Sprint("docs/", i), "task": "extract", "prompt": c.prompt, "files": c.files, "options": c.options}
		contains(t, c.prompt, backend(a, "POST", completionRoute, body).Want(c.status).JSON, c.want)
	}
	contains(t, "the status", backend(b, "GET", "/api/execute/docs/2", nil).JSON, `{"taskId": "docs/2", "status": "success", "result": "Copied."}`)
}

func checkTaskIDs(t *testing.T, w *taskWorker, a, b *node) {
	body := object{"taskId": "once", "prompt": "wait once"}
	var answers []<-chan *chattest.Response
	for range 4 {
		answers = append(answers, completeAside(a, body), completeAside(b, body))
	}
	w.await(t, "wait once")
	w.release <- struct{}{}
	for _, answer := range append(answers, completeAside(b, body)) {
		equal(t, "the result", (<-answer).Want(http.StatusOK).Text("result"), "re: wait once")
	}
	equal(t, "runs", w.count("wait once"), 1)
	backend(a, "POST", completionRoute, object{"taskId": "once", "prompt": "another"}).WantError(http.StatusConflict, 10005)
	backend(a, "POST", completionRoute, body, "X-Callback-Url", a.URL).WantError(http.StatusConflict, 10005)

	// A client that hangs up cancels nothing, and can come back for the result.
	ctx, hangUp := context.WithCancel(t.Context())
	const left = `{"taskId": "left", "prompt": "wait left"}`
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.URL+completionRoute, strings.NewReader(left))
	must(t, err)
	request.Header.Set("X-Internal-Secret", secret)
	go func() {
		defer hangUp()
		w.await(t, "wait left")
	}()
	if response, err := http.DefaultClient.Do(request); err == nil {
		response.Body.Close()
		t.Fatal("answered early: ", response.Status)
	}
	w.release <- struct{}{}
	equal(t, "the result", backend(b, "POST", completionRoute, left).Text("result"), "re: wait left")
}

func checkTaskCallbacks(t *testing.T, _ *taskWorker, a, b *node) {
	var attempts atomic.Int32
	receiver := receiveCallbacks(t, func(w http.ResponseWriter, r *http.Request) {
		if attempts.Add(1) == 1 {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}
	})
	for _, n := range []*node{a, b} {
		accepted := backend(n, "POST", completionRoute, object{"taskId": "async", "prompt": "hi"}, "X-Callback-Url", receiver.url).Want(http.StatusOK)
		equal(t, "the acceptance", string(accepted.Body), `{"code":0,"message":"accepted","mode":"async"}`+"\n")
	}
	for range 2 {
		equal(t, "the callback", receiver.next(), `{"result":"re: hi","status":"success","taskId":"async"}`)
	}
	awaitTask(b, "async", "callback", "map[attempts:2 status:delivered]")

	backend(a, "POST", completionRoute, object{"taskId": "slow", "prompt": "hang", "options": object{"timeoutSeconds": 1}}, "X-Callback-Url", receiver.url)
	equal(t, "the callback", receiver.next(), `{"error":"timeout","status":"failed","taskId":"slow"}`)
	equal(t, "the log has the URL's token", strings.Contains(a.Log.String()+b.Log.String(), "hush"), false)
}

func checkBoundExecution(t *testing.T, _ *taskWorker, a, b *node) {
	alice := b.User("alice")
	session := alice.NewSession()
	socket := alice.Dial("")
	body := object{"prompt": "report", "tenantKey": "acme", "openId": "alice", "sessionId": session}
	id := backend(a, "POST", "/api/execute", body).Want(http.StatusAccepted).Text("taskId")
	contains(t, "the prompt", socket.Until("chat.message").Data, `{"content": "report", "channel": "execute"}`)
	end := socket.Until("chat.end")
	equal(t, "the streamed answer", socket.View.Content(end.Run), "re: report")
	contains(t, "the task", awaitTask(b, id, "status", "success"), fmt.Sprintf(`{"result": "re: report", "sessionId": %q, "runId": %q}`, session, end.Run))

	body["openId"] = "bob"
	backend(a, "POST", "/api/execute", body).WantError(http.StatusNotFound, 10003)

	id = backend(a, "POST", "/api/execute", object{"prompt": "hang", "tenantKey": "acme", "openId": "alice"}).Text("taskId")
	made := socket.Until("chat.delta").Conversation
	awaitTask(b, id, "sessionId", made)
	alice.Do("DELETE", "/api/chat/sessions/"+made, nil).Want(http.StatusNoContent)
	awaitTask(b, id, "status", "cancelled")
}

func checkTaskCancel(t *testing.T, w *taskWorker, a, b *node) {
	receiver := receiveCallbacks(t, nil)
	items := []object{{"prompt": "wait 0"}, {"prompt": "wait 1"}, {"prompt": "wait 2"}, {"prompt": "wait 3"}}
	backend(a, "POST", "/api/execute/batch", object{"batchId": "doomed", "concurrency": 1, "items": items}, "X-Callback-Url", receiver.url).Want(http.StatusAccepted)
	w.await(t, "wait 0")
	equal(t, "a queued task", backend(b, "POST", "/api/execute/doomed-1/cancel", nil).Text("status"), "cancelled")
	equal(t, "its callback", receiver.next(), `{"error":"cancelled","status":"failed","taskId":"doomed-1"}`)
	backend(b, "POST", "/api/execute/doomed-0/cancel", nil).Want(http.StatusOK)
	w.await(t, "wait 2")
	backend(b, "POST", "/api/execute/batch/doomed/cancel", nil).Want(http.StatusOK)
	equal(t, "the items", column(awaitTask(a, "batch/doomed", "done", true)["items"], "status"), "cancelled,cancelled,cancelled,cancelled")
	equal(t, "runs of the queued", w.count("wait 1")+w.count("wait 3"), 0)
	equal(t, "a task that has ended", backend(b, "POST", "/api/execute/once/cancel", nil).Text("status"), "success")
	for range 3 {
		receiver.next()
	}
}

func checkTaskRefusals(t *testing.T, _ *taskWorker, a, _ *node) {
	refused := func(route string, body object, cause string, header ...string) {
		t.Helper()
		if message := backend(a, "POST", route, body, header...).WantError(http.StatusBadRequest, 10000).Text("message"); !strings.Contains(message, cause) {
			t.Errorf("%.200v: %q does not name %q", body, message, cause)
		}
	}
	with := func(field string, value any) object {
		body := object{"taskId": "bad", "prompt": "hi"}
		body[field] = value
		return body
	}
	for _, name := range []string{"../up", "/abs", "a/b", `a\b`, "..", ""} {
		refused(completionRoute, with("files", []object{{"name": name, "contentBase64": "eA=="}}), "plain file name")
	}
	refused(completionRoute, with("files", []object{{"name": "a", "contentBase64": "%%"}}), "base64")
	refused(completionRoute, with("options", object{"resultFileName": "../up"}), "inside the working directory")
	refused(completionRoute, with("options", object{"timeoutSeconds": 601}), "600 seconds")
	refused(completionRoute, with("prompt", " "), "empty")
	refused(completionRoute, with("taskId", ""), "taskId")
	refused(completionRoute, with("taskId", "a\x00"), "taskId")
	refused(completionRoute, with("task", "x"), "callback URL", "X-Callback-Url", "mailto:a")
	refused("/api/execute", with("sessionId", "conv_x"), "openId")
	good := object{"taskId": "bad", "prompt": "hi"}
	refused("/api/execute/batch", object{"items": []object{good, {"prompt": ""}}}, "items[1]: the prompt is empty")
	refused("/api/execute/batch", object{"items": []object{good, good}}, "items[1]: an earlier item")
	refused("/api/execute/batch", object{"items": []object{good, good}}, "items[1]：前面已有一项", "Accept-Language", "zh")
	refused("/api/execute/batch", object{"items": slices.Repeat([]object{{"prompt": "hi"}}, 101)}, "100 items")
	refused("/api/execute/batch", object{"items": []object{good, with("prompt", 1)}}, "items[1]: prompt has the wrong type")
	refused("/api/execute/batch", object{}, "100 items")
	backend(a, "POST", "/api/execute/batch", object{"items": []object{good, {"taskId": "once", "prompt": "hi"}}}).WantError(http.StatusConflict, 10005)

	for _, route := range []string{
		"POST " + completionRoute, "POST /api/execute", "POST /api/execute/batch", "GET /api/execute/once", "POST /api/execute/once/cancel",
		"GET /api/execute/batch/doomed", "POST /api/execute/batch/doomed/cancel",
	} {
		method, path, _ := strings.Cut(route, " ")
		a.User("alice").Do(method, path, good).WantError(http.StatusUnauthorized, 10001)
	}
	backend(a, "GET", "/api/execute/bad", nil).WantError(http.StatusNotFound, 10003)
	backend(a, "GET", "/api/execute/batch/bad", nil).WantError(http.StatusNotFound, 10003)
}

func TestTaskLimits(t *testing.T) {
	limits := []string{"LARKPAL_TASK_CONCURRENCY", "3", "LARKPAL_MAX_OPEN_TASKS", "7"}
	onTaskNodes(t, limits, func(t *testing.T, w *taskWorker, a, b *node) {
		large := strings.Repeat("x", 300<<10)
		batch := object{"batchId": "b", "concurrency": 2, "items": []object{
			{"prompt": "wait 0"}, {"prompt": "wait 1"}, {"prompt": "fail sorry", "taskId": "mine"}, {"prompt": "wait 3"}, {"prompt": large},
		}}
		for _, n := range []*node{a, b} {
			equal(t, "the ids", column(backend(n, "POST", "/api/execute/batch", batch).Want(http.StatusAccepted).JSON["items"], "taskId"), "b-0,b-1,mine,b-3,b-4")
		}
		for _, id := range []string{"x", "y"} {
			backend(b, "POST", "/api/execute", object{"taskId": id, "prompt": "wait " + id}).Want(http.StatusAccepted)
		}
		backend(b, "POST", "/api/execute", object{"prompt": "one too many"}).WantError(http.StatusTooManyRequests, 10006)
		w.await(t, "wait 0", "wait 1", "wait x") // x has passed the items that their batch holds back
		equal(t, "the items", column(backend(a, "GET", "/api/execute/batch/b", nil).JSON["items"], "status"), "running,running,queued,queued,queued")
		equal(t, "the last task", backend(a, "GET", "/api/execute/y", nil).Text("status"), "queued")

		close(w.release)
		items := awaitTask(b, "batch/b", "done", true)["items"]
		equal(t, "the results", column(items, "result"), "re: wait 0,re: wait 1,<nil>,re: wait 3,<nil>")
		contains(t, "the failure", items.([]any)[2], `{"status": "failed", "error": "sorry"}`)
		contains(t, "the large one", items.([]any)[4], `{"status": "success", "resultOmitted": true}`)
		equal(t, "its result", backend(a, "GET", "/api/execute/b-4", nil).Text("result"), "re: "+large)
		awaitTask(a, "y", "status", "success")
		equal(t, "most at once", w.mostAtOnce(), 3)
	})
}

func TestTaskSettingsAreChecked(t *testing.T) {
	t.Parallel()
	for name, value := range map[string]string{
		"LARKPAL_TASK_CONCURRENCY": "0", "LARKPAL_MAX_OPEN_TASKS": "0", "LARKPAL_TASK_TIMEOUT": "0s",
		"LARKPAL_TASK_RETENTION": "0s", "LARKPAL_MAX_USER_SCHEDULES": "-1", "LARKPAL_SCHEDULE_MIN_INTERVAL": "0s",
	} {
		cfg, err := larkpal.LoadConfig(map[string]string{"HOME": t.TempDir(), name: value})
		if err == nil {
			cfg.Runtime, cfg.Log = script(echo).Runtime(), slog.New(slog.DiscardHandler)
			_, err = larkpal.New(t.Context(), cfg)
		}
		if err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s=%s: got %v", name, value, err)
		}
	}
}

func TestTaskOnLarkPalAgent(t *testing.T) {
	t.Parallel()
	scratch := t.TempDir()
	n := newAgentChat(t, nil, "LARKPAL_COMPLETION_CWD", scratch)
	body := object{"taskId": "t", "prompt": `call workdir_write {"path":"out.json","content":"[42]"}`, "options": object{"resultFileName": "out.json"}}
	equal(t, "the result", backend(n.node, "POST", completionRoute, body).Want(http.StatusOK).Text("result"), "[42]")
	left, err := os.ReadDir(scratch)
	must(t, err)
	equal(t, "directories left", len(left), 0)
}
