// Package feishutest is a Feishu on loopback, with one app: its REST API, long
// connection, webhook and login. It is strict. It enforces the documented limits,
// takes the harsher reading where the documents are unclear, and keeps a list of
// each time that a client ran into one.
package feishutest

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The app's.
const (
	AppID     = "cli_test"
	AppSecret = "app-secret-for-tests"
	Tenant    = "tenant_own"
	BotID     = "ou_bot"
)

// Config may be zero.
type Config struct {
	// Second is the unit of rate limits, and the pause before an event is sent again.
	Second time.Duration
	// StreamingWindow is how long a card streams, after which it drops text in silence.
	StreamingWindow time.Duration
	// Audit refuses content with an email address.
	Audit bool
}

// Server is safe for concurrent use.
type Server struct {
	URL string

	cfg     Config
	http    *httptest.Server
	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu         sync.Mutex
	intercept  func(Call) *Refusal
	calls      []Call
	violations []string
	tokens     map[string]bool
	windows    map[string][]time.Time // recent calls, by what is limited
	pausedTill map[string]time.Time   // by API, after a 429
	messages   []*message
	sent       map[string]*message // by uuid
	cards      map[string]*entity
	files      map[string][]byte // by message, type and key
	sockets    []*socket
	offline    bool
	webhook    *Webhook
	visitor    *Person
	grants     map[string]grant
	people     map[string]Person // by access token
}

// Call is a request to the REST API.
type Call struct {
	// API is one of token, bot, tenant, send, read, edit, download, create, content, settings and replace.
	API  string
	Body string
	At   time.Time
}

// Refusal is an answer with an error.
type Refusal struct {
	Status, Code int
	// Reset is the seconds of x-ogw-ratelimit-reset. A later call within them is a violation.
	Reset int
	// Lost has the call take effect all the same.
	Lost bool

	violation string
}

func refuse(code int) *Refusal { return &Refusal{Status: http.StatusBadRequest, Code: code} }

// breach is a refusal that a careful client never gets.
func breach(code int, format string, args ...any) *Refusal {
	return &Refusal{Status: http.StatusBadRequest, Code: code, violation: fmt.Sprintf(format, args...)}
}

type object = map[string]any

// New starts a server, which must be closed.
func New(cfg Config) *Server {
	cfg.Second, cfg.StreamingWindow = cmp.Or(cfg.Second, time.Second), cmp.Or(cfg.StreamingWindow, 10*time.Minute)
	s := &Server{
		cfg: cfg, tokens: map[string]bool{}, windows: map[string][]time.Time{}, pausedTill: map[string]time.Time{}, sent: map[string]*message{},
		cards: map[string]*entity{}, files: map[string][]byte{}, grants: map[string]grant{}, people: map[string]Person{},
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	mux := http.NewServeMux()
	route := func(pattern, api string, handle handler) { mux.Handle(pattern, s.serve(api, handle)) }
	route("POST /open-apis/auth/v3/tenant_access_token/internal", "token", s.issueToken)
	route("GET /open-apis/bot/v3/info", "bot", fixed(object{"bot": object{"open_id": BotID, "app_name": "Test bot"}}))
	route("GET /open-apis/tenant/v2/tenant/query", "tenant", fixed(data(object{"tenant": object{"tenant_key": Tenant}})))
	route("POST /open-apis/im/v1/messages", "send", s.send)
	route("POST /open-apis/im/v1/messages/{id}/reply", "send", s.send)
	route("GET /open-apis/im/v1/messages/{id}", "read", s.read)
	route("PATCH /open-apis/im/v1/messages/{id}", "edit", s.edit)
	route("GET /open-apis/im/v1/messages/{id}/resources/{key}", "download", s.download)
	route("POST /open-apis/cardkit/v1/cards", "create", s.createCard)
	route("PUT /open-apis/cardkit/v1/cards/{id}/elements/{element}/content", "content", s.onCard(s.streamText))
	route("PATCH /open-apis/cardkit/v1/cards/{id}/settings", "settings", s.onCard(s.setCard))
	route("PUT /open-apis/cardkit/v1/cards/{id}", "replace", s.onCard(s.replaceCard))
	mux.HandleFunc("POST /callback/ws/endpoint", s.discover)
	mux.HandleFunc("GET /ws", s.connect)
	mux.HandleFunc("GET /open-apis/authen/v1/authorize", s.authorize)
	mux.HandleFunc("POST /open-apis/authen/v2/oauth/token", s.redeem)
	mux.HandleFunc("GET /open-apis/authen/v1/user_info", s.userInfo)
	s.http = httptest.NewServer(mux)
	s.URL = s.http.URL
	return s
}

// Close stops the server and waits for it.
func (s *Server) Close() {
	s.stop()
	s.http.Close()
	s.workers.Wait()
}

// Intercept has each REST call pass a function, which may wait, and may refuse it. nil ends that.
func (s *Server) Intercept(f func(Call) *Refusal) { s.locked(func() { s.intercept = f }) }

// RevokeTokens voids the tenant tokens that have been given out.
func (s *Server) RevokeTokens() { s.locked(func() { clear(s.tokens) }) }

// Calls returns the REST calls so far.
func (s *Server) Calls() (calls []Call) {
	s.locked(func() { calls = slices.Clone(s.calls) })
	return calls
}

// Violations describes each limit that was exceeded, each malformed call, and each notification of a person.
func (s *Server) Violations() (violations []string) {
	s.locked(func() { violations = slices.Clone(s.violations) })
	return violations
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// request has the fields of all the bodies that the API takes.
type request struct {
	*http.Request `json:"-"`
	size          int

	AppID         string `json:"app_id"`
	AppSecret     string `json:"app_secret"`
	ReceiveID     string `json:"receive_id"`
	MessageType   string `json:"msg_type"`
	ReplyInThread bool   `json:"reply_in_thread"`
	UUID          string
	Content       string
	Settings      string
	Sequence      int32
	Type, Data    string
	Card          struct{ Type, Data string }
}

// handler runs under the lock, and returns an object or the bytes of a file.
type handler func(*request) (any, *Refusal)

func fixed(answer object) handler { return func(*request) (any, *Refusal) { return answer, nil } }

func data(fields object) object { return object{"data": fields} }

func (s *Server) serve(api string, handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		call := Call{api, string(body), time.Now()}
		var intercept func(Call) *Refusal
		var refusal *Refusal
		s.locked(func() {
			s.calls, intercept = append(s.calls, call), s.intercept
			refusal = s.admit(api, r)
		})
		if refusal == nil && intercept != nil {
			refusal = intercept(call)
		}
		var answer any
		s.locked(func() {
			if refusal == nil || refusal.Lost {
				var own *Refusal
				answer, own = decoded(r, body, handle)
				refusal = cmp.Or(own, refusal)
			}
			s.note(api, refusal)
		})
		writeAnswer(w, answer, refusal)
	}
}

func decoded(r *http.Request, body []byte, handle handler) (any, *Refusal) {
	req := &request{Request: r, size: len(body)}
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(string(body), "{}")))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(req); err != nil {
		return nil, breach(99992402, "malformed body: %v", err)
	}
	return handle(req)
}

