package larkpal_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/jackc/pgx/v5"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/adapters/redis/redistest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
	"github.com/larkpal/larkpal/store/pgtest"
)

func TestEveryClientOfAClusterEndsWithTheStoredText(t *testing.T) {
	t.Parallel()
	t.Run("Redis", func(t *testing.T) {
		c := newCluster(t)
		checkSameText(t, 7, c.Node(babble), c.Node(babble), c.Node(babble))
	})
	t.Run("Redis Cluster", func(t *testing.T) {
		sharded, err := redistest.StartCluster(t.TempDir())
		redistest.Require(t, err)
		t.Cleanup(sharded.Close)
		c := &servertest.Cluster{T: t, Postgres: pgtest.StartFor(t), RedisURL: sharded.URL()}
		checkSameText(t, 8, c.Node(babble), c.Node(babble))
	})
}

func TestNodesActAsOneHub(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	model := make(puppet)
	a, b, third := c.Node(model.play), c.Node(model.play), c.Node(model.play)
	atA := a.User("alice")
	atB := atA.At(b.URL)
	socket := atB.Dial("channel=mobile")
	stream := atA.Ask("", "NUL \x00 and 好")
	session := stream.Session()
	equal(t, "the prompt elsewhere", socket.Until("chat.message").Text("content"), "NUL \x00 and 好")
	model.say(t, "one \x00\xff")
	cursor := socket.Until("chat.delta").Cursor
	model.say(t, "two")
	socket.Until("chat.delta")

	// A node that has never seen this user resumes from the cursor, or joins midway.
	wantEvents(t, atA.At(third.URL).Dial("conversation_id="+session+"&cursor="+cursor), wanted{"chat.delta", `{"delta": "two"}`})
	wantEvents(t, atA.At(third.URL).Dial(""), wanted{"chat.snapshot", `{"content": "one \u0000\ufffdtwo"}`})
	awaitPresence(socket, "map[channels:map[mobile:1 web:2] connections:3]")

	queued := atB.Ask(session, "next")
	atB.Cancel(session, stream.Run())
	equal(t, "a cancel from elsewhere", stream.Until("done").Text("status"), "cancelled")
	model.say(t, "three") // on whichever node has taken it up
	equal(t, "the queued prompt's answer", queued.Until("text-delta").Text("text"), "three")

	atB.Do("DELETE", "/api/chat/sessions/"+session, nil).Want(http.StatusNoContent)
	equal(t, "a delete from elsewhere", queued.Until("done").Text("status"), "cancelled")
	chattest.Eventually(t, "the owner has stopped", func() bool {
		return a.Metric("larkpal_runs_active")+b.Metric("larkpal_runs_active")+third.Metric("larkpal_runs_active") == 0
	})
}

func TestDrainingNodeHandsOverItsQueue(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	model := make(puppet)
	leaving, staying := c.Node(model.play, "LARKPAL_SHUTDOWN_GRACE", "1m"), c.Node(echo)
	alice := leaving.User("alice")
	socket, session := alice.Dial(""), alice.Ask("", "first").Session()
	go leaving.Stop()
	chattest.Eventually(t, "readiness fails", func() bool { return alice.Do("GET", "/readyz", nil).Status != http.StatusOK })
	socket.Send("chat.send", "req_late", object{"conversation_id": session, "message": "second"})
	for socket.Until("chat.message").RequestID != "req_late" {
		continue
	}
	model.say(t, "whole")
	model.say(t, "")
	equal(t, "the close code", websocket.CloseStatus(socket.Drain()), 4000)

	alice = alice.At(staying.URL)
	answers := alice.Answers(session)
	equal(t, "the answers", answers[0].Content+", "+answers[1].Content, "whole, re: second")
	resumed := alice.Dial("cursor=" + socket.View.Cursor())
	for resumed.View = socket.View; resumed.View.Differs(answers...) != nil; {
		resumed.Until("chat.end")
	}
}

