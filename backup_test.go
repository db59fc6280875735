package larkpal_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"mime/multipart"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/store/pgtest"
)

// scribe repeats a prompt everywhere that a runtime can keep something, among things that a backup must survive.
func scribe(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	dir, err := req.Dir()
	if err != nil {
		return run.Result{}, err
	}
	out.Thinking(req.Prompt.Text)
	out.Text(req.Prompt.Text)
	_ = syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600)
	_ = os.Symlink("../../.secrets/encryption-key", filepath.Join(dir, "link"))
	if err := os.WriteFile(filepath.Join(dir, "笔记.txt"), []byte(req.Prompt.Text), 0o600); err != nil {
		return run.Result{}, err
	}
	return run.Result{}, req.Blobs.Write(ctx, "transcript", 0, []byte(req.Prompt.Text))
}

func onBothDatabases(t *testing.T, check func(*testing.T, *node, *pgtest.Server)) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) { check(t, start(t, scribe), nil) })
	t.Run("PostgreSQL", func(t *testing.T) {
		postgres := pgtest.StartFor(t)
		check(t, start(t, scribe, "LARKPAL_DATABASE_URL", postgres.URL()), postgres)
	})
}

func runProgram(t *testing.T, name string, args ...string) {
	t.Helper()
	if said, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", name, err, said)
	}
}

// unpackedBackup returns a folder into which a fresh backup has been unpacked.
func unpackedBackup(t *testing.T, n *node) string {
	t.Helper()
	file, folder := filepath.Join(t.TempDir(), "backup [1]?.tar.gz"), t.TempDir()
	if err := larkpal.Backup(t.Context(), n.Config, file); err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat(file); info.Mode() != 0o600 {
		t.Errorf("the backup has mode %v", info.Mode())
	}
	runProgram(t, "tar", "-xzf", file, "-C", folder)
	return folder
}

func TestBackupIsRestored(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, n *node, postgres *pgtest.Server) {
		model := openaitest.NewServerFunc(func(r openaitest.Request) openaitest.Reply {
			return openaitest.Reply{openaitest.Text(r.Header.Get("Authorization"))}
		})
		defer model.Close()
		admin := n.Admin("default")
		provider := admin.Do("POST", "/api/v1/model-providers", `{"name":"p","type":"custom","config":{"api_key":"sk-kept","base_url":"`+model.URL+`"}}`).Want(201).ID()
		id := admin.Do("POST", "/api/v1/model-providers/"+provider+"/models", `{"model_id":"m"}`).Want(201).ID()
		agent := admin.Do("POST", "/api/v1/agents", `{"name":"a","system_prompt":"p","model_id":"`+id+`"}`).Want(201).ID()
		base := "/api/v1/knowledge-bases/" + admin.Do("POST", "/api/v1/knowledge-bases", `{"name":"k"}`).Want(201).ID()
		var upload bytes.Buffer
		form := multipart.NewWriter(&upload)
		file, _ := form.CreateFormFile("file", "prices.txt")
		fmt.Fprint(file, "专业版的价格是每月九十九元。")
		form.Close()
		document := admin.Do("POST", base+"/documents", upload.String(), "Content-Type", form.FormDataContentType()).Want(202).ID()
		chattest.Eventually(t, "the document is indexed", func() bool { return admin.Do("GET", base+"/documents/"+document, nil).Data("status") == "completed" })
		first := admin.Ask("", "你好")
		first.Until("done")

		busy, stop := context.WithCancel(t.Context())
		var writers sync.WaitGroup
		writers.Go(func() {
			for busy.Err() == nil {
				if stream, err := admin.TryStream(object{"prompt": "meanwhile"}); err == nil {
					_ = stream.Drain()
					stream.Close()
				}
			}
		})
		cfg := n.Config
		cfg.Workspace, cfg.APISecret = unpackedBackup(t, n), ""
		stop()
		writers.Wait()
		n.Stop()

		if postgres != nil {
			var err error
			if cfg.DatabaseURL, err = postgres.NewDatabase(); err != nil {
				t.Fatal(err)
			}
			runProgram(t, "pg_restore", "--no-owner", "--single-transaction", "--dbname", cfg.DatabaseURL, filepath.Join(cfg.Workspace, "larkpal.dump"))
		}
		admin = admin.At(serve(t, cfg).URL) // with the token that it had
		equal(t, "the old answer", admin.History(first.Session())[1].Content, "你好")
		admin.Do("POST", base+"/retrieve", `{"query":"价格"}`).WantData(`{"results":[{"document_name":"prices.txt"}]}`)
		admin.Do("POST", "/api/v1/agents/"+agent+"/chat", `{"message":"hi"}`).WantData(`{"content":"Bearer sk-kept"}`)
		dir := filepath.Join(cfg.Workspace, ".sessions", first.Session())
		note, _ := os.ReadFile(filepath.Join(dir, "笔记.txt"))
		equal(t, "the working file", string(note), "你好")
		link, _ := os.Readlink(filepath.Join(dir, "link"))
		equal(t, "the link", link, "../../.secrets/encryption-key")
	})
}

