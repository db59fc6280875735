package feishu_test

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/larkpal/larkpal/adapters/feishu/card"
	"github.com/larkpal/larkpal/adapters/feishu/feishutest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// refuseOnce refuses the next call of an API.
func (w *world) refuseOnce(api string, refusal feishutest.Refusal) {
	var done atomic.Bool
	w.lark.Intercept(func(c feishutest.Call) *feishutest.Refusal {
		if c.API == api && !done.Swap(true) {
			return &refusal
		}
		return nil
	})
}

// streamed has an answer shown on a streaming card before it ends, and returns the finished card.
func (w *world) streamed(answer, whileLive string) message {
	w.Helper()
	next := w.onPaused("go", answer, "")
	id := w.lark.Say(incoming{From: ann, Text: "go"})
	w.live(direct(ann), whileLive)
	next()
	return w.see(direct(ann), "the end", func(m message) bool { return m.ReplyTo == id && isFinal(m) })
}

func TestAnswerStreamsToCardAndConsole(t *testing.T) {
	w := start(t)
	proceed := make(chan struct{}, 2)
	w.on("hello", func(ctx context.Context, _ run.Request, out run.Output) {
		out.Thinking("let me *think*")
		out.ToolStart("t1", "search")
		out.ToolRun("t1")
		await(ctx, proceed)
		out.ToolEnd("t1", "found", false)
		out.Text("**Hello**")
		await(ctx, proceed)
		out.Text(", world")
	})
	prompt := w.lark.Say(incoming{From: ann, Text: "hello"})
	w.has(w.live(direct(ann), "⏳ search · ").Text, "let me &#42;think&#42;")
	proceed <- struct{}{}
	w.live(direct(ann), "**Hello**")

	session := w.lastRequest().Conversation
	sessions := w.web(ann).Do("GET", "/api/chat/sessions", nil).Want(http.StatusOK)
	w.has(string(sessions.Body), session, `"title":"hello"`, `"activeRunId":"run_`)
	proceed <- struct{}{}
	final := w.final(direct(ann), "**Hello**, world")
	w.has(final.Text, "let me *think*", "✓ search")
	if len(final.Buttons) > 0 || final.ReplyTo != prompt || len(w.lark.Messages(direct(ann))) != 1 {
		t.Errorf("messages: %v", w.lark.Messages(direct(ann)))
	}
	history := w.web(ann).Do("GET", "/api/chat/history?session_id="+session, nil).Want(http.StatusOK)
	if n := strings.Count(string(history.Body), `"channel":"feishu-bot"`); n != 2 {
		t.Errorf("history: %s", history.Body)
	}
	w.lacks(w.node.Log.String(), "hello", feishutest.AppSecret)
}

func TestEndings(t *testing.T) {
	w := start(t)
	w.onPaused("long", "so far", "never")
	w.lark.Say(mention(ann, "long"))
	running := w.live(group, "so far")
	w.lark.Say(mention(ann, "next"))
	w.live(group, "Waiting for the answer before")
	w.click(bob, running, "Stop", nil, "Only the person who asked")
	w.click(ann, running, "Stop", nil, "Stopping")
	w.has(w.final(group, "Stopped").Text, "so far")
	w.final(group, "re: next")
	w.click(ann, running, "Stop", nil, "nothing to stop")

	w.script("坏了", func(context.Context, run.Request, run.Output) (run.Result, error) {
		return run.Result{}, protocol.Errorf(protocol.CodeTooMany, "overloaded")
	})
	w.say(ann, "坏了", "回答失败", "overloaded")

	deleted := func(from string) {
		w.lark.Say(incoming{From: from, Text: "long"})
		w.live(direct(from), "so far")
		w.web(from).Do("DELETE", "/api/chat/sessions/"+w.lastRequest().Conversation, nil).Want(http.StatusNoContent)
	}
	deleted(bob)
	w.final(direct(bob), "Stopped")
	w.refuseOnce("replace", feishutest.Refusal{Status: http.StatusServiceUnavailable})
	deleted("ou_cy")
	w.final(direct("ou_cy"), "has been deleted") // the second attempt finds no run

	db, err := sql.Open("sqlite", filepath.Join(w.node.Config.Workspace, "larkpal.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	chattest.Eventually(t, "the bot's rows hold no message", func() bool {
		var held int
		err := db.QueryRow(`SELECT count(*) FROM (SELECT body FROM feishu_letters UNION ALL SELECT body FROM feishu_deliveries) WHERE body <> ''`).Scan(&held)
		return err == nil && held == 0
	})
}

