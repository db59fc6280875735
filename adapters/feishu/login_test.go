package feishu_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/larkpal/larkpal/adapters/feishu/feishutest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
)

// browser finds the console's address at a node, as if through a proxy that rewrites Host.
type browser struct {
	*world
	cookies []*http.Cookie
}

// visit returns where a page redirects to.
func (b *browser) visit(address string) string {
	b.Helper()
	r, _ := http.NewRequest(http.MethodGet, strings.Replace(address, console, b.node.URL, 1), nil)
	if r.Close = true; r.URL.Hostname() != "127.0.0.1" {
		b.Fatalf("the browser was sent to %s", address)
	}
	for _, cookie := range b.cookies {
		r.AddCookie(cookie)
	}
	res, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		b.Fatal(err)
	}
	defer res.Body.Close()
	if len(res.Cookies()) > 0 {
		b.cookies = res.Cookies()
	}
	return res.Header.Get("Location")
}

// begin returns the address to which Feishu sends a person back.
func (b *browser) begin(who *feishutest.Person) string {
	b.Helper()
	b.lark.SetVisitor(who)
	start := b.node.Anonymous().Do("GET", "/api/chat/sign-in", nil).Want(http.StatusOK).Text("feishu")
	return b.visit(b.visit(b.visit(b.node.URL + start)))
}

// end returns the fragment with which the console is opened.
func (b *browser) end(callback string) url.Values {
	b.Helper()
	fragment, ok := strings.CutPrefix(b.visit(callback), console+"/#")
	values, err := url.ParseQuery(fragment)
	if !ok || err != nil {
		b.Fatalf("the login ended at %s", fragment)
	}
	return values
}

func (w *world) logIn(user string) chattest.Client {
	w.Helper()
	b, c := browser{world: w}, w.node.Anonymous()
	code := b.end(b.begin(&feishutest.Person{OpenID: user})).Get("code")
	c.Token = c.Do("POST", "/api/chat/sign-in", object{"code": code}).Want(http.StatusOK).Text("token")
	return c
}

func TestLoginGivesTheBotsIdentity(t *testing.T) {
	w := start(t, "LARK_ADMINS", bob)
	w.say(ann, "from the phone")
	w.has(w.logIn(ann).Answers(w.lastRequest().Conversation)[0].Content, "re: from the phone")
	w.logIn(ann).Do("GET", "/api/v1/api-keys", nil).Want(http.StatusForbidden)
	w.logIn(bob).Do("GET", "/api/v1/api-keys", nil).Want(http.StatusOK)
}

func TestLoginRefusals(t *testing.T) {
	w := start(t, "LARK_ALLOWED_USERS", ann)
	b, person := &browser{world: w}, &feishutest.Person{OpenID: ann}
	refused := func(b *browser, callback, reason string) {
		t.Helper()
		outcome := b.end(callback)
		if w.has(outcome.Get("error"), reason); outcome.Has("code") {
			t.Errorf("%s gave a code", callback)
		}
	}
	refused(b, b.begin(nil), "declined")
	refused(b, b.begin(&feishutest.Person{OpenID: bob}), "may not use")
	refused(b, b.begin(&feishutest.Person{OpenID: ann, Tenant: "other"}), "may not use")
	refused(&browser{world: w}, b.begin(person), "another browser")

	earlier := b.begin(person)
	refused(b, strings.Replace(b.begin(person), "state=", "state=x", 1), "expired")
	// Another login's code is no good without that login's verifier.
	own, _ := url.Parse(b.begin(person))
	others, _ := url.Parse(earlier)
	refused(b, strings.Replace(own.String(), own.Query().Get("code"), others.Query().Get("code"), 1), "failed")
	w.has(w.node.Log.String(), "code 20003")

	callback := b.begin(person)
	if cookie := b.cookies[0]; !cookie.HttpOnly || !cookie.Secure || b.end(callback).Get("code") == "" {
		t.Errorf("no code, or the cookie is %v", cookie)
	}
	refused(b, callback, "expired")
}

func TestBotOff(t *testing.T) {
	t.Parallel()
	c := servertest.Start(t, nil).Anonymous()
	if body := c.Do("GET", "/api/chat/sign-in", nil).Want(http.StatusOK).Body; strings.TrimSpace(string(body)) != `{"feishu":null}` {
		t.Errorf("sign-in: %s", body)
	}
	c.Do("POST", "/hooks/feishu", feishutest.Webhook{}.Challenge("c")).WantError(http.StatusNotFound, 10003)
	c.Do("POST", "/api/execute", object{"chatId": group, "prompt": "p"}, "X-Internal-Secret", servertest.Secret).WantError(http.StatusBadRequest, 10000)
}
