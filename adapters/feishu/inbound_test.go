package feishu_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/larkpal/larkpal/adapters/feishu/feishutest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/hub/run"
)

const png = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"

func TestIdleBotMakesNoCalls(t *testing.T) {
	w := start(t)
	w.awaitLog(w.node, "speaks for the Feishu bot")
	w.askOnWeb("", "from the web")
	if err := w.lark.Push(w.lark.Compose(incoming{From: ann, Group: group, Text: "lunch?"})); err != nil {
		t.Fatal(err)
	}
	time.Sleep(10 * second) // ten rounds of each chore
	if calls := w.lark.Calls(); len(calls) > 0 {
		t.Errorf("calls: %v", calls)
	}
}

func TestRichPost(t *testing.T) {
	w := start(t)
	post := `{"title": "Bug", "content": [
		[{"tag": "at", "user_id": "@_user_1"}, {"tag": "text", "text": "ask "}, {"tag": "at", "user_id": "@_user_2"}, {"tag": "text", "text": ", see "}, {"tag": "a", "text": "this", "href": "https://example.com"}],
		[{"tag": "code_block", "language": "GO", "text": "s := \"` + "```" + `\"\n"}], [{"tag": "img", "image_key": "img_1"}]]}`
	for _, content := range []string{post, `{"zh_cn": ` + post + `}`, strings.Replace(post, `"content"`, `"content": [[{"tag": "text", "text": "old"}]], "content_v2"`, 1)} {
		w.exchange(incoming{From: ann, Group: group, Type: "post", Content: content, Mentions: []string{feishutest.BotID, bob}, Images: map[string][]byte{"img_1": []byte(png)}})
		prompt := w.lastRequest().Prompt
		if want := "Bug\nask @bob, see [this](https://example.com)\n\n````go\ns := \"```\"\n````"; prompt.Text != want {
			t.Errorf("the prompt is %q, want %q", prompt.Text, want)
		}
		if files := prompt.Attachments; len(files) != 1 || files[0].MediaType != "image/png" || filepath.Ext(files[0].Name) != ".png" {
			t.Errorf("attachments: %v", files)
		}
	}
}

func file(name, data string) incoming {
	return incoming{From: ann, Type: "file", Content: fmt.Sprintf(`{"file_key": "file_1", "file_name": %q}`, name), Files: map[string][]byte{"file_1": []byte(data)}}
}

func TestAttachmentStaysInItsDirectory(t *testing.T) {
	w := start(t)
	listDir := func(_ context.Context, req run.Request, out run.Output) {
		dir, _ := req.Dir()
		data, err := os.ReadFile(filepath.Join(dir, "x"))
		out.Text(fmt.Sprintf("`%s` has %s, %v", dir, data, err))
	}
	w.on("[x]", listDir)
	w.on("and on the web?", listDir)
	reply := w.exchange(file("../../x", "secret"))
	session := w.lastRequest().Conversation
	want := fmt.Sprintf("`%s` has secret, <nil>", filepath.Join(w.node.Config.Workspace, ".chats", session))
	w.has(reply.Text, strings.TrimSuffix(want, "<nil>"))
	if _, err := os.Stat(filepath.Join(w.node.Config.Workspace, "x")); err == nil {
		t.Error("the file has left its directory")
	}
	w.askOnWeb(session, "and on the web?")
	w.has(w.web(ann).Answers(session)[1].Content, want)

	for name, want := range map[string]string{`..\..\a.txt`: "a.txt", "..": "file-", "/": "file-", strings.Repeat("长", 200) + ".md": "长….md", "报告 1.txt": "报告 1.txt"} {
		w.exchange(file(name, ""))
		w.has(w.lastRequest().Prompt.Attachments[0].Name, want)
	}
	w.web(ann).Do("DELETE", "/api/chat/sessions/"+session, nil).Want(http.StatusNoContent)
	if left, _ := os.ReadDir(filepath.Join(w.node.Config.Workspace, ".chats")); len(left) > 0 {
		t.Errorf("left in .chats: %v", left)
	}
	w.say(ann, "again", "re: again")
}

