package larkpal_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const (
	completionRoute = "/api/agent/completion"
	scheduleRoute   = "/api/scheduled-tasks"
)

// taskWorker is a runtime that does what the first word of a prompt says, and keeps count.
type taskWorker struct {
	release chan struct{} // each value lets one "wait" go on

	mu         sync.Mutex
	runs       map[string]int // by prompt
	busy, peak int
}

func newTaskWorker() *taskWorker {
	return &taskWorker{release: make(chan struct{}, 100), runs: map[string]int{}}
}

func (w *taskWorker) work(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	w.mu.Lock()
	w.runs[req.Prompt.Text]++
	w.busy++
	w.peak = max(w.peak, w.busy)
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.busy--
	}()
	switch verb, rest, _ := strings.Cut(req.Prompt.Text, " "); verb {
	case "wait":
		select {
		case <-w.release:
		case <-ctx.Done():
		}
	case "fail":
		return run.Result{}, protocol.Errorf(protocol.CodeModelUnreachable, "%s", rest)
	case "stop":
		return run.Result{Reason: protocol.FinishReason(rest)}, nil
	case "ask":
		decision, err := req.Ask(ctx, protocol.Approval{ToolName: "rm"})
		out.Text(fmt.Sprint("allowed: ", decision.Allowed(), ", turns: ", req.Prompt.Options.MaxTurns))
		return run.Result{}, err
	case "copy":
		dir, err := req.Dir()
		if err != nil {
			return run.Result{}, err
		}
		out.Text("Let me see.")
		out.ToolStart("tc_1", "copy")
		out.ToolEnd("tc_1", "done", false)
		out.TurnEnd("tool_use")
		out.Text("Copied.")
		return run.Result{}, os.Rename(filepath.Join(dir, rest), filepath.Join(dir, "out.json"))
	}
	return echo(ctx, req, out)
}

func (w *taskWorker) count(prompt string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.runs[prompt]
}

func (w *taskWorker) mostAtOnce() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.peak
}

func (w *taskWorker) await(t *testing.T, prompts ...string) {
	t.Helper()
	for _, prompt := range prompts {
		chattest.Eventually(t, prompt+" has begun", func() bool { return w.count(prompt) > 0 })
	}
}

// onTaskNodes runs a check with a and b as one node, and again as two of a cluster.
func onTaskNodes(t *testing.T, variables []string, check func(t *testing.T, w *taskWorker, a, b *node)) {
	t.Parallel()
	t.Run("one node", func(t *testing.T) {
		t.Parallel()
		w := newTaskWorker()
		n := start(t, w.work, variables...)
		check(t, w, n, n)
	})
	t.Run("across nodes", func(t *testing.T) {
		t.Parallel()
		c, w := newCluster(t), newTaskWorker()
		check(t, w, c.Node(w.work, variables...), c.Node(w.work, variables...))
	})
}

// backend makes a request with the API secret.
func backend(n *node, method, path string, body any, header ...string) *chattest.Response {
	n.T.Helper()
	return n.Anonymous().Do(method, path, body, append(header, "X-Internal-Secret", secret)...)
}

// completeAside makes a sync completion while the test goes on.
func completeAside(n *node, body object) <-chan *chattest.Response {
	answer := make(chan *chattest.Response, 1)
	go func() {
		response, err := n.Anonymous().Try("POST", completionRoute, body, "X-Internal-Secret", secret)
		if err != nil {
			response = &chattest.Response{Body: []byte(err.Error())}
		}
		answer <- response
	}()
	return answer
}

// awaitTask returns a task or a batch once a field has a value.
func awaitTask(n *node, path, field string, value any) (found object) {
	n.T.Helper()
	chattest.Eventually(n.T, fmt.Sprint(path, " has ", field, " ", value), func() bool {
		found = backend(n, "GET", "/api/execute/"+path, nil).JSON
		return fmt.Sprint(found[field]) == fmt.Sprint(value)
	})
	return found
}

// column returns one field of each object of a list.
func column(list any, field string) string {
	var values []string
	for _, item := range list.([]any) {
		values = append(values, fmt.Sprint(item.(object)[field]))
	}
	return strings.Join(values, ",")
}

// callbackReceiver checks signatures as docs/tasks.md says.
type callbackReceiver struct {
	t     *testing.T
	url   string
	calls chan object
}

// receiveCallbacks leaves each response to answer, which may be nil.
func receiveCallbacks(t *testing.T, answer http.HandlerFunc) *callbackReceiver {
	receiver := &callbackReceiver{t: t, calls: make(chan object, 100)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		var call object
		if err != nil || json.Unmarshal(body, &call) != nil || r.URL.Path != "/hook" {
			t.Errorf("%s got %q", r.URL, body)
		}
		mac := hmac.New(sha256.New, []byte(secret))
		fmt.Fprintf(mac, "%s.%s", r.Header.Get("X-LarkPal-Timestamp"), body)
		equal(t, "the signature", r.Header.Get("X-LarkPal-Signature"), fmt.Sprintf("sha256=%x", mac.Sum(nil)))
		if answer != nil {
			answer(w, r)
		}
		receiver.calls <- call
	}))
	t.Cleanup(server.Close)
	receiver.url = server.URL + "/hook?token=hush"
	return receiver
}

// next returns the next callback's body, with its fields in order.
func (r *callbackReceiver) next() string {
	r.t.Helper()
	select {
	case call := <-r.calls:
		body, err := json.Marshal(call)
		must(r.t, err)
		return string(body)
	case <-time.After(chattest.Patience):
		r.t.Fatal("no callback came")
		return ""
	}
}