func TestWhileRedisIsDown(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	model := make(puppet)
	owner, other := c.Node(model.play), c.Node(model.play)
	alice := owner.User("alice")
	near, far := alice.Dial(""), alice.At(other.URL).Dial("")
	c.Redis.Crash()

	stream := alice.Ask("", "go")
	for _, text := range []string{"one ", "two"} {
		model.say(t, text)
		equal(t, "a delta on the owner", near.Until("chat.delta").Text("delta"), text)
	}
	for far.View.Content(stream.Run()) != "one two" {
		far.Until("chat.snapshot")
	}
	c.Node(model.play).Anonymous().Do("GET", "/readyz", nil).Want(http.StatusOK) // a node can even start
	alice.At(other.URL).Cancel(stream.Session(), "")
	for _, socket := range []*chattest.Feed{near, far} {
		socket.Until("chat.end")
		must(t, socket.View.Differs(alice.Answers(stream.Session())...))
	}

	must(t, c.Redis.Resume())
	far.Until("resync")
	awaitPresence(far, "map[channels:map[web:2] connections:2]")
	alice.Ask("", "again")
	model.say(t, "live")
	equal(t, "a delta elsewhere, once Redis is back", far.Until("chat.delta").Text("delta"), "live")
}

func TestEventsLostByOneNodeAreMadeGood(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	acl := func(args ...any) {
		_, err := c.Redis.Do(append([]any{"ACL", "SETUSER", "flaky"}, args...)...)
		must(t, err)
	}
	acl("on", ">pw", "~*", "&*", "+@all")
	flaky := c.Node(echo, "LARKPAL_REDIS_URL", "redis://flaky:pw@"+c.Redis.Addr()).User("alice")
	far := flaky.At(c.Node(echo).URL).Dial("")

	acl("-spublish", "-xadd") // only the sender is hurt, so the reader's node sees no break
	session := flaky.Ask("", "unheard").Session()
	far.Until("chat.end")
	must(t, far.View.Differs(flaky.Answers(session)...))
	acl("+@all")
	far.Until("resync") // for the new conversation
}

func TestWhilePostgresIsDown(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	model, slow := make(puppet), make(puppet)
	crashed := make(chan struct{})
	a, b := c.Node(model.play), c.Node(func(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
		<-crashed
		for _, err := range req.History {
			if err != nil {
				return run.Result{}, err
			}
		}
		return slow.play(ctx, req, out)
	})
	alice := a.User("alice")
	earlier := alice.Ask("", "earlier")
	model.say(t, "")
	earlier.Until("done")
	far, stream, long := alice.At(b.URL).Dial(""), alice.Ask("", "go"), alice.At(b.URL).Ask(earlier.Session(), "long")
	model.say(t, "begun, ")
	far.Until("chat.delta")
	c.Postgres.Crash()
	close(crashed)

	alice.Do("POST", "/api/chat/stream", object{"prompt": "refused"}).WantError(http.StatusServiceUnavailable, 10008)
	alice.Do("GET", "/readyz", nil).Want(http.StatusServiceUnavailable)
	far.Send("chat.send", "", object{"message": "refused"})
	contains(t, "the refusal", far.Until("chat.error").Data, `{"code": 10008}`)
	model.say(t, "finished meanwhile")
	model.say(t, "")
	far.Until("chat.delta")
	time.Sleep(8 * time.Second) // past every lease
	far.Send("nonsense", "", nil)
	equal(t, "frames before the answer is stored", types(far.Through("chat.error")), "chat.error")

	must(t, c.Postgres.Resume())
	equal(t, "its end", stream.Until("done").Text("status"), "completed")
	equal(t, "its text", alice.Answers(stream.Session())[0].Content, "begun, finished meanwhile")
	time.Sleep(6 * time.Second) // until nodes end lapsed runs again
	close(slow)
	equal(t, "a run that waited for its history", long.Until("done").Text("status"), "completed")
}

func TestBusyConnectionsDoNotCostANodeItsLease(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	busy := c.Node(echo)
	c.Node(echo)
	alice, bob := busy.User("alice"), busy.User("bob")
	his, hers := bob.Ask("", "hang"), alice.NewSession()

	db, err := pgx.Connect(t.Context(), c.Postgres.URL())
	must(t, err)
	defer db.Close(t.Context())
	_, err = db.Exec(t.Context(), "BEGIN; SELECT FROM conversations WHERE id = '"+hers+"' FOR UPDATE")
	must(t, err)
	var waiting sync.WaitGroup
	for range 20 {
		waiting.Go(func() { alice.Cancel(hers, "") })
	}
	time.Sleep(8500 * time.Millisecond) // past a lease
	_, err = db.Exec(t.Context(), "ROLLBACK")
	must(t, err)
	waiting.Wait()
	equal(t, "another user's run", bob.History(his.Session())[1].Status, "running")
}

func TestDeletingClearsEveryNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	owner := c.Node(func(_ context.Context, req run.Request, out run.Output) (run.Result, error) {
		dir, err := req.Dir()
		out.Text(dir)
		return run.Result{}, err
	})
	alice := owner.User("alice")
	stream := alice.Ask("", "go")
	dir := stream.Until("text-delta").Text("text")
	exists := func() bool { _, err := os.Stat(dir); return err == nil }
	equal(t, "the working directory exists", exists(), true)
	alice.At(c.Node(echo).URL).Do("DELETE", "/api/chat/sessions/"+stream.Session(), nil).Want(http.StatusNoContent)
	chattest.Eventually(t, "the other node has removed it", func() bool { return !exists() })
}

func TestNodeThatCannotWorkFailsAtStart(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	first := c.Node(echo)
	for cause, change := range map[string]func(*larkpal.Config){
		"LARKPAL_API_SECRET differs":                   func(c *larkpal.Config) { c.APISecret = "other" },
		"LARKPAL_CHAT_JWT_SECRET differs":              func(c *larkpal.Config) { c.JWTSecret = "other" },
		"LARKPAL_ENCRYPTION_KEY differs":               func(c *larkpal.Config) { c.EncryptionKey = strings.Repeat("cd", 32) },
		"LARKPAL_REDIS_PREFIX differs":                 func(c *larkpal.Config) { c.RedisPrefix = "other:" },
		"LARKPAL_REDIS_URL differs":                    func(c *larkpal.Config) { c.RedisURL = "" },
		"LARKPAL_API_SECRET must be set":               func(c *larkpal.Config) { c.APISecret = "" },
		"LARKPAL_REDIS_URL needs LARKPAL_DATABASE_URL": func(c *larkpal.Config) { c.DatabaseURL = "" },
		"LARKPAL_REDIS_URL: ":                          func(c *larkpal.Config) { c.RedisURL = "http://u:hunter2@127.0.0.1:1" },
		"LARKPAL_DATABASE_URL: ":                       func(c *larkpal.Config) { c.DatabaseURL = "postgres://u:hunter2@127.0.0.1:1/db" },
	} {
		cfg := first.Config
		change(&cfg)
		if _, err := larkpal.New(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
	first.Stop()
	c.Node(echo, "LARKPAL_API_SECRET", "changed once all have stopped")
}

func TestInstallationsThatShareARedisStayApart(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	otherDatabase, err := c.Postgres.NewDatabase()
	must(t, err)
	here, there := c.Node(echo).User("alice"), c.Node(echo, "LARKPAL_DATABASE_URL", otherDatabase).User("alice")
	socket := there.Dial("")
	here.Ask("", "private").Until("done")
	there.Ask("", "mine")
	equal(t, "the first prompt there", socket.Until("chat.message").Text("content"), "mine")
}

func TestMigrateStore(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	release := make(chan struct{})
	close(release)
	single := start(t, withTool(release))
	alice := single.User("alice")
	session := alice.Ask("", "NUL \x00 and 好", "Idempotency-Key", "k").Session()
	alice.Ask(session, "second").Until("done")
	read := func(c chattest.Client) string {
		return string(c.Do("GET", "/api/chat/sessions", nil).Body) + string(c.Do("GET", "/api/chat/history?session_id="+session, nil).Body)
	}
	before := read(alice)

	cfg := single.Config
	cfg.DatabaseURL = c.Postgres.URL()
	migrate := func() string {
		rows, err := larkpal.MigrateStore(t.Context(), cfg)
		return fmt.Sprint(rows["conversations"], rows["runs"], err)
	}
	equal(t, "refused while serving", strings.Contains(migrate(), "stop it first"), true)
	single.Stop()
	equal(t, "the copy", migrate(), "1 2 <nil>")
	equal(t, "refused a second time", strings.Contains(migrate(), "already has conversations"), true)

	alice = alice.At(c.Node(echo).URL)
	equal(t, "what the user sees", read(alice), before)
	equal(t, "a key from before", alice.Ask("", "again", "Idempotency-Key", "k").Session(), session)
	alice.Ask(session, "third").Until("done")
}

// asking asks for leave, and answers with what it got. A prompt of "briefly" expires soon.
func asking(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	approval := protocol.Approval{ToolCall: "tc_1", ToolName: "rm", Arguments: `{"path":"a"}`, Questions: []protocol.Question{{Text: "Why?", Options: []string{"x"}}}}
	if req.Prompt.Text == "briefly" {
		approval.ExpiresAt = time.Now().Add(200 * time.Millisecond)
	}
	decision, err := req.Ask(ctx, approval)
	out.Text(fmt.Sprint(decision.Allowed(), " ", decision.Answers["Why?"]))
	return run.Result{}, err
}

func TestApprovals(t *testing.T) {
	onOneNodeAndAcross(t, asking, func(t *testing.T, a, b *node) {
		desk := a.User("alice")
		phone := desk.At(b.URL)
		stream := desk.Ask("", "go")
		asked := wantEvents(t, stream, wanted{"approval", `{"status": "pending", "toolName": "rm", "input": {"path": "a"}, "questions": [{"question": "Why?", "options": ["x"]}]}`})[0]
		id := asked.Text("approvalId")
		route := "/api/chat/approvals/" + id
		var socket *chattest.Feed
		chattest.Eventually(t, "a snapshot has the approval", func() bool {
			socket = phone.Dial("channel=mobile")
			return strings.Contains(fmt.Sprint(socket.Until("chat.snapshot").Data["approvals"]), "approval_id:"+id)
		})

		b.User("bob").Do("POST", route, object{"allow": true}).WantError(http.StatusNotFound, 10003)
		phone.Do("POST", route, object{"alow": true}).WantError(http.StatusBadRequest, 10000)
		socket.Send("chat.approve", "", object{"approval_id": id, "allow": true, "answers": object{"Why?": "因为"}})
		const decided = `{"status": "allowed", "channel": "mobile", "answers": {"Why?": "因为"}}`
		wantEvents(t, stream, wanted{"approval", decided}, wanted{"text-delta", `{"text": "true 因为"}`})
		wantEvents(t, socket, wanted{"chat.approval", decided})
		desk.Do("POST", route, object{"allow": false}).WantError(http.StatusConflict, 10005)
		desk.Do("POST", route, object{"allow": true, "channel": "mobile", "answers": object{"Why?": "因为"}}, "Idempotency-Key", "k").Want(http.StatusOK)
		contains(t, "in the history", desk.Answers(stream.Session())[0].Approvals[0], decided)

		stream = desk.Ask("", "race")
		route = "/api/chat/approvals/" + stream.Until("approval").Text("approvalId")
		var answers [2]*chattest.Response
		var answering sync.WaitGroup
		answering.Go(func() { answers[0] = desk.Do("POST", route, object{"allow": true}) })
		answering.Go(func() { answers[1] = phone.Do("POST", route, object{"allow": false}) })
		answering.Wait()
		equal(t, "one wins and one loses", answers[0].Status+answers[1].Status, http.StatusOK+http.StatusConflict)
		equal(t, "the winner's answer counts", stream.Until("text-delta").Text("text"), fmt.Sprint(answers[0].Status == http.StatusOK, " "))

		wantEvents(t, desk.Ask("", "briefly"), wanted{"approval", `{"status": "pending"}`}, wanted{"approval", `{"status": "expired"}`}, wanted{"text-delta", `{"text": "false "}`})

		stream = desk.Ask("", "cancelled")
		stream.Until("approval")
		phone.Cancel(stream.Session(), "")
		wantEvents(t, stream, wanted{"approval", `{"status": "expired"}`})
		equal(t, "its end", stream.Until("done").Text("status"), "cancelled")
	})
}

func TestRevoke(t *testing.T) {
	onOneNodeAndAcross(t, echo, func(t *testing.T, a, b *node) {
		alice, bob := b.User("alice"), b.User("bob")
		socket, events, stream, his := alice.Dial(""), alice.Events(""), alice.Ask("", "hang"), bob.Dial("")
		identity := object{"tenantKey": "acme", "openId": "alice"}
		bob.Do("POST", "/api/chat/revoke", identity).WantError(http.StatusUnauthorized, 10001)
		a.Anonymous().Do("POST", "/api/chat/revoke", identity, "X-Internal-Secret", secret).Want(http.StatusNoContent)
		again := a.User("alice").At(b.URL)

		equal(t, "the close code", websocket.CloseStatus(socket.Drain()), 4001)
		equal(t, "the event stream", events.Drain(), io.EOF)
		equal(t, "the answer's stream", stream.Drain(), io.EOF)
		for _, n := range []*node{a, b, serve(t, a.Config)} {
			alice.At(n.URL).Do("GET", "/api/chat/sessions", nil).WantError(http.StatusUnauthorized, 10001)
		}
		equal(t, "her run, seen with a new token", again.History(stream.Session())[1].Status, "running")
		his.Send("chat.send", "", object{"message": "still here"})
		his.Until("chat.end")
	})
}