func TestEventInFragments(t *testing.T) {
	w := start(t)
	long := strings.Repeat("长", feishutest.FragmentBytes/2)
	w.on(long, func(_ context.Context, _ run.Request, out run.Output) { out.Text("all there") })
	w.say(ann, long, "all there")
}

func TestSlowDownloadsHoldUpNoAnswer(t *testing.T) {
	w := start(t)
	const senders = 20 // more than the app has turns for calls
	arrive := make(chan struct{})
	w.lark.Intercept(func(c feishutest.Call) *feishutest.Refusal {
		if c.API == "download" {
			await(t.Context(), arrive)
		}
		return nil
	})
	for i := range senders {
		in := file("a.txt", "a")
		in.From = fmt.Sprint("ou_", i)
		event := w.lark.Compose(in)
		w.push(event)
	}
	w.say(bob, "meanwhile", "re: meanwhile")
	if n := w.calls("download"); n > 4 {
		t.Errorf("%d downloads at once", n)
	}
	close(arrive)
	for i := range senders {
		w.final(direct(fmt.Sprint("ou_", i)), "a.txt")
	}
}

func TestWhatCannotBeReadIsSaid(t *testing.T) {
	w := start(t)
	w.has(w.exchange(incoming{From: ann, Type: "audio", Content: `{"file_key": "f"}`}).Text, "I can read text")
	w.has(w.exchange(incoming{From: ann, Type: "image", Content: `{"image_key": "gone"}`}).Text, "does not let the bot have the attachment")
	w.has(w.exchange(file("big", strings.Repeat("x", run.MaxFileBytes+1))).Text, "can be at most")
	if len(w.asked()) > 0 {
		t.Errorf("asked: %q", w.asked())
	}
}

func TestQuotedReplies(t *testing.T) {
	w := start(t)
	reply := func(parent string) run.Request {
		in := mention(ann, "explain")
		in.Parent = parent
		w.exchange(in)
		return w.lastRequest()
	}
	w.has(reply(w.lark.Compose(incoming{From: bob, Group: group, Text: "two\nlines"}).Message).Prompt.Text, "explain\n\n> two\n> lines")
	if got := reply(w.lark.Compose(file("a.csv", "1,2")).Message).Prompt.Attachments; len(got) != 1 || got[0].Name != "a.csv" {
		t.Errorf("attachments: %v", got)
	}
	w.has(reply(w.exchange(mention(ann, "mine")).ID).Prompt.Text, "> re: mine")
	w.has(reply(w.exchange(mention(bob, "his")).ID).Prompt.Text, "explain", "cannot read")
	alert := incoming{From: bob, Group: group, Type: "interactive", Content: `{"title": "Alert", "elements": [[{"tag": "img", "image_key": "chart"}, {"tag": "text", "text": "disk full"}]]}`}
	w.has(reply(w.lark.Compose(alert).Message).Prompt.Text, "> Alert\n> disk full")
	recalled := w.lark.Compose(incoming{From: bob, Group: group, Text: "oops"}).Message
	w.lark.Recall(recalled)
	w.has(reply(recalled).Prompt.Text, "cannot read")
}

func TestGroups(t *testing.T) {
	w := start(t)
	w.lark.Intercept(func(c feishutest.Call) *feishutest.Refusal {
		if c.API == "bot" {
			return &feishutest.Refusal{Status: http.StatusInternalServerError}
		}
		return nil
	})
	w.lark.Say(incoming{From: bob, Group: group, Text: "@_user_1 hi", Mentions: []string{ann}})
	w.lark.Say(incoming{From: bob, Group: group, Text: "@_all hi"})
	w.lark.Say(mention(ann, "early"))
	chattest.Eventually(t, "the bot to ask again who it is", func() bool { return w.calls("bot") > 3 })
	if shown := w.lark.Messages(group); len(shown)+len(w.asked()) > 0 {
		t.Fatalf("a bot that does not know its id was asked %q and said %v", w.asked(), shown)
	}
	w.lark.Intercept(nil)
	w.final(group, "re: early")

	inThread := mention(ann, "thread")
	inThread.Thread = "omt_1"
	conversations := map[string]bool{w.lastRequest().Conversation: true}
	for _, in := range []incoming{mention(ann, "more"), mention(bob, "mine"), inThread, inThread, {From: ann, Text: "direct"}} {
		if reply := w.exchange(in); reply.InThread != (in.Thread != "") {
			t.Errorf("the reply to %q is in a thread: %v", in.Text, reply.InThread)
		}
		conversations[w.lastRequest().Conversation] = true
	}
	if want := []string{"early", "more", "mine", "thread", "thread", "direct"}; len(conversations) != 4 || !slices.Equal(w.asked(), want) {
		t.Errorf("%d conversations were asked %q", len(conversations), w.asked())
	}
}