func TestRunOutlastsTheStreamingWindow(t *testing.T) {
	t.Parallel()
	const window = 10 * second
	w := newWorld(t, feishutest.Config{Second: second, StreamingWindow: window})
	w.serve()
	next := w.onPaused("slow", "one", " two", " three")
	w.lark.Say(incoming{From: ann, Text: "slow"})
	w.live(direct(ann), "one")
	time.Sleep(window) // in silence
	next()
	w.live(direct(ann), "one two")
	time.Sleep(window)
	next()
	w.final(direct(ann), "one two three")

	w.on("tool", func(_ context.Context, _ run.Request, out run.Output) {
		out.ToolStart("t", "build")
		out.ToolRun("t")
		time.Sleep(window + window/2)
		out.ToolEnd("t", "", false)
		out.Text("built")
	})
	w.say(ann, "tool", "built")

	w.refuseOnce("content", feishutest.Refusal{Status: http.StatusBadRequest, Code: 200850})
	w.has(w.streamed("closed early", "closed early").Text, "closed early")
}

func TestLargeAnswers(t *testing.T) {
	w := start(t)
	var tables strings.Builder
	for i := range 6 {
		fmt.Fprintf(&tables, "| a | b |\n|---|---|\n| cell%d | x |\n\n", i)
	}
	reshaped := w.streamed(tables.String(), "cell5")
	link := console + "/c/" + w.lastRequest().Conversation
	w.has(reshaped.Text, "cell0", "cell5", link)

	w.on("many", func(_ context.Context, _ run.Request, out run.Output) {
		for i := range 300 {
			out.ToolStart(fmt.Sprint(i), "step")
			out.ToolEnd(fmt.Sprint(i), "", false)
			out.Text(fmt.Sprintf("paragraph %d\n\n---\n\n", i))
		}
	})
	w.say(ann, "many", "paragraph 0", "paragraph 299", "280 earlier tool calls")

	code := func(lines int) string {
		var text strings.Builder
		for i := range lines {
			fmt.Fprintf(&text, "第 %d 行 %s\n", i, strings.Repeat(`"文"`, 30))
		}
		return "```\n" + text.String() + "```"
	}
	w.streamed(code(150), "The rest follows")
	w.has(w.final(direct(ann), "第 149 行").Text, link)
	shown := w.transcript(direct(ann))
	for i := range 150 {
		w.has(shown, fmt.Sprintf("第 %d 行", i))
	}

	before := len(w.lark.Messages(direct(ann)))
	w.streamed(code(2000), "The rest follows")
	w.has(w.final(direct(ann), "The answer goes on").Text, link)
	if n := len(w.lark.Messages(direct(ann))) - before; n != card.MaxPages {
		t.Errorf("%d messages", n)
	}
}

func TestRefusedContentStillArrives(t *testing.T) {
	t.Parallel()
	w := newWorld(t, feishutest.Config{Second: second, Audit: true})
	w.serve()
	final := w.streamed("![chart](https://example.com/c.png) ![](./a.png) [notes](file:///tmp/n) <at id=all></at> `<at id=all>` write to ann@example.com today", "today")
	w.has(final.Text, "(https://example.com/c.png)", "./a.png", "file:///tmp/n", "&#60;at id=all>", "write to a…＠example.com today", console)

	// For reasons that nobody has documented.
	w.lark.Intercept(func(c feishutest.Call) *feishutest.Refusal {
		if strings.Contains(c.Body, "cursed") && strings.Contains(c.Body, `cursed\",\"tag\":\"markdown`) || strings.Contains(c.Body, "banned") {
			return &feishutest.Refusal{Status: http.StatusBadRequest, Code: 230099}
		}
		return nil
	})
	w.has(w.streamed("<at id=all> is cursed", "cursed").Text, "is cursed")
	w.say(ann, "banned", "Feishu cannot show this", console+"/c/")
}

