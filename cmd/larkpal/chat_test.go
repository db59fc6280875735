package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/hub/logtest"
)

// running is a command whose output can be watched.
type running struct {
	*exec.Cmd
	t           *testing.T
	out, errors logtest.Log
}

func (p *process) start(input string, args ...string) *running {
	r := &running{Cmd: p.command(args...), t: p.t}
	r.Stdin, r.Stdout, r.Stderr = strings.NewReader(input), &r.out, &r.errors
	if err := r.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _ = r.Process.Kill() })
	return r
}

func (r *running) speaks() *running {
	chattest.Eventually(r.t, "there is output", func() bool { return r.out.String() != "" })
	return r
}

// ends checks the exit code and something on standard error, and returns the output.
func (r *running) ends(code int, complaint string) string {
	r.t.Helper()
	if _ = r.Wait(); r.ProcessState.ExitCode() != code || !strings.Contains(r.errors.String(), complaint) {
		r.t.Errorf("%q ended with %v and %q, want %d and %q", r.Args[1:], r.ProcessState, r.errors.String(), code, complaint)
	}
	return r.out.String()
}

func TestChat(t *testing.T) {
	t.Parallel()
	p := newProcess(t, countingModel(t)...).serve()
	same := func(got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	operator := chattest.Client{T: t, URL: p.url, Token: strings.TrimSpace(p.start("", "token").ends(0, ""))}
	p.start("", "chat", "-c", "1").ends(1, "no conversation")
	same(p.start("\xbc\xdb\xb8\xf1\r\n", "chat", "3", "tokens").ends(0, "--conversation conv_"), counted(3)+"\n")
	conversation, _, _ := strings.Cut(p.start("", "chat", "--list").ends(0, ""), "\t")
	same(operator.History(conversation)[0].Content, "3 tokens\n\n价格")

	// Ending the process leaves the run going, and Ctrl-C in another cancels it.
	left := p.start("", "chat", "-c", "--stream", "2 hang").speaks()
	_ = left.Process.Signal(syscall.SIGTERM)
	left.ends(-1, "")
	back := p.start("", "chat", "--conversation", conversation, "--stream").speaks()
	_ = back.Process.Signal(os.Interrupt)
	shown := back.ends(130, "cancelled")
	last := operator.History(conversation)[3]
	same(last.Status+" "+last.Content+"\n", "cancelled "+shown)

	// The client waits for a server that is killed, and gets what it has kept.
	cut := p.start("", "chat", "-c", "3000")
	chattest.Eventually(t, "some text is stored", func() bool {
		history := operator.History(conversation)
		return len(history) == 6 && history[5].Content != ""
	})
	p.signalAndWait(syscall.SIGKILL)
	p.start("", "chat", "1").ends(1, "refused")
	p.serve()
	same(cut.ends(2, "went away"), operator.History(conversation)[5].Content+"\n")

	model := openaitest.NewServerFunc(func(openaitest.Request) openaitest.Reply {
		return openaitest.Reply{openaitest.Text("您好"), openaitest.Finish("length")}
	})
	defer model.Close()
	provider := operator.Do("POST", "/api/v1/model-providers", `{"name":"p","type":"custom","config":{"base_url":"`+model.URL+`"}}`).Want(201).ID()
	id := operator.Do("POST", "/api/v1/model-providers/"+provider+"/models", `{"model_id":"m"}`).Want(201).ID()
	operator.Do("POST", "/api/v1/agents", `{"name":"客服","system_prompt":"p","model_id":"`+id+`"}`).Want(201)
	same(p.start("", "chat", "--agent", "客服", "hi").ends(3, "short"), "您好\n")
	p.start("", "chat", "--agent", "客", "hi").ends(1, "no agent")
	p.start("", "chat").ends(1, "no prompt")
	p.start("\x00\x01", "chat").ends(1, "not text")
	p.start("", "chat", "--approve", "ask", "1").ends(1, "--approve")

	p.start("", "chat", "--url", p.url, "1").ends(1, "LARKPAL_TOKEN")
	newProcess(t, "LARKPAL_URL="+p.url, "LARKPAL_TOKEN=stale").start("", "chat", "1").ends(1, "good LARKPAL_TOKEN")
	remote := newProcess(t, "LARKPAL_URL="+p.url, "LARKPAL_TOKEN="+p.user("ann").Token)
	same(remote.start("2", "chat").ends(0, ""), counted(2)+"\n")
	remote.start("", "chat", "--conversation", conversation, "1").ends(1, "no such")
}

func TestVersionAndBackup(t *testing.T) {
	t.Parallel()
	p := newProcess(t)
	if got := p.start("", "version").ends(0, ""); !strings.HasPrefix(got, "larkpal ") || got != p.start("", "--version").ends(0, "") {
		t.Errorf("the version is %q", got)
	}
	p.start("", "backup").ends(1, "LARKPAL_API_SECRET is not set")
	file := strings.TrimSpace(p.serve().start("", "backup").ends(0, ""))
	if left, _ := filepath.Glob(filepath.Join(p.home, "*larkpal-*")); len(left) != 1 || filepath.Base(left[0]) != file {
		t.Errorf("printed %q, and left %q", file, left)
	}
	p.start("", "backup", file).ends(1, "exists")
}