func TestAllowLists(t *testing.T) {
	w := start(t, "LARK_ALLOWED_USERS", "ou_ann, ou_guest,ou_stranger", "LARK_ADMINS", "ou_root", "LARK_ALLOWED_CHATS", group, "LARK_ALLOWED_TENANTS", "partner")
	elsewhere := mention(ann, "refused")
	elsewhere.Group = "oc_other"
	for _, in := range []incoming{{From: bob, Text: "refused"}, mention(bob, "refused"), elsewhere, {From: "ou_stranger", Tenant: "other", Text: "refused"}} {
		if err := w.lark.Push(w.lark.Compose(in)); err != nil {
			t.Fatal(err)
		}
	}
	for _, in := range []incoming{{From: ann, Text: "ok"}, mention(ann, "ok"), {From: "ou_root", Text: "ok"}, {From: "ou_guest", Tenant: "partner", Text: "ok"}} {
		w.exchange(in)
	}
	if w.lastRequest().User.Tenant != "partner" || !slices.Equal(w.asked(), []string{"ok", "ok", "ok", "ok"}) {
		t.Errorf("asked %q, last by %v", w.asked(), w.lastRequest().User)
	}
	w.has(w.node.Log.String(), "open_id="+bob)
	w.awaitLog(w.node, "tenant=other open_id=ou_stranger")
}

func TestGuestsInAGroupAreRefused(t *testing.T) {
	w := start(t)
	guest := mention("ou_guest", "refused")
	guest.Tenant = "other"
	w.lark.Say(guest)
	w.awaitLog(w.node, "tenant=other open_id=ou_guest")
	w.exchange(mention(ann, "ok"))
	if !slices.Equal(w.asked(), []string{"ok"}) || len(w.lark.Messages(group)) != 1 {
		t.Errorf("asked %q and said %q", w.asked(), w.transcript(group))
	}
}

func TestAnAppThatCannotLearnItsTenantSaysSo(t *testing.T) {
	w := start(t, "LARK_ALLOWED_TENANTS", "partner")
	refuseWith := func(refusal feishutest.Refusal) {
		w.lark.Intercept(func(c feishutest.Call) *feishutest.Refusal {
			if c.API == "tenant" {
				return &refusal
			}
			return nil
		})
	}
	refuseWith(feishutest.Refusal{Status: http.StatusBadRequest, Code: 99991672})
	w.say(ann, "refused", "tenant:tenant:readonly", "add "+feishutest.Tenant+" to LARK_ALLOWED_TENANTS")
	w.has(w.node.Log.String(), "tenant:tenant:readonly")
	w.exchange(incoming{From: bob, Tenant: "partner", Text: "listed"})

	refuseWith(feishutest.Refusal{Status: http.StatusInternalServerError})
	w.lark.Say(incoming{From: ann, Text: "patient"})
	w.awaitLog(w.node, "will_retry=true")
	w.lark.Intercept(nil)
	w.final(direct(ann), "re: patient")
	if !slices.Equal(w.asked(), []string{"listed", "patient"}) {
		t.Errorf("asked %q", w.asked())
	}
}

