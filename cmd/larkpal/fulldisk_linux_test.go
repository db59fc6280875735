package main

import (
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/larkpal/larkpal/http/chattest"
)

// limitFiles fails the server's writes past that offset in any file, as a full disk would.
func (p *process) limitFiles(size uint64) {
	if err := unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
		p.t.Fatal(err)
	}
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	node := newProcess(t, countingModel(t)...).serve()
	database := filepath.Join(node.home, ".larkpal", "workspace", "larkpal.db")
	alice, admin := node.user("alice"), chattest.Client{T: t, URL: node.url}
	admin.Token = admin.Do("POST", "/api/chat/auth", `{"tenantKey": "acme", "openId": "admin", "role": "admin"}`, "X-Internal-Secret", secret).Text("token")
	documents := "/api/v1/knowledge-bases/" + admin.Do("POST", "/api/v1/knowledge-bases", `{"name": "base"}`).ID() + "/documents"
	running := alice.Ask("", "50")
	running.Until("text-delta")

	// The room runs out in the middle of a transaction.
	log, err := os.Stat(database + "-wal")
	if err != nil {
		t.Fatal(err)
	}
	node.limitFiles(uint64(log.Size()) + 400_000)
	accepted := map[string]string{running.Session(): "50"}
	for refused := false; !refused; {
		prompt := fmt.Sprint("1 ", len(accepted), strings.Repeat(".", 50_000))
		stream, err := alice.TryStream(chattest.Object{"prompt": prompt})
		if refusal, ok := errors.AsType[chattest.Refusal](err); ok {
			refused = refusal.WantError(http.StatusServiceUnavailable, 10008) != nil
		} else if err != nil || len(accepted) > 200 {
			t.Fatalf("after %d prompts: %v", len(accepted), err)
		} else {
			accepted[stream.Session()] = prompt
			stream.Close()
		}
	}

	// With no room at all, each way in says so, and what is stored can still be read.
	node.limitFiles(0)
	socket := alice.Dial("conversation_id=" + running.Session())
	socket.Send("chat.send", "late", chattest.Object{"message": "1"})
	if events := socket.Through("chat.error"); events[len(events)-1].Data["code"] != 10008.0 ||
		slices.ContainsFunc(events, func(e chattest.Event) bool { return e.Type == "chat.message" && e.RequestID == "late" }) {
		t.Errorf("the socket got %v", events)
	}
	for _, answer := range []*chattest.Response{
		alice.Do("POST", "/api/chat/sessions", nil),
		alice.Do("DELETE", "/api/chat/sessions/"+running.Session(), nil),
		alice.Do("POST", "/api/v1/agents/default/chat", `{"message": "1"}`),
		alice.Do("POST", "/api/execute", `{"prompt": "1", "taskId": "t"}`, "X-Internal-Secret", secret),
		admin.Do("POST", "/api/v1/api-keys", `{"name": "key"}`),
		admin.Upload(documents, "a.txt", "some text"),
	} {
		answer.WantError(http.StatusServiceUnavailable, 10008)
	}
	alice.History(running.Session())

	node.limitFiles(unix.RLIM_INFINITY)
	if got := running.View.Content(running.Until("done").Run); got != counted(50) {
		t.Errorf("the answer that was under way is %q", got)
	}
	again := alice.Ask("", "1")
	again.Until("done")
	accepted[again.Session()] = "1"
	for session := range accepted {
		alice.Answers(session)
	}

	node.signalAndWait(syscall.SIGKILL)
	checkIntegrity(t, database)
	node.serve()
	for session, prompt := range accepted {
		if history := alice.History(session); len(history) != 2 || history[0].Content != prompt {
			t.Errorf("an accepted prompt left %.300v", fmt.Sprint(history))
		}
	}
	if got := alice.Answers(running.Session())[0]; got.Content != counted(50) || got.Status != "completed" {
		t.Errorf("the answer that was under way is stored as %v", got)
	}
	if sessions := alice.Do("GET", "/api/chat/sessions?limit=200", nil).JSON["sessions"].([]any); len(sessions) != len(accepted) {
		t.Errorf("%d prompts were accepted, and there are %d sessions", len(accepted), len(sessions))
	}
	if left := admin.Do("GET", documents, nil).Want(http.StatusOK); strings.Contains(string(left.Body), "a.txt") {
		t.Errorf("the refused document is there: %v", left)
	}
}

func checkIntegrity(t *testing.T, database string) {
	db, err := sql.Open("sqlite", database)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var verdict string
	if err := db.QueryRow(`PRAGMA integrity_check`).Scan(&verdict); err != nil || verdict != "ok" {
		t.Errorf("the database's integrity: %s, %v", verdict, err)
	}
}
