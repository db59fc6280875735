package main

import (
	"bufio"
	"cmp"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/http/chattest"
)

const (
	secret = "a-secret-for-these-tests-only"
	// beMain makes the test binary act as the command, so that the race detector watches that too.
	beMain = "LARKPAL_TEST_BE_MAIN"
)

func TestMain(m *testing.M) {
	if os.Getenv(beMain) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// process is one installation of the command, which can be started again and again.
type process struct {
	t    *testing.T
	home string
	env  []string

	cmd  *exec.Cmd
	port string
	url  string
	link string
}

func newProcess(t *testing.T, env ...string) *process {
	p := &process{t: t, home: t.TempDir(), env: env}
	t.Cleanup(func() {
		p.signalAndWait(syscall.SIGKILL)
		log, _ := os.ReadFile(p.logFile())
		if at := max(strings.Index(string(log), "DATA RACE"), strings.Index(string(log), "panic")); at >= 0 {
			t.Errorf("the node failed:\n%.6000s", log[at:])
		}
	})
	return p
}

func (p *process) logFile() string { return filepath.Join(p.home, "log") }

func (p *process) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		p.t.Fatal(err)
	}
	cmd := exec.Command(self, args...)
	cmd.Dir = p.home
	cmd.Env = append([]string{beMain + "=1", "GORACE=atexit_sleep_ms=0", "HOME=" + p.home, "LARKPAL_GATEWAY_HOST=127.0.0.1", "LARKPAL_GATEWAY_PORT=" + cmp.Or(p.port, "0")}, p.env...)
	return cmd
}

// serve starts the server, on the port that it had before, and waits for its link.
func (p *process) serve() *process {
	p.t.Helper()
	chattest.Eventually(p.t, "the server has started", p.tryServe) // some client may hold that port for a moment
	return p
}

func (p *process) tryServe() bool {
	log, err := os.OpenFile(p.logFile(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		p.t.Fatal(err)
	}
	defer log.Close()
	p.cmd = p.command("serve")
	p.cmd.Stderr = log
	printed, _ := p.cmd.StdoutPipe()
	if err := p.cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		if link, err := url.Parse(strings.TrimSpace(lines.Text())); err == nil && link.Fragment != "" {
			p.link, p.url, p.port = link.String(), "http://"+link.Host, link.Port()
			return true
		}
	}
	p.signalAndWait(syscall.SIGKILL)
	return false
}

func (p *process) signal(sig syscall.Signal) { _ = p.cmd.Process.Signal(sig) }

// signalAndWait returns the exit code.
func (p *process) signalAndWait(sig syscall.Signal) int {
	cmd := p.cmd
	if cmd == nil {
		return 0
	}
	p.signal(sig)
	p.cmd = nil
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

func (p *process) user(name string) chattest.Client {
	return chattest.SignIn(p.t, p.url, secret, "acme", name)
}

// countingModel answers a prompt that begins with a number by counting that far
// at 50 tokens a second. After a prompt with "hang" in it, it never finishes.
// It returns the variables that connect a node to it.
func countingModel(t *testing.T) []string {
	model := openaitest.NewServerFunc(func(r openaitest.Request) openaitest.Reply {
		count, _ := strconv.Atoi(strings.Fields(r.Last().Content)[0])
		reply := openaitest.Reply{openaitest.Pace(20 * time.Millisecond)}
		for i := range count {
			reply = append(reply, openaitest.Text(token(i)))
		}
		if strings.Contains(r.Last().Content, "hang") {
			reply = append(reply, openaitest.Hang())
		}
		return reply
	})
	t.Cleanup(model.Close)
	return []string{
		"LARKPAL_API_SECRET=" + secret, "LARKPAL_AGENT_CONTEXT_TOKENS=1000", "LARKPAL_RATE_LIMITS=off",
		"LARKPAL_AGENT_LLM_BASE_URL=" + model.URL, "LARKPAL_AGENT_LLM_MODEL=counter", "LARKPAL_AGENT_LLM_API_KEY=dummy",
	}
}

func token(i int) string { return fmt.Sprint(i, []string{"，", "🎉", " "}[i%3]) }

func counted(count int) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(token(i))
	}
	return text.String()
}