func TestTroubleMidRun(t *testing.T) {
	w := start(t)
	for name, trouble := range map[string]func(prompt string){
		"token rejected": func(string) { w.lark.RevokeTokens() },
		"429": func(string) {
			w.refuseOnce("content", feishutest.Refusal{Status: http.StatusTooManyRequests, Code: 99991400, Reset: 4})
		},
		"429 at the end": func(string) {
			w.refuseOnce("replace", feishutest.Refusal{Status: http.StatusBadRequest, Code: 99991400, Reset: 4})
		},
		"click in progress": func(string) {
			w.refuseOnce("replace", feishutest.Refusal{Status: http.StatusBadRequest, Code: 200810})
		},
		"answer lost": func(string) {
			w.refuseOnce("content", feishutest.Refusal{Status: http.StatusGatewayTimeout, Lost: true})
		},
		"card expired": func(string) {
			w.refuseOnce("replace", feishutest.Refusal{Status: http.StatusBadRequest, Code: 200750})
		},
		"prompt recalled": func(prompt string) {
			w.lark.Recall(prompt)
			w.refuseOnce("replace", feishutest.Refusal{Status: http.StatusBadRequest, Code: 200750})
		},
	} {
		next := w.onPaused("go", name+": one", " two", " three")
		prompt := w.lark.Say(incoming{From: ann, Text: "go"})
		w.live(direct(ann), name+": one")
		trouble(prompt)
		next()
		w.live(direct(ann), name+": one two")
		next()
		w.final(direct(ann), name+": one two three")
	}
}

func TestRepliesKeepTheirOrder(t *testing.T) {
	w := start(t)
	repliesTo := func(chat string) (ids []string) {
		for _, m := range w.lark.Messages(chat) {
			ids = append(ids, m.ReplyTo)
		}
		return ids
	}

	// All are sent in one millisecond. The first reply has to be tried again, and its answer outlasts the others.
	w.refuseOnce("create", feishutest.Refusal{Status: http.StatusBadGateway})
	next := w.onPaused("long", "one", " two")
	var sent []string
	now := time.Now()
	for _, text := range []string{"long", "/help", "second", "/status", "third"} {
		event := w.lark.Compose(incoming{From: ann, Text: text, SentAt: now})
		w.push(event)
		sent = append(sent, event.Message)
	}
	chattest.Eventually(t, "all have a reply", func() bool { return len(repliesTo(direct(ann))) == len(sent) })
	if got := repliesTo(direct(ann)); !slices.Equal(got, sent) {
		t.Errorf("replied to %q, want %q", got, sent)
	}
	next()

	// A reply that never gets through does not silence the chat.
	w.lark.Intercept(func(c feishutest.Call) *feishutest.Refusal {
		if strings.Contains(c.Body, "tenantKey") {
			return &feishutest.Refusal{Status: http.StatusBadGateway}
		}
		return nil
	})
	w.lark.Say(incoming{From: bob, Text: "/status"})
	w.say(bob, "hello", "re: hello")
	w.lacks(w.transcript(direct(bob)), "tenantKey")
}

