package terminal_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/larkpal/larkpal/cmd/larkpal/terminal"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/client"
	"github.com/larkpal/larkpal/http/servertest"
	"github.com/larkpal/larkpal/hub/logtest"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// hostile would set the clipboard and the title, clear the screen, overwrite a line and reverse the rest.
const hostile = "\x1b]52;c;eA==\a\u009d0;t\u009c\x1b[2J\u009b2J\rx\b\u202e"

func script(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	ask := func(a protocol.Approval) {
		decision, _ := req.Ask(ctx, a)
		out.Text(fmt.Sprintln("=", decision.Status, decision.Answers))
	}
	switch req.Prompt.Text {
	case "tool":
		ask(protocol.Approval{ToolName: "Bash", Arguments: `{"command":"` + strings.Repeat("ls; ", 100) + `rm x"}`})
	case "questions":
		ask(protocol.Approval{Questions: []protocol.Question{{Text: "Which?", Options: []string{"tea", "咖啡", "milk"}, Multiple: true}, {Text: "When?"}}})
	case "hang":
		out.Text("so far")
		<-ctx.Done()
	case "withdraw":
		mark := out.Mark()
		out.Text("wrong")
		_, _ = req.Ask(ctx, protocol.Approval{ToolName: "a pause"})
		out.Withdraw(mark)
		out.Text("right")
	case "hostile":
		out.Thinking(hostile)
		for _, b := range []byte(hostile) {
			out.Text(string([]byte{b}))
		}
		out.ToolStart("tc_1", hostile)
		out.ToolArguments("tc_1", hostile)
		out.ToolRun("tc_1")
		out.ToolProgress("tc_1", protocol.Progress{Message: hostile})
		ask(protocol.Approval{Questions: []protocol.Question{{Text: hostile, Options: []string{hostile}}}})
		out.ToolEnd("tc_1", hostile, false)
		return run.Result{}, protocol.Errorf(protocol.CodeModelResponse, "%s the end", hostile)
	default:
		out.Text(fmt.Sprintf("= %q", req.Prompt.Text))
	}
	return run.Result{}, nil
}

// seat is a user at a terminal.
type seat struct {
	*terminal.Chat
	t          *testing.T
	screen     logtest.Log
	read       int
	keys       chan string
	interrupts chan os.Signal
}

