package feishu_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/larkpal/larkpal"
	"github.com/larkpal/larkpal/adapters/feishu"
	"github.com/larkpal/larkpal/adapters/feishu/feishutest"
	"github.com/larkpal/larkpal/adapters/porttest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/store"
)

type (
	object   = chattest.Object
	incoming = feishutest.Incoming
	message  = feishutest.Message
)

const (
	second  = 100 * time.Millisecond
	console = "https://chat.example.com"
	group   = "oc_group"
	ann     = "ou_ann"
	bob     = "ou_bob"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // these tests mostly wait; the command line can still say otherwise
	m.Run()
}

// emptyDatabase is a SQLite file that has been migrated, which is most of a node's start under the race detector.
var emptyDatabase = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "db")
	db, err := store.OpenSQLite(context.Background(), file)
	if err != nil {
		return nil, err
	}
	if err := db.Close(); err != nil {
		return nil, err
	}
	return os.ReadFile(file)
})

// world is a Feishu, and the runtime that answers its users.
type world struct {
	*testing.T
	lark   *feishutest.Server
	timing feishu.Timing
	// node is the first that was started.
	node *servertest.Node

	mu       sync.Mutex
	scripts  map[string]servertest.Script
	requests []run.Request
}

// start returns a world with one node.
func start(t *testing.T, variables ...string) *world {
	t.Parallel()
	w := newWorld(t, feishutest.Config{Second: second})
	w.serve(variables...)
	return w
}

// newWorld fails the test at its end if the bot has run into any of Feishu's limits.
func newWorld(t *testing.T, cfg feishutest.Config) *world {
	w := &world{T: t, lark: feishutest.New(cfg), timing: feishu.Timing{Second: cfg.Second, StreamingWindow: cfg.StreamingWindow}, scripts: map[string]servertest.Script{}}
	t.Cleanup(func() {
		if w.lark.Close(); len(w.lark.Violations()) > 0 {
			t.Errorf("violations: %.2000q", w.lark.Violations())
		}
	})
	return w
}

func (w *world) config(variables ...string) larkpal.Config {
	w.Helper()
	workspace := w.TempDir()
	database, err := emptyDatabase()
	if err = errors.Join(err, os.WriteFile(filepath.Join(workspace, "larkpal.db"), database, 0o600)); err != nil {
		w.Fatal(err)
	}
	vars := map[string]string{
		"LARKPAL_WORKSPACE": workspace, "LARKPAL_API_SECRET": servertest.Secret, "LARKPAL_SHUTDOWN_GRACE": "0s", "LARKPAL_RATE_LIMITS": "off", "LARKPAL_PUBLIC_URL": console,
		"LARK_APP_ID": feishutest.AppID, "LARK_APP_SECRET": feishutest.AppSecret, "LARK_DOMAIN": w.lark.URL,
	}
	for pair := range slices.Chunk(variables, 2) {
		vars[pair[0]] = pair[1]
	}
	cfg, err := larkpal.LoadConfig(vars)
	if err != nil {
		w.Fatal(err)
	}
	cfg.Runtime, cfg.LarkTiming = servertest.Script(w.answer).Runtime(), w.timing
	return cfg
}

func (w *world) serve(variables ...string) *servertest.Node { return w.resume(w.config(variables...)) }

func (w *world) resume(cfg larkpal.Config) *servertest.Node {
	w.Helper()
	n := servertest.Serve(w, cfg)
	if w.node == nil {
		w.node = n
	}
	w.Cleanup(func() {
		if w.Failed() {
			w.Logf("log:\n%.6000s", n.Log)
		}
	})
	if cfg.LarkEventMode == "websocket" {
		w.awaitLog(n, "connected to Feishu")
	}
	return n
}

func (w *world) awaitLog(n *servertest.Node, text string) {
	w.Helper()
	chattest.Eventually(w, "the log to say "+text, func() bool { return strings.Contains(n.Log.String(), text) })
}

// inCluster returns the variables of a node of a cluster.
func inCluster(c *servertest.Cluster) []string {
	return []string{"LARKPAL_DATABASE_URL", c.Postgres.URL(), "LARKPAL_REDIS_URL", c.RedisURL, "LARKPAL_ENCRYPTION_KEY", servertest.EncryptionKey}
}

// answer runs the script for a prompt, or else repeats it.
func (w *world) answer(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	w.mu.Lock()
	w.requests = append(w.requests, req)
	script := w.scripts[req.Prompt.Text]
	w.mu.Unlock()
	if script != nil {
		return script(ctx, req, out)
	}
	out.Text("re: " + req.Prompt.Text)
	return run.Result{}, nil
}

// on gives a prompt a script.
func (w *world) on(prompt string, script func(ctx context.Context, req run.Request, out run.Output)) {
	w.script(prompt, func(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
		script(ctx, req, out)
		return run.Result{}, nil
	})
}

func (w *world) script(prompt string, script servertest.Script) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.scripts[prompt] = script
}

