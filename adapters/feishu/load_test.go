package feishu_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/larkpal/larkpal/adapters/feishu/feishutest"
	"github.com/larkpal/larkpal/http/servertest"
	"github.com/larkpal/larkpal/hub/run"
)

var realTime = flag.Bool("real-time", false, "give TestHundredAnswers Feishu's own second, for the figures in docs/feishu.md")

// TestHundredAnswers has 100 answers stream at once through two nodes, for longer than the window of the limit per minute.
func TestHundredAnswers(t *testing.T) {
	t.Parallel()
	const answers, inGroup, seconds, wordsPerSecond = 100, 20, 70, 2
	unit := second
	if *realTime {
		unit = time.Second
	}
	w := newWorld(t, feishutest.Config{Second: unit})
	c := servertest.NewCluster(t)
	w.serve(inCluster(c)...)
	w.serve(inCluster(c)...)

	// All end at the same moment, which is the worst for their finals.
	finish := make(chan struct{})
	w.on("go", func(ctx context.Context, req run.Request, out run.Output) {
		for words := time.Tick(unit / wordsPerSecond); ctx.Err() == nil; {
			select {
			case <-words:
				out.Text("word ")
			case <-finish:
				out.Text("end of " + req.User.OpenID + ".")
				return
			}
		}
	})
	began, chats := time.Now(), make([]string, answers)
	user := func(i int) string { return fmt.Sprint("ou_", i) }
	for i := range answers {
		in := incoming{From: user(i), Text: "go"}
		if chats[i] = direct(user(i)); i < inGroup {
			in, chats[i] = mention(user(i), "go"), group
		}
		w.lark.Say(in)
	}
	for i, chat := range chats {
		w.see(chat, "a card", func(message) bool { return chat != group || len(w.lark.Messages(group)) > i })
	}
	opened := time.Since(began)
	time.Sleep(seconds*unit - opened)
	close(finish)
	ended := time.Now()
	finals := make([]message, answers)
	for i, chat := range chats {
		finals[i] = w.final(chat, "end of "+user(i)+".")
	}
	delivered := time.Since(ended)

	for _, req := range w.taken() {
		stored := w.web(req.User.OpenID).Answers(req.Conversation)[0].Content
		if !slices.ContainsFunc(finals, func(m message) bool { return m.Text == stored }) {
			t.Errorf("no card shows exactly the %d bytes of the answer to %s", len(stored), req.User.OpenID)
		}
	}
	if len(w.taken()) != answers || len(w.lark.Messages(group)) != inGroup {
		t.Errorf("%d runs, and %d messages in the group", len(w.taken()), len(w.lark.Messages(group)))
	}
	calls := slices.DeleteFunc(w.lark.Calls(), func(c feishutest.Call) bool {
		return !slices.Contains([]string{"create", "content", "settings", "replace"}, c.API)
	})
	t.Logf("in Feishu's seconds: last card opened after %.1f; %.1f updates a card; last final %.1f after the end; CardKit peaks %d a second, %d a minute; %d violations",
		float64(opened)/float64(unit), float64(w.calls("content"))/answers, float64(delivered)/float64(unit), peak(calls, unit), peak(calls, 60*unit), len(w.lark.Violations()))
}

// peak returns the most calls within any window.
func peak(calls []feishutest.Call, window time.Duration) (most int) {
	slices.SortFunc(calls, func(a, b feishutest.Call) int { return a.At.Compare(b.At) })
	first := 0
	for i, call := range calls {
		for call.At.Sub(calls[first].At) >= window {
			first++
		}
		most = max(most, i-first+1)
	}
	return most
}
