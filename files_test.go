package larkpal_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/hub/run"
)

// reader answers with its attachments. Then it leaves, under the name of the first, a link to the prompt's text.
func reader(_ context.Context, req run.Request, out run.Output) (run.Result, error) {
	dir, err := req.Dir()
	if err != nil {
		return run.Result{}, err
	}
	for _, a := range req.Prompt.Attachments {
		data, err := os.ReadFile(filepath.Join(dir, a.Name))
		out.Text(fmt.Sprintf("%s %s %q %v;", a.Name, a.MediaType, data, err))
	}
	first := filepath.Join(dir, req.Prompt.Attachments[0].Name)
	os.Remove(first)
	return run.Result{}, os.Symlink(req.Prompt.Text, first)
}

func TestAttachments(t *testing.T) {
	t.Parallel()
	n := start(t, reader)
	alice := n.User("alice")
	outside := filepath.Join(t.TempDir(), "outside")
	const png = "\x89PNG\r\n\x1a\n"
	stream, err := alice.TryStream(object{"prompt": outside, "attachments": []object{
		{"name": "报告 1.txt", "contentBase64": []byte("价格")}, {"name": "really-a-png.jpg", "contentBase64": []byte(png)}, {"name": "empty", "contentBase64": ""},
	}})
	must(t, err)
	defer stream.Close()
	equal(t, "what the runtime read", stream.View.Content(stream.Until("done").Run),
		fmt.Sprintf(`报告 1.txt text/plain "价格" <nil>;really-a-png.jpg image/png %q <nil>;empty text/plain "" <nil>;`, png))

	socket := alice.Dial("conversation_id=" + stream.Session())
	socket.Send("chat.send", "", object{"message": outside, "attachments": []object{{"name": "报告 1.txt", "content_base64": []byte("new")}}})
	contains(t, "the prompt", socket.Until("chat.message").Data, `{"attachments": [{"name": "报告 1.txt", "media_type": "text/plain", "size": 3}]}`)
	equal(t, "a file in place of a link", socket.View.Content(socket.Until("chat.end").Run), `报告 1.txt text/plain "new" <nil>;`)
	_, err = os.Stat(outside)
	equal(t, "nothing was written through the link", os.IsNotExist(err), true)

	alice.Do("DELETE", "/api/chat/sessions/"+stream.Session(), nil).Want(http.StatusNoContent)
	left, err := os.ReadDir(filepath.Join(n.Config.Workspace, ".sessions"))
	must(t, err)
	equal(t, "working directories after deleting", len(left), 0)

	file := func(name string) object { return object{"name": name, "contentBase64": "YQ=="} }
	for _, tc := range []struct {
		files []object
		cause string
	}{
		{[]object{file("../../x")}, "plain file name"},
		{[]object{file("/etc/x")}, "plain file name"},
		{[]object{file(`a\b`)}, "plain file name"},
		{[]object{file("")}, "plain file name"},
		{[]object{file("a\x00")}, "control characters"},
		{[]object{file("a"), file("A")}, "two files"},
		{[]object{{"name": "a", "content": "YQ=="}}, "no content"},
		{[]object{{"name": "a", "contentBase64": "not base64!"}}, "base64"},
		{make([]object, run.MaxFiles+1), "at most 100 files"},
	} {
		refused := alice.Do("POST", "/api/chat/stream", object{"prompt": "x", "attachments": tc.files}).WantError(http.StatusBadRequest, 10000)
		if !strings.Contains(refused.Text("message"), tc.cause) {
			t.Errorf("got %v, want %q", refused, tc.cause)
		}
	}
	contains(t, "what was stored", alice.Do("GET", "/api/chat/sessions", nil).JSON, `{"sessions": []}`)
}

func TestAbandonedScratchDirectoriesAreRemoved(t *testing.T) {
	t.Parallel()
	scratch := t.TempDir()
	for name, age := range map[string]time.Duration{"run_aaaaaaaaaaaaaaaa": 25 * time.Hour, "run_bbbbbbbbbbbbbbbb": time.Hour, "the operator's": 25 * time.Hour} {
		must(t, os.Mkdir(filepath.Join(scratch, name), 0o700))
		must(t, os.Chtimes(filepath.Join(scratch, name), time.Time{}, time.Now().Add(-age)))
	}
	start(t, echo, "LARKPAL_COMPLETION_CWD", scratch)
	chattest.Eventually(t, "only the old run's is gone", func() bool {
		left, _ := os.ReadDir(scratch)
		return fmt.Sprint(left) == "[d run_bbbbbbbbbbbbbbbb/ d the operator's/]"
	})
}

func TestResultFileOfAnEarlierRunIsNotTaken(t *testing.T) {
	t.Parallel()
	n := start(t, func(_ context.Context, req run.Request, out run.Output) (run.Result, error) {
		dir, err := req.Dir()
		if out.Text("no file"); err == nil && req.Prompt.Text == "write" {
			err = os.WriteFile(filepath.Join(dir, "out.txt"), []byte("first"), 0o600)
		}
		return run.Result{}, err
	})
	session := n.User("alice").NewSession()
	for _, tc := range [][2]string{{"write", "first"}, {"idle", "no file"}} {
		task := object{"taskId": tc[0], "prompt": tc[0], "tenantKey": "acme", "openId": "alice", "sessionId": session, "options": object{"resultFileName": "out.txt"}}
		n.Anonymous().Do("POST", "/api/execute", task, "X-Internal-Secret", secret).Want(http.StatusAccepted)
		var result string
		chattest.Eventually(t, "the task has a result", func() bool {
			result = n.Anonymous().Do("GET", "/api/execute/"+tc[0], nil, "X-Internal-Secret", secret).Text("result")
			return result != ""
		})
		equal(t, "the result", result, tc[1])
	}
}

func TestReadOnlyFoldersAreRemovedToo(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "work")
	must(t, os.MkdirAll(filepath.Join(dir, "a", "b", "c"), 0o700))
	for _, name := range []string{"a/b", "a", "."} {
		must(t, os.Chmod(filepath.Join(dir, name), 0))
	}
	must(t, run.RemoveDir(dir))
	_, err := os.Stat(dir)
	equal(t, "it is gone", os.IsNotExist(err), true)
}
