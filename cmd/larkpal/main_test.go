package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/larkpal/larkpal/http/chattest"
)

func TestServeAndToken(t *testing.T) {
	t.Parallel()
	p := newProcess(t).serve()
	printed := func(args ...string) string {
		output, err := p.command(args...).Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(string(output))
	}
	operator := chattest.Client{T: t, URL: p.url, Token: printed("token")}
	session := operator.NewSession()
	for _, link := range []string{p.link, printed("token", "--link")} {
		code := chattest.Object{"code": strings.TrimPrefix(link, p.url+"/#code=")}
		operator.Token = operator.Do("POST", "/api/chat/sign-in", code).Want(http.StatusOK).Text("token")
		operator.History(session)
	}
	operator.Token = printed("token", "--open-id", "someone")
	operator.Do("GET", "/api/chat/history?session_id="+session, nil).Want(http.StatusNotFound)

	if output, err := p.command("serve").CombinedOutput(); err == nil || !strings.Contains(string(output), "LARKPAL_GATEWAY_PORT") {
		t.Errorf("a second server on the port: %v, %s", err, output)
	}
	if code := p.signalAndWait(syscall.SIGTERM); code != 0 {
		t.Errorf("exit code %d", code)
	}

	if err := os.WriteFile(filepath.Join(p.home, ".env"), []byte("LARKPAL_RUNTIME=nonsense\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if output, err := p.command("serve").CombinedOutput(); err == nil || !strings.Contains(string(output), "LARKPAL_RUNTIME") {
		t.Errorf("a bad .env: %v, %s", err, output)
	}
}

func TestKillMidAnswer(t *testing.T) {
	t.Parallel()
	p := newProcess(t, countingModel(t)...).serve()
	alice := p.user("alice")
	socket := alice.Dial("")
	first := alice.Ask("", "3000 价格")
	session := first.Session()
	alice.Ask(session, "5 queued")
	chattest.Eventually(t, "some text is stored", func() bool { return alice.History(session)[1].Content != "" })
	stored := alice.History(session)[1].Content
	for len(socket.View.Content(first.Run())) <= len(stored) {
		socket.Until("chat.delta")
	}

	p.signalAndWait(syscall.SIGKILL)
	killed := time.Now()
	p.serve()
	resumed := alice.Dial("cursor=" + socket.View.Cursor())
	resumed.View = socket.View
	resumed.Until("chat.error")
	if took := time.Since(killed); took > deadNodeLimit {
		t.Errorf("the run ended %s after the kill", took)
	}
	resumed.Until("chat.end")
	resumed.Until("chat.end")

	history := alice.History(session)
	if cut := history[1]; history[0].Content != "3000 价格" || cut.Status != "error" || !strings.HasPrefix(cut.Content, stored) || !strings.HasPrefix(counted(3000), cut.Content) {
		t.Errorf("the interrupted run is %+v", history[:2])
	}
	if next := history[3]; next.Status != "completed" || next.Content != counted(5) {
		t.Errorf("the queued run is %+v", next)
	}
	if err := resumed.View.Differs(history[1], history[3]); err != nil {
		t.Error(err)
	}
}
