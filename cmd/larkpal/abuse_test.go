package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/larkpal/larkpal/http/chattest"
)

const (
	maxAnonymous = 64
	maxRequests  = 256 + 4
	// maxHeapGrowth is a third of what the large bodies would take if all were held.
	maxHeapGrowth = 128 << 20
)

// siege is a node with small limits, a user who abuses it, and one who does not.
type siege struct {
	*testing.T
	node         *process
	mallory, bob chattest.Client
}

func TestAbuseIsRefusedWhileOthersAreServed(t *testing.T) {
	t.Parallel()
	node := newProcess(t, append(countingModel(t), "LARKPAL_LOG_LEVEL=warn", "LARKPAL_BODY_MEMORY_MB=16",
		fmt.Sprint("LARKPAL_MAX_ANONYMOUS_CONNECTIONS=", maxAnonymous), "LARKPAL_MAX_USER_CONNECTIONS=4")...).serve()
	for name, abuse := range map[string]func(siege){
		"silent connections": func(s siege) { s.crowdOut("") },
		"slow headers":       func(s siege) { s.crowdOut("GET /healthz HTTP/1.1\r\nHost: x\r\nX-Slow: ") },
		"slow bodies":        func(s siege) { s.crowdOut(slowPost("/api/chat/sign-in", "wrong", 100)) },
		"wrong tokens":       func(s siege) { s.crowdOut(get("/api/chat/sessions", "wrong")) },
		"a user's slow ones": siege.slowRequests,
		"dropped requests":   siege.droppedRequests,
		"a crowd at once":    siege.crowd,
		"large bodies":       siege.largeBodies,
		"large frames":       siege.largeFrames,
		"unread answers":     siege.unreadAnswers,
		"frames":             siege.frames,
		"JSON":               siege.hardJSON,
	} {
		t.Run(name, func(t *testing.T) {
			s := siege{t, node, chattest.SignIn(t, node.url, secret, "acme", "mallory "+name), chattest.SignIn(t, node.url, secret, "acme", "bob")}
			chattest.Eventually(t, "all room has been given back", func() bool { return s.metric("larkpal_body_bytes") == 0 })
			before := s.metric("go_memstats_heap_sys_bytes")
			abuse(s) // its connections stay open until this test ends
			if grown := s.metric("go_memstats_heap_sys_bytes") - before; grown > maxHeapGrowth {
				t.Errorf("the heap grew by %.0f MiB", grown/(1<<20))
			}
			answer := s.bob.Stream("/api/chat/stream", chattest.Object{"prompt": "2", "padding": strings.Repeat("x", 100_000)})
			if got := answer.View.Content(answer.Until("done").Run); got != counted(2) {
				t.Errorf("the other user got %q", got)
			}
		})
	}
}

func get(path, token string) string {
	return fmt.Sprintf("GET %s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\n\r\n", path, token)
}

// slowPost is a request with the first byte of its body.
func slowPost(path, token string, length int) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n{", path, token, length)
}

// open connects and sends text, as far as the node takes it.
func (s siege) open(text string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.node.url, "http://"))
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(4 * chattest.Patience))
	_, _ = io.WriteString(conn, text)
	return conn
}

func (s siege) metric(name string) float64 {
	page := s.bob.Do("GET", "/metrics", nil, "Authorization", "Bearer "+secret).Want(http.StatusOK).Body
	value, err := strconv.ParseFloat(string(regexp.MustCompile(`(?m)^` + name + ` (.*)$`).FindSubmatch(page)[1]), 64)
	if err != nil {
		s.Fatal(err)
	}
	return value
}

// crowdOut opens far more anonymous connections than may be. Those of a user outlast them.
func (s siege) crowdOut(text string) {
	socket, stream := s.bob.Dial(""), s.bob.Events("")
	conns := make([]net.Conn, 5*maxAnonymous/2)
	for i := range conns {
		conns[i] = s.open(text)
	}
	s.bob.NewSession() // the node has accepted them all
	var open atomic.Int64
	var readers sync.WaitGroup
	for _, conn := range conns {
		readers.Go(func() {
			_ = conn.SetDeadline(time.Now().Add(500 * time.Millisecond))
			if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
				open.Add(1)
			}
		})
	}
	if readers.Wait(); open.Load() > 3*maxAnonymous/2 { // a busy machine may be late in telling of some
		s.Errorf("%d anonymous connections are still open", open.Load())
	}
	socket.Until("conversation.created")
	stream.Until("session-created")
}

func (s siege) slowRequests() {
	chattest.Eventually(s, "the user has too many requests", func() bool {
		for range maxAnonymous / 2 {
			s.open(slowPost("/api/chat/sessions", s.mallory.Token, 100))
		}
		return s.mallory.Do("GET", "/api/chat/sessions", nil).Status == http.StatusTooManyRequests
	})
	if refusal := s.mallory.Do("GET", "/api/v1/me", nil).WantError(http.StatusTooManyRequests, 10006); !strings.Contains(refusal.Text("message"), strconv.Itoa(maxRequests)) {
		s.Errorf("the refusal does not name the limit: %v", refusal)
	}
}