func sit(t *testing.T, user chattest.Client) *seat {
	s := &seat{t: t, keys: make(chan string, 8), interrupts: make(chan os.Signal, 2)}
	s.Chat = &terminal.Chat{
		Client: &client.Client{URL: user.URL, Token: user.Token}, Policy: terminal.Ask,
		Lines: s.keys, Interrupts: s.interrupts, Answers: &s.screen, Notes: &s.screen, Stream: true, Styled: true,
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	done := make(chan error)
	go func() { done <- s.Converse(ctx) }()
	t.Cleanup(func() {
		defer cancel()
		close(s.keys)
		if err := <-done; err != nil || t.Failed() {
			t.Errorf("%v, with the screen %q", err, s.screen.String())
		}
	})
	return s
}

// sees waits for more text, and then types lines.
func (s *seat) sees(text string, lines ...string) {
	s.t.Helper()
	chattest.Eventually(s.t, "the screen shows "+text, func() bool {
		at := strings.Index(s.screen.String()[s.read:], text)
		if at >= 0 {
			s.read += at + len(text)
		}
		return at >= 0
	})
	for _, line := range lines {
		s.keys <- line
	}
}

func TestConversation(t *testing.T) {
	t.Parallel()
	ann := servertest.Start(t, script).User("ann")
	s := sit(t, ann)
	s.sees("> ", "tool")
	s.sees(`rm x"}? [y/N]`, "Y")
	s.sees("= allowed")
	s.sees("> ", "tool")
	s.sees("[y/N]", "")
	s.sees("= denied")
	s.sees("> ", "questions")
	s.sees("3. milk", "1，2")
	s.sees("When?", "at 5")
	s.sees("= allowed map[When?:at 5 Which?:tea, 咖啡]")

	elsewhere := ann.Dial("")
	s.sees("> ", "tool")
	s.sees("[y/N]")
	ann.Do("POST", "/api/chat/approvals/"+elsewhere.Until("chat.approval").Text("approval_id"), `{"allow":true}`).Want(200)
	s.sees("Bash: allowed")

	s.sees("> ", "hang")
	s.sees("so far")
	s.interrupts <- os.Interrupt
	s.sees("cancelled")
	s.sees("> ", "one", "two")
	s.sees(`= "one\ntwo"`)
	if all, err := s.Client.Conversations(t.Context(), 9); len(all) != 1 {
		t.Errorf("got %v, %v; want one conversation", all, err)
	}
}

func TestLineThatTheTerminalCutIsNotSent(t *testing.T) {
	t.Parallel()
	ann := servertest.Start(t, script).User("ann")
	s := sit(t, ann)
	cut, whole := strings.Repeat("长", 4095/3), strings.Repeat("x", 4000)
	s.sees("> ", cut)
	s.sees("nothing was sent")
	s.sees("> ", whole)
	s.sees(`= "` + whole + `"`)
	s.sees("> ", "questions")
	s.sees("Answer (", cut)
	s.sees("nothing was sent")
	s.sees("Which?", "1")
	s.sees("When?", "now")
	s.sees("= allowed map[When?:now Which?:tea]")
	if history := ann.History(s.Conversation); len(history) != 4 {
		t.Errorf("got %d messages, want two turns", len(history))
	}
}

func TestServerCannotDriveTheTerminal(t *testing.T) {
	t.Parallel()
	s := sit(t, servertest.Start(t, script).User("ann"))
	s.sees("> ", "hostile")
	s.sees("Answer (", "1")
	s.sees("the end")
	own := strings.NewReplacer("\x1b[2m", "", "\x1b[0m", "", "\x1b[?7l", "", "\x1b[?7h", "", "\r\x1b[2K", "")
	if shown := own.Replace(s.screen.String()); strings.ContainsAny(shown, "\x1b\a\r\b\u009b\u009c\u009d\u202e") || !strings.Contains(shown, "␛[2J") {
		t.Errorf("the screen got %q", shown)
	}
}

func TestWithoutAKeyboard(t *testing.T) {
	t.Parallel()
	ann := servertest.Start(t, script).User("ann")
	for _, c := range []struct {
		policy       terminal.Policy
		prompt, want string
	}{
		{terminal.Deny, "tool", "= denied map[]\n"},
		{terminal.Ask, "tool", "= denied map[]\n"},
		{terminal.Allow, "tool", "= allowed map[]\n"},
		{terminal.Allow, "questions", "= denied map[]\n"},
		{terminal.Deny, "withdraw", "right\n"},
		{terminal.Deny, "hostile", terminal.Harmless(hostile) + "= denied map[]\n"},
	} {
		var answer, notes strings.Builder
		chat := terminal.Chat{Client: &client.Client{URL: ann.URL, Token: ann.Token}, Policy: c.policy, Answers: &answer, Notes: &notes}
		err := chat.Answer(t.Context(), c.prompt)
		if answer.String() != c.want || errors.Is(err, terminal.ErrFailed) != (c.prompt == "hostile") || strings.Contains(notes.String(), "\x1b") {
			t.Errorf("%+v: got %q and %q, %v", c, &answer, &notes, err)
		}
	}
	var streamed strings.Builder
	chat := terminal.Chat{Client: &client.Client{URL: ann.URL, Token: ann.Token}, Answers: &streamed, Notes: io.Discard, Stream: true}
	if _ = chat.Answer(t.Context(), "hostile"); streamed.String() != terminal.Harmless(hostile)+"= denied map[]\n" {
		t.Errorf("a tool call changed the streamed text to %q", &streamed)
	}
}