func TestRepeatsAndOutages(t *testing.T) {
	w := start(t)
	in := incoming{From: ann, Text: "once", SentAt: time.Now()}
	event := w.lark.Compose(in)
	w.push(event, event, w.lark.Compose(in)) // the last has another id
	w.final(direct(ann), "re: once")

	w.lark.SetOffline(true)
	w.lark.Say(incoming{From: ann, Text: "while offline"})
	w.lark.SetOffline(false)
	w.final(direct(ann), "re: while offline")

	w.node.Stop()
	w.lark.Say(incoming{From: ann, Text: "while down", SentAt: time.Now().Add(-time.Hour)})
	w.resume(w.node.Config)
	w.final(direct(ann), "re: while down")
	w.push(event, w.lark.Compose(incoming{From: ann, Text: "from last week", SentAt: time.Now().Add(-8 * 24 * time.Hour)}), w.lark.Compose(incoming{From: ann, Tenant: "other", Text: "from outside"}))
	w.say(ann, "last")
	if want := []string{"once", "while offline", "while down", "last"}; !slices.Equal(w.asked(), want) || len(w.lark.Messages(direct(ann))) != len(want) {
		t.Errorf("asked %q and said %q", w.asked(), w.transcript(direct(ann)))
	}
}

func TestWebhook(t *testing.T) {
	for name, hook := range map[string]feishutest.Webhook{"token": {Token: "tok"}, "key": {EncryptKey: "key"}, "both": {Token: "tok", EncryptKey: "key"}} {
		t.Run(name, func(t *testing.T) {
			w := start(t, "LARK_EVENT_MODE", "webhook", "LARK_VERIFICATION_TOKEN", hook.Token, "LARK_ENCRYPT_KEY", hook.EncryptKey)
			post := func(body string, header []string) *chattest.Response {
				return w.node.Anonymous().Do("POST", "/hooks/feishu", body, header...)
			}
			if got := post(hook.Challenge(`a"b`), nil).Want(http.StatusOK).Text("challenge"); got != `a"b` {
				t.Errorf("the challenge came back as %q", got)
			}

			now, event := time.Now(), w.lark.Compose(incoming{From: ann, Text: "forged"})
			refused := func(body string, header []string) {
				t.Helper()
				post(body, header).WantError(http.StatusUnauthorized, 10001)
			}
			for _, wrong := range []feishutest.Webhook{{}, {Token: "guess"}, {Token: "tok", EncryptKey: "guess"}} {
				refused(wrong.Seal(event, now))
				refused(wrong.Challenge("c"), nil)
			}
			refused(hook.Seal(w.lark.Compose(incoming{From: ann, Text: "stale", SentAt: now.Add(-9 * time.Hour)}), now))
			refused("[", nil)
			refused(`{"encrypt": "AAAAAAAAAAAAAAAAAAAAAA=="}`, nil)
			if hook.EncryptKey != "" {
				body, _ := hook.Seal(event, now)
				_, othersHeader := hook.Seal(event, now)
				refused(body, nil)
				refused(body, othersHeader)
				refused(hook.Seal(event, now.Add(-time.Hour)))
				refused(feishutest.Webhook{Token: "tok"}.Seal(event, now))
				for i := range 30 { // each decrypts to other nonsense
					refused(feishutest.Webhook{EncryptKey: fmt.Sprint(i)}.Seal(event, now))
				}
			}
			post(strings.Repeat(" ", 2<<20), nil).WantError(http.StatusRequestEntityTooLarge, 10000)

			earlier := now.Add(-7 * time.Hour)
			for _, signed := range []time.Time{earlier, now} { // Feishu's last retry
				post(hook.Seal(w.lark.Compose(incoming{From: bob, Text: "/help", SentAt: earlier}), signed)).Want(http.StatusOK)
			}
			w.final(direct(bob), "Ask me anything")

			hook.URL = w.node.URL + "/hooks/feishu"
			w.lark.UseWebhook(hook)
			w.onPaused("genuine", "so far", "")
			w.lark.Say(incoming{From: ann, Text: "genuine"})
			w.click(ann, w.live(direct(ann), "so far"), "Stop", nil, "Stopping")
			w.final(direct(ann), "Stopped")
			if w.lark.Connections() > 0 || len(w.asked()) != 1 {
				t.Errorf("%d long connections; asked %q", w.lark.Connections(), w.asked())
			}
		})
	}
}