func (s *Server) note(api string, refusal *Refusal) {
	if refusal == nil {
		return
	}
	if refusal.violation != "" {
		s.violations = append(s.violations, api+": "+refusal.violation)
	}
	if refusal.Reset > 0 {
		s.pausedTill[api] = time.Now().Add(time.Duration(refusal.Reset) * s.cfg.Second)
	}
}

func writeAnswer(w http.ResponseWriter, answer any, refusal *Refusal) {
	if refusal != nil {
		if refusal.Reset > 0 {
			w.Header().Set("X-Ogw-Ratelimit-Reset", strconv.Itoa(refusal.Reset))
		}
		writeJSON(w, refusal.Status, object{"code": refusal.Code, "msg": cmp.Or(refusal.violation, "refused")})
		return
	}
	if file, ok := answer.([]byte); ok {
		_, _ = w.Write(file)
		return
	}
	whole := object{"code": 0, "msg": "success"}
	fields, _ := answer.(object)
	maps.Copy(whole, fields)
	writeJSON(w, http.StatusOK, whole)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// admit checks a call's token and the app's limits. All of CardKit counts as one API, and so does all of the rest.
func (s *Server) admit(api string, r *http.Request) *Refusal {
	family := "messages"
	if strings.Contains(r.URL.Path, "/cardkit/") {
		family = "cards"
	}
	switch {
	case api == "token":
		return nil
	case !s.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]:
		return refuse(99991663)
	case time.Now().Before(s.pausedTill[api]):
		return breach(99991400, "called again before the reset")
	default:
		return cmp.Or(s.limit(family, 50, 1, 99991400), s.limit(family, 1000, 60, 99991400))
	}
}

// limit counts a call against a sliding window.
func (s *Server) limit(what string, most, seconds, code int) *Refusal {
	key, now := fmt.Sprint(what, " in ", seconds, " s"), time.Now()
	recent := slices.DeleteFunc(s.windows[key], func(at time.Time) bool { return now.Sub(at) >= time.Duration(seconds)*s.cfg.Second })
	if s.windows[key] = append(recent, now); len(recent) < most {
		return nil
	}
	refusal := breach(code, "more than %d calls for %s", most, key)
	refusal.Status = http.StatusTooManyRequests
	return refusal
}

func (s *Server) issueToken(r *request) (any, *Refusal) {
	if r.AppID != AppID || r.AppSecret != AppSecret {
		return nil, &Refusal{Status: http.StatusOK, Code: 10014}
	}
	token := newID("t-")
	s.tokens[token] = true
	return object{"tenant_access_token": token, "expire": 7200}, nil
}

func newID(prefix string) string { return prefix + strings.ToLower(rand.Text()) }
