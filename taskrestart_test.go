package larkpal_test

import (
	"bufio"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
)

// sqliteOf opens a node's database from outside.
func sqliteOf(t *testing.T, n *node) *sql.DB {
	db, err := sql.Open("sqlite", "file:"+filepath.Join(n.Config.Workspace, "larkpal.db")+"?_pragma=busy_timeout(10000)")
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func TestTasksOutliveTheirServer(t *testing.T) {
	t.Parallel()
	t.Run("restart", func(t *testing.T) {
		t.Parallel()
		checkTasksOutlive(t, func(old *node, _ *taskWorker) *node { return serve(t, old.Config) })
	})
	t.Run("migrate-store", func(t *testing.T) {
		t.Parallel()
		c := newCluster(t)
		checkTasksOutlive(t, func(old *node, w *taskWorker) *node {
			cfg := old.Config
			cfg.DatabaseURL = c.Postgres.URL()
			rows, err := larkpal.MigrateStore(t.Context(), cfg)
			equal(t, "the rows", fmt.Sprint(rows["tasks"], rows["task_inputs"], rows["schedules"], err), "5 2 1 <nil>")
			return c.Node(w.work, "LARKPAL_TASK_CONCURRENCY", "2")
		})
	})
}

func checkTasksOutlive(t *testing.T, replace func(*node, *taskWorker) *node) {
	var up atomic.Bool
	receiver := receiveCallbacks(t, func(w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	w := newTaskWorker()
	old := start(t, w.work, "LARKPAL_TASK_CONCURRENCY", "2")
	alice := old.User("alice")
	schedule := alice.Do("POST", scheduleRoute, object{"prompt": "yearly", "cron": "@yearly", "sessionId": alice.NewSession()}).Want(http.StatusCreated)
	backend(old, "POST", completionRoute, object{"taskId": "unheard", "prompt": "好\x00"}, "X-Callback-Url", receiver.url)
	receiver.next()
	backend(old, "POST", "/api/execute/batch", object{"batchId": "b", "concurrency": 1, "items": []object{
		{"prompt": "hang"}, {"prompt": "wait 1"},
		{"prompt": "copy a", "files": []object{{"name": "a", "contentBase64": []byte("kept")}}, "options": object{"resultFileName": "out.json"}},
	}})
	waiting := completeAside(old, object{"taskId": "cut", "prompt": "hang too"})
	w.await(t, "hang", "hang too")
	chattest.Eventually(t, "the runs are recorded", func() bool {
		return backend(old, "GET", "/api/execute/b-0", nil).Text("runId") != "" && backend(old, "GET", "/api/execute/cut", nil).Text("runId") != ""
	})
	old.Stop()
	contains(t, "a completion that was cut off", (<-waiting).Want(http.StatusInternalServerError).JSON, `{"code": 10008}`)

	up.Store(true)
	next := replace(old, w)
	w.await(t, "wait 1")
	equal(t, "the batch", column(backend(next, "GET", "/api/execute/batch/b", nil).JSON["items"], "status"), "failed,running,queued")
	close(w.release)
	equal(t, "the results", column(awaitTask(next, "batch/b", "done", true)["items"], "result"), "<nil>,re: wait 1,kept")
	chattest.Eventually(t, "the callback is delivered", func() bool {
		return backend(next, "GET", "/api/execute/unheard", nil).JSON["callback"].(object)["status"] == "delivered"
	})
	equal(t, "the callback", receiver.next(), `{"result":"re: 好\u0000","status":"success","taskId":"unheard"}`)
	equal(t, "the schedule", string(alice.At(next.URL).Do("GET", scheduleRoute+"/"+schedule.Text("id"), nil).Body), string(schedule.Body))
}

func TestTaskWaitersAtShutdown(t *testing.T) {
	t.Parallel()
	w := newTaskWorker()
	n := start(t, w.work, "LARKPAL_TASK_CONCURRENCY", "1", "LARKPAL_SHUTDOWN_GRACE", "1m")
	running := completeAside(n, object{"taskId": "running", "prompt": "wait"})
	w.await(t, "wait")
	later := object{"taskId": "queued", "prompt": "later"}
	queued := completeAside(n, later)
	awaitTask(n, "queued", "status", "queued")
	go n.Stop()
	chattest.Eventually(t, "readiness fails", func() bool { return n.Anonymous().Do("GET", "/readyz", nil).Status != http.StatusOK })
	close(w.release)
	equal(t, "the result within the grace period", (<-running).Text("result"), "re: wait")
	(<-queued).WantError(http.StatusServiceUnavailable, 10008)
	n.Stop()
	equal(t, "the repeat's result", backend(serve(t, n.Config), "POST", completionRoute, later).Text("result"), "re: later")
}

// TestTaskVictim is the process that TestTaskOfADeadNode kills.
func TestTaskVictim(t *testing.T) {
	variables := os.Getenv("TASK_VICTIM")
	if variables == "" {
		t.Skip("only for a child process")
	}
	fmt.Println(start(t, echo, strings.Split(variables, "\n")...).URL)
	_, _ = io.Copy(io.Discard, os.Stdin) // so that it cannot outlive its parent
}

func TestTaskOfADeadNode(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, variables ...string) {
		program, err := os.Executable()
		must(t, err)
		child := exec.CommandContext(t.Context(), program, "-test.run=^TestTaskVictim$")
		child.Env = []string{"TASK_VICTIM=" + strings.Join(variables, "\n"), "TMPDIR=" + t.TempDir()}
		_, err = child.StdinPipe()
		must(t, err)
		output, err := child.StdoutPipe()
		must(t, err)
		must(t, child.Start())
		address, err := bufio.NewReader(output).ReadString('\n')
		must(t, err)

		victim, receiver := &node{T: t, URL: strings.TrimSpace(address)}, receiveCallbacks(t, nil)
		backend(victim, "POST", completionRoute, object{"taskId": "lost", "prompt": "hang"}, "X-Callback-Url", receiver.url).Want(http.StatusOK)
		chattest.Eventually(t, "the run has begun", func() bool { return victim.Metric("larkpal_runs_active") == 1 })
		must(t, child.Process.Kill())
		_ = child.Wait() // which reports the kill

		w := newTaskWorker()
		start(t, w.work, variables...)
		equal(t, "the callback", receiver.next(), `{"error":"the server that was writing this answer went away","status":"failed","taskId":"lost"}`)
		equal(t, "repeats of the run", w.count("hang"), 0)
	}
	t.Run("one node", func(t *testing.T) {
		t.Parallel()
		check(t, "LARKPAL_WORKSPACE", t.TempDir())
	})
	t.Run("across nodes", func(t *testing.T) {
		t.Parallel()
		c := newCluster(t)
		check(t, "LARKPAL_DATABASE_URL", c.Postgres.URL(), "LARKPAL_REDIS_URL", c.RedisURL, "LARKPAL_ENCRYPTION_KEY", servertest.EncryptionKey)
	})
}

// The rows are put back as a crash would have left them.
func TestTaskStepsAreSafeToRepeat(t *testing.T) {
	t.Parallel()
	w := newTaskWorker()
	old := start(t, w.work)
	backend(old, "POST", completionRoute, object{"taskId": "submitted", "prompt": "first"}).Want(http.StatusOK)
	backend(old, "POST", "/api/execute/batch", object{"concurrency": 1, "items": []object{{"prompt": "hang"}, {"taskId": "started", "prompt": "second"}}})
	w.await(t, "hang")
	old.Stop()
	_, err := sqliteOf(t, old).Exec(`
		UPDATE tasks SET status = 'running', run_id = '', conversation_id = '', result = NULL, ended_at = NULL, started_at = created_at - 5000000
		WHERE id IN ('submitted', 'started');
		INSERT INTO task_inputs SELECT task_key, '{"prompt": {"text": "first"}}' FROM tasks WHERE id = 'submitted'`)
	must(t, err)

	next := serve(t, old.Config)
	awaitTask(next, "submitted", "result", "re: first")
	awaitTask(next, "started", "result", "re: second")
	equal(t, "runs", fmt.Sprint(w.count("first"), w.count("second")), "1 1")
}

func TestTaskRetention(t *testing.T) {
	onTaskNodes(t, []string{"LARKPAL_TASK_RETENTION", "1s"}, func(t *testing.T, w *taskWorker, a, b *node) {
		down := receiveCallbacks(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
		backend(a, "POST", "/api/execute", object{"taskId": "undelivered", "prompt": "hi"}, "X-Callback-Url", down.url)
		backend(a, "POST", "/api/execute/batch", object{"batchId": "open", "items": []object{{"prompt": "hi"}, {"prompt": "hang"}}})
		awaitTask(a, "undelivered", "status", "success")
		awaitTask(a, "open-0", "status", "success")
		bodies := map[string]object{
			"bound":     {"taskId": "bound", "prompt": "bound", "tenantKey": "acme", "openId": "alice"},
			"ownerless": {"taskId": "ownerless", "prompt": "ownerless"},
		}
		for id, body := range bodies {
			backend(a, "POST", "/api/execute", body).Want(http.StatusAccepted)
			defer func() { // its id is free again
				backend(b, "POST", "/api/execute", body).Want(http.StatusAccepted)
				chattest.Eventually(t, "it runs again", func() bool { return w.count(id) == 2 })
			}()
		}
		for id := range bodies {
			awaitTask(b, id, "code", 10003)
		}
		backend(b, "GET", "/api/execute/undelivered", nil).Want(http.StatusOK)
		backend(b, "GET", "/api/execute/open-0", nil).Want(http.StatusOK)

		var db *sql.DB
		if a == b {
			db = sqliteOf(t, a)
		} else {
			var err error
			db, err = sql.Open("pgx", a.Config.DatabaseURL)
			must(t, err)
			defer db.Close()
		}
		var titles string
		must(t, db.QueryRow(`SELECT string_agg(title, ' ') FROM conversations`).Scan(&titles))
		equal(t, "the conversations", fmt.Sprint(slices.Sorted(strings.FieldsSeq(titles))), "[bound hang hi hi]")
	})
}

func TestTaskCallbackIsGivenUp(t *testing.T) {
	t.Parallel()
	down := receiveCallbacks(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	old := start(t, echo)
	backend(old, "POST", completionRoute, object{"taskId": "unheard", "prompt": "hi"}, "X-Callback-Url", down.url)
	down.next()
	old.Stop()
	_, err := sqliteOf(t, old).Exec(`UPDATE tasks SET callback_attempts = 35, callback_at = 0`)
	must(t, err)
	awaitTask(serve(t, old.Config), "unheard", "callback", "map[attempts:36 error:the receiver answered 502 status:failed]")
}