// crowd is no abuse: more clients than may be anonymous all connect before any of them speaks.
func (s siege) crowd() {
	conns := make([]net.Conn, 3*maxAnonymous/2)
	for i := range conns {
		conns[i] = s.open("")
	}
	time.Sleep(50 * time.Millisecond) // for the node to accept as many as it will
	for _, conn := range conns {
		_, _ = io.WriteString(conn, slowPost("/api/chat/sessions", s.mallory.Token, 100))
	}
	for i, conn := range conns {
		_ = conn.SetReadDeadline(time.Now().Add(5 * time.Millisecond))
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			s.Fatalf("client %d of the crowd was turned away: %v", i, err)
		}
	}
}

// droppedRequests has more of a user's requests break off at once than there may be anonymous connections.
func (s siege) droppedRequests() {
	var conns []net.Conn
	for range 3 * maxAnonymous {
		conn := s.open(strings.Replace(slowPost("/api/chat/sessions", s.mallory.Token, 100), "Host:", "Expect: 100-continue\r\nHost:", 1))
		if _, err := conn.Read(make([]byte, 64)); err != nil { // the node asks for the body once it knows whose it is
			s.Fatal(err)
		}
		conns = append(conns, conn)
	}
	newcomer := s.open("")
	for _, conn := range conns {
		_ = conn.(*net.TCPConn).CloseWrite()
	}
	for _, conn := range conns {
		_, _ = io.Copy(io.Discard, conn)
	}
	_, _ = io.WriteString(newcomer, get("/healthz", ""))
	if _, err := newcomer.Read(make([]byte, 64)); err != nil {
		s.Errorf("a newcomer was pushed out: %v", err)
	}
}

const largeBody = 3 << 20

// wantNoRoom waits until mallory's share is taken.
func (s siege) wantNoRoom() {
	chattest.Eventually(s, "a large body is refused", func() bool {
		answer, err := s.mallory.Try("POST", "/api/chat/stream", strings.Repeat("x", largeBody))
		return err == nil && answer.Status == http.StatusTooManyRequests && answer.Header.Get("Retry-After") != ""
	})
	s.mallory.NewSession() // a small one is not
}

func (s siege) largeBodies() {
	unfinished := slowPost("/api/chat/stream", s.mallory.Token, 2*largeBody) + strings.Repeat(" ", largeBody)
	for range 128 {
		s.open(unfinished)
	}
	s.wantNoRoom()
}

func (s siege) largeFrames() {
	s.open(slowPost("/api/chat/stream", s.mallory.Token, 2*largeBody) + strings.Repeat(" ", largeBody))
	chattest.Eventually(s, "the node has read the body", func() bool { return s.metric("larkpal_body_bytes") >= largeBody })
	socket := s.mallory.Dial("")
	_ = socket.TrySend("", "", strings.Repeat(" ", largeBody)) // the node may hang up first
	s.wantDismissed(socket, websocket.StatusTryAgainLater)
}

func (s siege) wantDismissed(socket *chattest.Feed, want websocket.StatusCode) {
	if refusal := socket.Until("chat.error"); refusal.Data["code"] != 10006.0 {
		s.Errorf("got %v", refusal)
	}
	if err := socket.Drain(); websocket.CloseStatus(err) != want {
		s.Errorf("got %v, want the close code %d", err, want)
	}
}

func (s siege) unreadAnswers() {
	session := s.mallory.NewSession()
	s.mallory.Ask(session, "1 "+strings.Repeat("x", 1<<19)).Until("done")
	// The kernel takes the first answers, and the node is left with one.
	asks := strings.Repeat(get("/api/chat/history?session_id="+session, s.mallory.Token), 40)
	var conns []net.Conn
	for range 12 {
		conns = append(conns, s.open(asks))
	}
	chattest.Eventually(s, "the node hangs up on one", func() bool {
		return slices.ContainsFunc(conns, func(conn net.Conn) bool {
			_, err := io.WriteString(conn, "\r\n")
			return err != nil
		})
	})
}

func (s siege) frames() {
	socket := s.mallory.Dial("")
	for range 20_000 {
		if socket.TrySend("pong", "", nil) != nil {
			break
		}
	}
	s.wantDismissed(socket, websocket.StatusPolicyViolation)
}

func (s siege) hardJSON() {
	for body, want := range map[string]string{
		strings.Repeat(`{"a":`, 500_000):                                "nested",
		`{"attachments": [` + strings.Repeat(`{},`, 1_000_000) + `{}]}`: "values",
	} {
		for _, path := range []string{"/api/chat/stream", "/api/v1/agents/default/chat"} {
			if refusal := s.mallory.Do("POST", path, body).WantError(http.StatusBadRequest, 10000); !strings.Contains(refusal.Text("message"), want) {
				s.Errorf("%s: got %v, want it to say %q", path, refusal, want)
			}
		}
	}
}
