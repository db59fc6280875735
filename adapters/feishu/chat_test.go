package feishu_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/larkpal/larkpal/adapters/feishu/feishutest"
	"github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

func (w *world) execute(body object) *chattest.Response {
	return w.node.Anonymous().Do("POST", "/api/execute", body, "X-Internal-Secret", servertest.Secret)
}

func TestMirror(t *testing.T) {
	w := start(t)
	w.exchange(mention(ann, "in the group"))
	inGroup := w.lastRequest().Conversation
	w.say(ann, "here")
	session := w.lastRequest().Conversation

	w.askOnWeb(inGroup, "private")
	w.askOnWeb("", "unrelated")
	w.askOnWeb(session, "on the laptop")
	w.has(w.final(direct(ann), "re: on the laptop").Text, "From web: on the laptop")

	schedule := w.web(ann).Do("POST", "/api/scheduled-tasks", object{"prompt": "daily", "cron": "@daily", "sessionId": session}).Want(http.StatusCreated).Text("id")
	w.web(ann).Do("POST", "/api/scheduled-tasks/"+schedule+"/run", nil).Want(http.StatusAccepted)
	w.has(w.final(direct(ann), "re: daily").Text, "From schedule")

	w.say(ann, "/mirror off", "Mirroring is off")
	w.askOnWeb(session, "unseen")
	w.say(ann, "/mirror ON", "Mirroring is on")
	w.askOnWeb(session, "seen")
	w.final(direct(ann), "re: seen")

	w.lacks(w.transcript(direct(ann)), "private", "unrelated", "unseen", "in the group")
	if len(w.lark.Messages(group)) != 1 || len(w.lark.Messages(direct(ann))) != 6 {
		t.Errorf("said %q in the group, and %q", w.transcript(group), w.transcript(direct(ann)))
	}
}

func TestExecuteInChat(t *testing.T) {
	w := start(t)
	w.exchange(mention(ann, "hi"))
	w.say(ann, "/status", "chatId: "+direct(ann))

	request := object{"taskId": "t1", "chatId": direct(ann), "prompt": "report"}
	session := w.execute(request).Want(http.StatusAccepted).Text("sessionId")
	w.has(w.final(direct(ann), "re: report").Text, "From execute")
	w.say(ann, "go on")
	if got := w.lastRequest().Conversation; got != session {
		t.Errorf("the chat went on in %s, not in %s", got, session)
	}
	w.say(ann, "/new")
	if got := w.execute(request).Want(http.StatusAccepted).Text("sessionId"); got != session {
		t.Errorf("a repeat is in %s, not in %s", got, session)
	}

	w.execute(object{"chatId": group, "prompt": "p"}).WantError(http.StatusNotFound, 10003)
	w.execute(object{"chatId": direct(bob), "prompt": "p"}).WantError(http.StatusNotFound, 10003)
	w.execute(object{"chatId": direct(ann), "openId": bob, "prompt": "p"}).WantError(http.StatusBadRequest, 10000)
	w.execute(object{"chatId": direct(ann), "sessionId": session, "prompt": "p"}).WantError(http.StatusBadRequest, 10000)
}

func TestCommands(t *testing.T) {
	w := start(t)
	w.say(ann, "/help", "/sessions", "/mirror")
	w.say(ann, "/stop", "nothing to stop")
	w.say(ann, "/sessions", "no conversations")
	w.say(ann, "secret plans")
	first := w.lastRequest().Conversation
	w.say(ann, "/new", "new conversation")
	w.say(ann, "/etc/hosts is what?", "re: /etc/hosts")
	w.say(ann, "/NEW third", "re: third")
	w.say(ann, "/sessions", "1. third ◀", "2. /etc/hosts", "3. secret plans")
	w.askOnWeb("", "changes the order")
	w.say(ann, "/switch 3", "Now in: secret plans")
	w.say(ann, "/switch 9", "no such conversation")
	w.say(bob, "/switch "+first, "no such conversation")

	w.onPaused("long", "so far", "")
	w.lark.Say(incoming{From: ann, Text: "long"})
	w.live(direct(ann), "so far")
	if got := w.lastRequest().Conversation; got != first {
		t.Errorf("the prompt went to %s, not to %s", got, first)
	}
	w.say(ann, "/status", "answering", "secret plans", "openId: "+ann, "tenantKey: "+feishutest.Tenant)
	for _, command := range []string{"/sessions", "/switch 1", "/switch " + first, "/mirror on"} {
		w.has(w.exchange(mention(ann, command)).Text, "only in your direct chat")
	}
	w.has(w.exchange(mention(ann, "/stop")).Text, "nothing to stop")
	w.has(w.exchange(mention(ann, "/status")).Text, "idle")
	w.has(w.exchange(mention(ann, "")).Text, "Ask me anything")
	w.lacks(w.transcript(group), "secret plans")
	w.say(ann, "/stop", "Stopping")
	w.final(direct(ann), "Stopped")

	w.say(ann, "你好")
	w.say(ann, "／status", "空闲")
}