func TestBackupWithoutPgDumpSaysWhatToRun(t *testing.T) {
	t.Setenv("PATH", "")
	folder := t.TempDir()
	cfg := larkpal.Config{APISecret: secret, EncryptionKey: "key", DatabaseURL: "postgres://u:hunter2@127.0.0.1:1/db"}
	err := larkpal.Backup(t.Context(), cfg, filepath.Join(folder, "backup"))
	if left, _ := os.ReadDir(folder); err == nil || !strings.Contains(err.Error(), "pg_dump --format=custom") || strings.Contains(err.Error(), "hunter2") || len(left) > 0 {
		t.Errorf("got %v, and the files %v", err, left)
	}
}

// holders returns the files under a folder that have a text in them.
func holders(t *testing.T, folder, text string) (found []string) {
	t.Helper()
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			// PostgreSQL dumps bytes in hex.
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) || bytes.Contains(data, fmt.Appendf(nil, "%x", text)) {
				found = append(found, strings.TrimPrefix(path, folder))
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestDeletingLeavesNoTrace(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, n *node, _ *pgtest.Server) {
		const private = "tell-nobody"
		alice := n.User("alice")
		var sessions []string
		for _, channel := range []string{"web", "feishu"} {
			stream := alice.Stream("/api/chat/stream", object{
				"prompt": strings.Repeat(private+" ", 2000), "channel": channel, "attachments": []object{{"name": "a.txt", "contentBase64": []byte(private)}},
			})
			stream.Until("done")
			sessions = append(sessions, stream.Session())
		}
		backend := func(method, path string, body any) *chattest.Response {
			return n.Anonymous().Do(method, path, body, "X-Internal-Secret", secret)
		}
		backend("POST", "/api/execute", object{"taskId": "t", "prompt": private, "tenantKey": "acme", "openId": "alice", "sessionId": sessions[0]}).Want(202)
		chattest.Eventually(t, "the task has its result", func() bool { return backend("GET", "/api/execute/t", nil).Text("result") == private })
		equal(t, "files with the text before", len(holders(t, unpackedBackup(t, n), private)), 5)

		for _, session := range sessions {
			alice.Do("DELETE", "/api/chat/sessions/"+session, nil).Want(204)
		}
		task := backend("GET", "/api/execute/t", nil)
		if task.Text("status") != "success" || strings.Contains(string(task.Body), `"result"`) || !strings.Contains(task.Text("error"), "deleted") {
			t.Errorf("the task is %v", task)
		}
		copied := unpackedBackup(t, n)
		n.Stop()
		if left := append(holders(t, copied, private), holders(t, n.Config.Workspace, private)...); len(left) > 0 {
			t.Errorf("the text is still in %q", left)
		}
	})
}
