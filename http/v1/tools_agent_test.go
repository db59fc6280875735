package v1_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/larkpal/larkpal/adapters/mcp/mcptest"
	"github.com/larkpal/larkpal/adapters/openai/openaitest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
	"github.com/larkpal/larkpal/protocol"
)

// toolObeying is a model that takes "NAME ARGUMENTS" as an order, and answers with the result.
// Any other prompt gets the names of its tools.
func toolObeying(r openaitest.Request) openaitest.Reply {
	last := r.Last()
	if last.Role == "tool" {
		return openaitest.Reply{openaitest.Text("got ", last.Content)}
	}
	if name, arguments, ok := strings.Cut(last.Content, " "); ok {
		return openaitest.Reply{openaitest.ToolCall("", name, arguments)}
	}
	names := []string{"tools:"}
	for _, offered := range r.Tools {
		names = append(names, offered.Function.Name)
	}
	slices.Sort(names[1:])
	return openaitest.Reply{openaitest.Text(strings.Join(names, " "))}
}

func toolAgent(t *testing.T, admin chattest.Client, ids ...string) string {
	return agentsChat(agentsPublish(admin, modelsScripted(t, toolObeying).URL, "", `,"tool_ids":`+string(protocol.Marshal(ids))))
}

func toolAsk(user chattest.Client, chat, message string) string {
	user.T.Helper()
	return agentsText("", agentsEvents(user.Stream(chat+"?stream=true", chattest.Object{"message": message})))
}

func TestToolNamesAreLegalDistinctAndStable(t *testing.T) {
	t.Parallel()
	admin := servertest.Start(t, nil).Admin("default")
	_, wikiSite := mcpPaged(t, "wiki", "search", "page.read", "fails")
	_, mailSite := mcpPaged(t, "mail", "search", "calculator")
	wiki := mcpRegister(admin, "wiki", "http", chattest.Object{"url": wikiSite.URL})
	mail := mcpRegister(admin, "mail", "http", chattest.Object{"url": mailSite.URL})
	calculator, clock := toolCreate(admin, `{"name":"calculator","type":"builtin"}`), toolCreate(admin, `{"name":"时间","type":"builtin","config":{"builtin":"current_time"}}`)

	chat, reversed := toolAgent(t, admin, wiki.id, mail.id, calculator.id, clock.id), toolAgent(t, admin, clock.id, calculator.id, mail.id, wiki.id)
	offered := toolAsk(admin, chat, "list")
	var page, time string
	if _, err := fmt.Sscanf(offered, "tools: calculator fails mail__calculator mail__search page_read_%s tool_%s wiki__search", &page, &time); err != nil || toolAsk(admin, reversed, "list") != offered {
		t.Fatalf("got %s, or other names in another order", offered)
	}
	for order, want := range map[string]string{
		"mail__search {}": "mail search", "wiki__search {}": "wiki search", "page_read_" + page + " {}": "wiki page.read",
		`calculator {"expression":"6*7"}`: "42", "calculator {}": "expression is required", "fails {}": "refused: wiki fails",
	} {
		if got := toolAsk(admin, chat, order); !strings.HasPrefix(got, "got ") || !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", order, got, want)
		}
	}
	wiki.admin.Do("DELETE", wiki.path, nil).WantError(409, 10005)
	wiki.act("disconnect").Want(200)
	if got := toolAsk(admin, chat, "list"); strings.Contains(got, "fails") {
		t.Errorf("got %s from a disconnected server", got)
	}
}

func TestToolApproval(t *testing.T) {
	t.Parallel()
	admin := servertest.Start(t, nil).Admin("default")
	chat := toolAgent(t, admin, toolCreate(admin, `{"name":"calculator","type":"builtin","config":{"requires_approval":true}}`).id)
	for allow, want := range map[bool]string{true: "42", false: "declined"} {
		feed := admin.Stream(chat+"?stream=true", chattest.Object{"message": `calculator {"expression":"6*7"}`})
		admin.Do("POST", "/api/chat/approvals/"+feed.Until("approval").Text("approval_id"), chattest.Object{"allow": allow})
		if got := agentsText("", agentsEvents(feed)); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestMCPProgressReachesClients(t *testing.T) {
	var naming sync.Mutex // providers are named by how many there are
	mcpOnEachTransport(t, func(t *testing.T, transport string, admin chattest.Client, b *servertest.Node) {
		user := chattest.SignIn(t, admin.URL, servertest.Secret, "default", transport)
		server := mcpRegister(admin, transport, transport, mcptest.Start(t, transport).Config)
		chat := func() string {
			naming.Lock()
			defer naming.Unlock()
			return toolAgent(t, admin, server.id)
		}()

		// The run is on the other node than the registration and two of its watchers. It lasts until it is cancelled.
		socket, events := user.Dial(""), user.Events("")
		stream := user.At(b.URL).Stream(chat+"?stream=true", chattest.Object{"message": `trigger-long-running-operation {"duration":50,"steps":500}`})
		for feed, kind := range map[*chattest.Feed]string{socket: "chat.tool_call", events: "tool-progress", stream: "tool_call_progress"} {
			e := feed.Until(kind)
			for e.Data["progress"] == nil {
				e = feed.Until(kind)
			}
			if done, _ := chattest.Dig(e.Data, "progress.done").(float64); done < 1 || chattest.Dig(e.Data, "progress.total") != 500.0 {
				t.Errorf("%s: got %v", kind, e.Data)
			}
		}
		user.Cancel(stream.Session(), stream.Run())
		stream.Until("message_end")
		if got := toolAsk(user.At(b.URL), chat, `echo {"message":"茶"}`); got != "got Echo: 茶" {
			t.Errorf("got %q", got)
		}
	})
}