func TestAgents(t *testing.T) {
	model := openaitest.NewServer(openaitest.Reply{openaitest.Text("from the agent")})
	t.Cleanup(model.Close)
	w := start(t, "LARK_ADMINS", bob, "LARKPAL_AGENT_LLM_BASE_URL", model.URL, "LARKPAL_AGENT_LLM_MODEL", "m")
	w.say(ann, "/agent", "no published agent", "LARK_ADMINS", ann)

	admin := w.logIn(bob)
	create := func(name string) string {
		return "/api/v1/agents/" + admin.Do("POST", "/api/v1/agents", object{"name": name, "system_prompt": "p"}).Want(http.StatusCreated).ID()
	}
	create("Draft")
	helpDesk := create("Help Desk")
	admin.Do("POST", helpDesk+"/actions/publish", nil).Want(http.StatusOK)
	w.lacks(w.say(ann, "/agent", "1. default ◀", "2. Help Desk").Text, "Draft")
	w.say(ann, "/agent draft", "no such agent")
	w.say(ann, "/agent help desk", "Help Desk answers")
	w.say(ann, "hi", "from the agent")
	w.say(ann, "/agent default")
	w.say(ann, "hi", "re: hi")
	w.say(ann, "/agent 2")
	w.say(ann, "/new again", "from the agent")
	w.say(ann, "/status", "Agent: Help Desk")

	admin.Do("POST", helpDesk+"/actions/unpublish", nil).Want(http.StatusOK)
	w.say(ann, "hi", "could not take", "/agent default")
	w.say(ann, "/agent default")
	w.say(ann, "hi", "re: hi")
}

func TestPromptsCountAgainstTheRateLimit(t *testing.T) {
	w := start(t, "LARKPAL_RATE_LIMITS", "person_chat=1")
	w.say(ann, "one", "re: one")
	w.say(ann, "two", "could not take")
}

func TestFixedLanguage(t *testing.T) {
	w := start(t, "LARK_LANGUAGE", "zh")
	w.say(ann, "hello")
	w.say(ann, "/status", "空闲")
}

// onAsk has a prompt ask for an approval, and answer with the decision.
func (w *world) onAsk(prompt string, a protocol.Approval) {
	w.on(prompt, func(ctx context.Context, req run.Request, out run.Output) {
		d, _ := req.Ask(ctx, a)
		out.Text(fmt.Sprintf("%s was %s on %s %v", prompt, d.Status, d.Channel, d.Answers))
	})
}

func (w *world) pending(chat string) message {
	w.Helper()
	return w.see(chat, "Deny", func(m message) bool { return m.Buttons["Deny"] != nil })
}

// settled waits until a card has lost its buttons and says how it was decided.
func (w *world) settled(chat string, card message, title string) {
	w.Helper()
	w.see(chat, title, func(m message) bool { return m.ID == card.ID && len(m.Buttons) == 0 && strings.Contains(m.Text, title) })
}