func TestTroubleAtTheStart(t *testing.T) {
	w := start(t)
	recalled := w.lark.Compose(mention(ann, "recalled"))
	w.lark.Recall(recalled.Message)
	if err := w.lark.Push(recalled); err != nil {
		t.Fatal(err)
	}
	w.final(group, "re: recalled")

	w.refuseOnce("send", feishutest.Refusal{Status: http.StatusBadGateway, Lost: true})
	w.streamed("sent twice", "sent twice")
	if shown := w.lark.Messages(direct(ann)); len(shown) != 1 {
		t.Errorf("messages: %v", shown)
	}

	w.refuseOnce("create", feishutest.Refusal{Status: http.StatusBadRequest, Code: 99991672})
	next := w.onPaused("no scope", "whole", "")
	w.lark.Say(incoming{From: ann, Text: "no scope"})
	w.awaitLog(w.node, "refuses a streaming card")
	next()
	w.final(direct(ann), "whole")
}

func TestFinalOutlastsAnOutageAndARestart(t *testing.T) {
	w := start(t)
	next := w.onPaused("go", "one", " two")
	w.lark.Say(incoming{From: ann, Text: "go"})
	w.live(direct(ann), "one")

	back := make(chan struct{})
	w.lark.Intercept(func(feishutest.Call) *feishutest.Refusal {
		await(t.Context(), back)
		return &feishutest.Refusal{Status: http.StatusServiceUnavailable}
	})
	next()
	w.has(w.web(ann).Answers(w.lastRequest().Conversation)[0].Content, "one two") // while Feishu hangs
	close(back)
	chattest.Eventually(t, "a retry", func() bool { return w.calls("replace") > 1 })
	w.node.Stop()
	w.lark.Intercept(nil)
	w.resume(w.node.Config)
	w.final(direct(ann), "one two")
	if shown := w.lark.Messages(direct(ann)); len(shown) != 1 {
		t.Errorf("messages: %v", shown)
	}
}

func TestCluster(t *testing.T) {
	t.Parallel()
	w := newWorld(t, feishutest.Config{Second: second})
	c := servertest.NewCluster(t)
	link := newLink(t, c.Postgres.URL())
	speaker := w.serve(append(inCluster(c), "LARKPAL_DATABASE_URL", link.url)...)
	w.awaitLog(speaker, "speaks for the Feishu bot")
	w.node = w.serve(inCluster(c)...)
	w.checkDoctorOn(c)

	const repeats = 5
	for i := range repeats {
		event := w.lark.Compose(incoming{From: ann, Text: fmt.Sprint("twice ", i)})
		chattest.Eventually(t, "both nodes to acknowledge", func() bool { return w.lark.PushToAll(event) == nil })
	}
	w.final(direct(ann), fmt.Sprint("re: twice ", repeats-1))
	w.say(ann, "/status")
	if len(w.asked()) != repeats || len(w.lark.Messages(direct(ann))) != repeats+1 {
		t.Fatalf("asked %q and said %q", w.asked(), w.transcript(direct(ann)))
	}

	// One run is the speaker's own, and one is the other node's. Then the speaker is cut off.
	session := w.lastRequest().Conversation
	w.onPaused("doomed", "partial", "never")
	w.lark.Say(incoming{From: bob, Text: "doomed"})
	w.live(direct(bob), "partial")
	chattest.Eventually(t, "a checkpoint", func() bool { return w.web(bob).History(w.lastRequest().Conversation)[1].Content == "partial" })
	next := w.onPaused("survivor", "one", " two", " three")
	go w.web(ann).Try("POST", "/api/chat/stream", object{"session_id": session, "prompt": "survivor"}) //nolint:errcheck // the card is what counts
	w.live(direct(ann), "one")

	link.cut(true)
	defer link.cut(false) // so that it can stop
	w.awaitLog(w.node, "speaks for the Feishu bot")
	next()
	w.live(direct(ann), "one two")
	next()
	w.final(direct(ann), "one two three")
	w.has(w.final(direct(bob), "The answer failed").Text, "partial")
	if len(w.lark.Messages(direct(ann))) != repeats+2 || len(w.lark.Messages(direct(bob))) != 1 {
		t.Errorf("said %q and %q", w.transcript(direct(ann)), w.transcript(direct(bob)))
	}
}
