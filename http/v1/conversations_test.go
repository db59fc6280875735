package v1_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
)

const conversationsPath = "/api/v1/conversations"

// pagedField reads a whole list, page by page, and returns one field of each item. It checks the totals.
func pagedField(c chattest.Client, list string, size int, field string) (values []string) {
	c.T.Helper()
	for page := 1; ; page++ {
		got := c.Do("GET", fmt.Sprintf("%s&page=%d&page_size=%d", list, page, size), nil).Want(http.StatusOK)
		items, total := got.Data("items").([]any), int(got.Data("pagination.total").(float64))
		for _, item := range items {
			values = append(values, fmt.Sprint(chattest.Dig(item, field)))
		}
		got.WantData(fmt.Sprintf(`{"pagination": {"page": %d, "page_size": %d, "total_pages": %d}}`, page, size, (total+size-1)/size))
		if want := max(0, min(size, total-(page-1)*size)); len(items) != want {
			c.T.Fatalf("page %d has %d items, want %d of %d", page, len(items), want, total)
		}
		if len(items) == 0 {
			return values
		}
	}
}

func wantInOrder(t testing.TB, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestConversationRoutes(t *testing.T) {
	servertest.OnOneNodeAndAcross(t, accessScript, func(t *testing.T, a, b *servertest.Node) {
		alice := a.User("alice")
		phone := alice.At(b.URL).Dial("")
		create := func(title string) string {
			return alice.Do("POST", conversationsPath, chattest.Object{"title": title}, "Idempotency-Key", title).Want(http.StatusCreated).ID()
		}
		first := create("100% sure")
		one := conversationsPath + "/" + first
		for _, title := range []string{"a_b", "AXB", "100% sure"} {
			create(title)
		}
		asked := alice.Ask("", "你好")
		asked.Until("done")
		titles := func(query string) []string { return pagedField(alice, conversationsPath+"?"+query, 2, "title") }
		wantInOrder(t, "all", titles(""), "你好", "AXB", "a_b", "100% sure")
		wantInOrder(t, "without an agent", titles("agent_id=default&sort_by=created_at&sort_order=asc"), "100% sure", "a_b", "AXB", "你好")
		wantInOrder(t, "of an agent", titles("agent_id=agent_x"))
		wantInOrder(t, "_", titles("title_like=A_"), "a_b")
		wantInOrder(t, "%", titles("title_like=%25"), "100% sure")
		wantInOrder(t, "Chinese", titles("title_like="+url.QueryEscape("好")), "你好")
		wantInOrder(t, "since", titles("created_at_gte=2026-05-01T00:00:00Z"), titles("")...)
		wantInOrder(t, "until", titles("updated_at_lte=2020-01-01"))

		read := alice.Do("GET", one, nil).WantData(`{"title": "100% sure", "agent_id": null, "active_run_id": null}`).Data("").(chattest.Object)
		alice.Do("PATCH", one, `{}`).WantData(`{"title": "100% sure"}`)
		read["title"] = " new\nname "
		alice.Do("PATCH", one, read).WantData(`{"title": "new name"}`)
		chattest.WantJSON(t, phone.Until("conversation.updated").Data, `{"id": "`+first+`", "title": "new name"}`)
		alice.Do("PATCH", one, `{"agent_id": "agent_x"}`).WantError(http.StatusBadRequest, 10000)
		alice.Do("PATCH", one, chattest.Object{"title": fmt.Sprintf("%0201d", 0)}).WantError(http.StatusBadRequest, 10000)
		alice.Do("PATCH", one, `{"title": null}`).WantData(`{"title": ""}`)
		alice.Do("POST", conversationsPath, `{"agent_id": "agent_x"}`).WantError(http.StatusNotFound, 20001)

		talked := conversationsPath + "/" + asked.Session()
		answer := alice.Do("GET", talked+"/messages?page=1&page_size=50", nil).WantData(`{
			"items": [{"role": "user", "content": "你好"}, {"role": "assistant", "content": "re: 你好", "tool_calls": [], "usage": {"total_tokens": 0}}],
			"pagination": {"page": 1, "page_size": 50, "total": 2, "total_pages": 1}}`).Data("items.1.id").(string)
		alice.Do("GET", talked+"/messages/"+answer, nil).WantData(`{"content": "re: 你好"}`)
		for _, path := range []string{one + "/messages/" + answer, talked + "/messages/msg_%00", conversationsPath + "/%00/messages"} {
			alice.Do("GET", path, nil).WantError(http.StatusNotFound, 10003)
		}
		for _, other := range []chattest.Client{a.User("bob"), a.Admin(servertest.Tenant), a.Admin("default")} {
			other.Do("GET", conversationsPath, nil).WantData(`{"items": [], "pagination": {"total": 0, "total_pages": 0}}`)
			for _, call := range [][2]string{{"GET", ""}, {"PATCH", ""}, {"DELETE", ""}, {"GET", "/messages"}, {"GET", "/messages/" + answer}} {
				other.Do(call[0], talked+call[1], nil).WantError(http.StatusNotFound, 10003)
			}
		}
		alice.Do("DELETE", talked, nil).Want(http.StatusNoContent)
		phone.Until("conversation.deleted")
		alice.Do("GET", talked, nil).WantError(http.StatusNotFound, 10003)

		var crowd sync.WaitGroup
		for range 8 {
			crowd.Go(func() { _, _ = alice.At(b.URL).Try("POST", conversationsPath, nil) })
			crowd.Go(func() { _, _ = alice.Try("DELETE", one, nil) })
		}
		crowd.Wait()
		if n := len(titles("")); n != 10 {
			t.Errorf("%d conversations are left, want 10", n)
		}

		t.Run("totals by agent", func(t *testing.T) { checkTotalsByAgent(t, a.Admin("default")) })
		t.Run("pages of messages", func(t *testing.T) { checkMessagePages(t, a.User("carol")) })
		t.Run("huge messages", func(t *testing.T) { checkHugeMessages(t, a) })
	})
}

// checkTotalsByAgent moves conversations among agents at random, and compares each agent's list with what it should be.
func checkTotalsByAgent(t *testing.T, c chattest.Client) {
	c.T = t
	random, agents, agentOf := rand.New(rand.NewPCG(3, 4)), append(accessAgents(t, c, "a", "b"), "default"), map[string]string{}
	var ids []string
	for step := range 20 {
		agent, id := agents[random.IntN(len(agents))], ""
		if step >= 8 {
			id = ids[random.IntN(len(ids))]
		}
		switch {
		case step < 4:
			id = c.Do("POST", conversationsPath, chattest.Object{"agent_id": agent}).ID()
		case step%6 == 0 && id != "":
			c.Do("DELETE", conversationsPath+"/"+id, nil).Want(http.StatusNoContent)
			agent = ""
		default:
			id = c.Do("POST", "/api/chat/stream", chattest.Object{"prompt": "hi", "session_id": id, "agentId": agent}).Want(http.StatusOK).Header.Get("X-Session-Id")
		}
		ids, agentOf[id] = slices.DeleteFunc(ids, func(other string) bool { return other == id }), agent
		if agent != "" {
			ids = append(ids, id)
		}
	}
	wantInOrder(t, "all", pagedField(c, conversationsPath+"?sort_order=asc", 1, "id"), ids...)
	for _, agent := range agents {
		want := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return agentOf[id] != agent })
		wantInOrder(t, agent, pagedField(c, conversationsPath+"?sort_order=asc&agent_id="+agent, 1, "id"), want...)
	}
}