// onPaused answers a prompt in parts. Each call of next lets one more out, and the last ends the run.
func (w *world) onPaused(prompt string, parts ...string) (next func()) {
	turns := make(chan struct{}, len(parts))
	w.on(prompt, func(ctx context.Context, _ run.Request, out run.Output) {
		for i, part := range parts {
			if i > 0 {
				await(ctx, turns)
			}
			if ctx.Err() == nil {
				out.Text(part)
			}
		}
	})
	return func() { turns <- struct{}{} }
}

func await(ctx context.Context, c <-chan struct{}) {
	select {
	case <-c:
	case <-ctx.Done():
	}
}

// taken returns what the runtime has been given.
func (w *world) taken() []run.Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.requests)
}

func (w *world) asked() (prompts []string) {
	for _, req := range w.taken() {
		prompts = append(prompts, req.Prompt.Text)
	}
	return prompts
}

func (w *world) lastRequest() run.Request {
	requests := w.taken()
	return requests[len(requests)-1]
}

func direct(user string) string { return feishutest.DirectChat(user) }

// mention is a message to the bot in the group.
func mention(from, text string) incoming {
	return incoming{From: from, Group: group, Text: "@_user_1 " + text, Mentions: []string{feishutest.BotID}}
}

// see waits for a message that meets a condition.
func (w *world) see(chat, what string, meets func(message) bool) message {
	w.Helper()
	for deadline := time.Now().Add(chattest.Patience); ; time.Sleep(10 * time.Millisecond) {
		shown := w.lark.Messages(chat)
		if at := slices.IndexFunc(shown, meets); at >= 0 {
			return shown[at]
		}
		if time.Now().After(deadline) {
			w.Fatalf("no message with %q among %.1500v", what, shown)
		}
	}
}

// live waits for a streaming card with some text.
func (w *world) live(chat, text string) message {
	w.Helper()
	return w.see(chat, text, func(m message) bool { return m.Streaming && strings.Contains(m.Text, text) })
}

// final waits for a card with some text that is not streaming.
func (w *world) final(chat, text string) message {
	w.Helper()
	return w.see(chat, text, func(m message) bool { return isFinal(m) && strings.Contains(m.Text, text) })
}

func isFinal(m message) bool {
	return !m.Streaming && m.Buttons["Stop"] == nil && m.Buttons["停止"] == nil
}

// push delivers events in order, each until it is acknowledged.
func (w *world) push(events ...feishutest.Event) {
	w.Helper()
	for _, e := range events {
		chattest.Eventually(w, "an acknowledgement", func() bool { return w.lark.Push(e) == nil })
	}
}

// exchange sends a message and returns the finished reply.
func (w *world) exchange(in incoming) message {
	w.Helper()
	id := w.lark.Say(in)
	return w.see(cmp.Or(in.Group, direct(in.From)), "a reply to "+in.Text, func(m message) bool { return m.ReplyTo == id && isFinal(m) })
}

// say is exchange in a direct chat, and checks that the reply has some texts.
func (w *world) say(from, text string, want ...string) message {
	w.Helper()
	reply := w.exchange(incoming{From: from, Text: text})
	w.has(reply.Text, want...)
	return reply
}

func (w *world) has(text string, want ...string) {
	w.Helper()
	for _, part := range want {
		if !strings.Contains(text, part) {
			w.Errorf("no %q in %.1000q", part, text)
		}
	}
}

func (w *world) lacks(text string, unwanted ...string) {
	w.Helper()
	for _, part := range unwanted {
		if strings.Contains(text, part) {
			w.Errorf("%q is in %.1000q", part, text)
		}
	}
}

// transcript returns all that the bot shows in a chat.
func (w *world) transcript(chat string) (text string) {
	for _, m := range w.lark.Messages(chat) {
		text += m.Text + "\n"
	}
	return text
}

func (w *world) click(who string, m message, label string, form object, wantToast string) {
	w.Helper()
	toast, err := w.lark.Click(feishutest.Person{OpenID: who}, m, label, form)
	if err != nil {
		w.Fatal(err)
	}
	w.has(toast, wantToast)
}

// web is a Feishu user in the console.
func (w *world) web(user string) chattest.Client {
	return chattest.SignIn(w, w.node.URL, servertest.Secret, feishutest.Tenant, user)
}

// askOnWeb asks as Ann, and returns when the answer has ended.
func (w *world) askOnWeb(session, prompt string) {
	w.Helper()
	w.web(ann).Do("POST", "/api/chat/stream", object{"session_id": session, "prompt": prompt}).Want(200)
}

func (w *world) calls(api string) (n int) {
	for _, call := range w.lark.Calls() {
		if call.API == api {
			n++
		}
	}
	return n
}

// closedAddress is a loopback address at which nothing listens.
func closedAddress(t *testing.T) string {
	port, err := porttest.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	return "127.0.0.1:" + port
}