func TestApprovals(t *testing.T) {
	w := start(t)
	shell := protocol.Approval{ToolName: "Bash", Arguments: `{"command": "echo <at id=all> && rm -r *\u202e", "tries": 2}`}
	w.onAsk("first", shell)
	w.lark.Say(mention(ann, "first"))
	first := w.pending(group)
	w.has(first.Text, "Bash\ncommand: echo", `rm -r *"\u202e"`, "tries: 2")
	w.click(bob, first, "Allow", nil, "Only the person who asked")
	w.click(ann, first, "Allow", nil, "Got it")
	w.final(group, "first was allowed on feishu-bot")
	w.settled(group, first, "Allowed")

	w.onAsk("second", shell)
	w.lark.Say(mention(ann, "second"))
	second := w.pending(group)
	w.click(ann, first, "Allow", nil, "already been answered")
	id := second.Buttons["Deny"].(object)["approval"].(string)
	w.web(ann).Do("POST", "/api/chat/approvals/"+id, object{"allow": false}).Want(http.StatusOK)
	w.click(ann, second, "Allow", nil, "already been answered")
	w.final(group, "second was denied on web")
	w.settled(group, second, "Denied")

	w.onAsk("huge", protocol.Approval{ToolName: "Write", Arguments: strings.Repeat("x", 40_000)})
	w.lark.Say(mention(ann, "huge"))
	huge := w.pending(group)
	if w.has(huge.Text, console+"/c/"); huge.Buttons["Allow"] != nil {
		t.Error("what cannot be seen can be allowed")
	}
	w.exchange(mention(ann, "/stop"))
	w.settled(group, huge, "Expired")

	w.onAsk("late", protocol.Approval{ToolName: "Bash", ExpiresAt: time.Now()})
	late := w.lark.Say(mention(ann, "late")) // its request may show for a moment, which is a reply too
	if answer := w.final(group, "late was expired"); answer.ReplyTo != late {
		t.Errorf("the answer replies to %q, want %q", answer.ReplyTo, late)
	}
}

func TestQuestions(t *testing.T) {
	w := start(t)
	w.say(ann, "hi")
	w.onAsk("plan", protocol.Approval{Questions: []protocol.Question{
		{Text: "Where?", Options: []string{"Rome", "Oslo"}}, {Text: "With?", Options: []string{"Ann", "Bob", "Cy"}, Multiple: true}, {Text: "Why?"},
	}})
	go w.web(ann).Try("POST", "/api/chat/stream", object{"session_id": w.lastRequest().Conversation, "prompt": "plan"}) //nolint:errcheck // the card is what counts
	form := w.pending(direct(ann))
	w.has(form.Text, "Where?", "Oslo", "Why?")
	w.click(ann, form, "Submit", object{"choice0": "1", "choice1": []string{"7"}}, "answer every question")
	w.click(ann, form, "Submit", object{"choice0": "1", "choice1": []string{"0", "2"}, "words1": "Di", "words2": " fun "}, "Got it")
	w.final(direct(ann), "map[Where?:Oslo Why?:fun With?:Ann, Cy, Di]")
	w.settled(direct(ann), form, "Ann, Cy, Di")
}

func TestWorkflowApproval(t *testing.T) {
	w := start(t, "LARK_ADMINS", bob)
	admin := w.logIn(bob)
	workflow := "/api/v1/workflows/" + admin.Do("POST", "/api/v1/workflows", `{"name": "Refund", "graph": {
		"nodes": [
			{"id": "start", "type": "start"}, {"id": "ask", "type": "approval", "name": "Refund?", "config": {"message": "Pay back 42"}},
			{"id": "end", "type": "end"}],
		"edges": [{"source": "start", "target": "ask"}, {"source": "ask", "target": "end"}]}}`).Want(http.StatusCreated).ID()
	admin.Do("POST", workflow+"/actions/publish", nil).Want(http.StatusOK)

	// Ann has turned mirroring off. Bob has only logged in, and never written to the bot.
	w.say(ann, "/mirror off")
	executions := map[string]string{}
	for _, user := range []string{ann, bob} {
		started := w.web(user).Do("POST", workflow+"/actions/execute", object{"wait": false})
		executions[user], _ = started.Data("execution_id").(string)
		w.has(w.pending(direct(user)).Text, "Refund?\nmessage: Pay back 42")
	}
	w.node.Stop()
	w.node = w.resume(w.node.Config)

	w.click(bob, w.pending(direct(ann)), "Allow", nil, "Only the person who asked")
	for user, execution := range executions {
		request := w.pending(direct(user))
		w.click(user, request, "Allow", nil, "Got it")
		w.settled(direct(user), request, "Allowed")
		chattest.Eventually(t, "the execution to complete", func() bool {
			return w.web(user).Do("GET", workflow+"/executions/"+execution, nil).Data("status") == "completed"
		})
	}
	if len(w.lark.Messages(direct(ann))) != 2 || len(w.lark.Messages(direct(bob))) != 1 {
		t.Errorf("said %q and %q", w.transcript(direct(ann)), w.transcript(direct(bob)))
	}
}