// checkMessagePages compares every way of paging with the Chat API's history, while some prompts wait and some were cancelled waiting.
func checkMessagePages(t *testing.T, c chattest.Client) {
	c.T = t
	random, session := rand.New(rand.NewPCG(1, 2)), c.NewSession()
	for _, prompt := range []string{"one", "two", "hang"} {
		c.Ask(session, prompt).Until("text-delta")
	}
	for range 8 {
		if waiting := c.Ask(session, "later"); random.IntN(2) == 0 {
			c.Cancel(session, waiting.Run())
		}
	}
	var want []string
	for _, m := range c.History(session) {
		want = append(want, m.ID)
	}
	list := conversationsPath + "/" + session + "/messages?sort_order="
	for _, size := range []int{1, 2, 3, 7, 100} {
		wantInOrder(t, "oldest first", pagedField(c, list+"asc", size, "id"), want...)
		backward := pagedField(c, list+"desc", size, "id")
		slices.Reverse(backward)
		wantInOrder(t, "newest first", backward, want...)
	}
}

// checkHugeMessages pads an answer in the database, which is quicker than streaming as much.
func checkHugeMessages(t *testing.T, n *servertest.Node) {
	c := n.User("dave")
	c.T = t
	huge := c.Ask("", "one")
	c.Ask(huge.Session(), "two").Until("done")
	if _, err := (conventions{T: t, a: n}).database().Exec(`UPDATE runs SET answer = answer || $1 WHERE id = $2`, strings.Repeat(" ", 32<<20), huge.Run()); err != nil {
		t.Fatal(err)
	}
	list := conversationsPath + "/" + huge.Session() + "/messages"
	chattest.WantJSON(t, c.Do("GET", list, nil).WantError(http.StatusBadRequest, 10000).JSON, `{"errors": [{"field": "page_size"}]}`)
	c.Do("GET", list+"?page_size=1&page=2", nil).WantData(`{"items": [{"content": "re: one"}]}`)
	c.Do("GET", list+"?page_size=2&page=2", nil).WantData(`{"items": [{"content": "two"}, {"content": "re: two"}]}`)
}
