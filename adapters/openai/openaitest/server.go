// Package openaitest is an OpenAI-compatible server on loopback whose model
// follows a script. Like a real provider, it refuses a malformed conversation.
//
//	server := openaitest.NewServer(
//		openaitest.Reply{openaitest.Thinking("Look it up."), openaitest.ToolCall("call_1", "price", `{"item":`, `"tea"}`)},
//		openaitest.Reply{openaitest.Pace(10 * time.Millisecond), openaitest.Text("It costs ", "3."), openaitest.Usage(20, 4)},
//	)
//	defer server.Close()
package openaitest

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Server serves POST …/chat/completions from its script, and …/embeddings and …/rerank from [Vector].
type Server struct {
	// URL is a base URL for a client. Any other path on the same host works too.
	URL string

	http        *httptest.Server
	stop        context.CancelFunc
	respond     func(Request) Reply
	connections atomic.Int64

	mu       sync.Mutex
	requests []Request
	lookups  []Lookup
	fault    func(Lookup) Reply
}

// NewServer starts a server that gives the replies in order, and then repeats the last.
func NewServer(first Reply, rest ...Reply) *Server {
	replies := append([]Reply{first}, rest...)
	var served atomic.Int64
	return NewServerFunc(func(Request) Reply {
		return replies[min(int(served.Add(1)), len(replies))-1]
	})
}

// NewServerFunc starts a server that asks respond, perhaps concurrently, for each reply.
func NewServerFunc(respond func(Request) Reply) *Server {
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{respond: respond, stop: stop}
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.http.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	s.http.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	s.http.Start()
	s.URL = s.http.URL + "/v1"
	return s
}

// Close cuts the replies in progress and waits for them.
func (s *Server) Close() {
	s.stop()
	s.http.Close()
}

// Requests returns the requests so far, oldest first, the refused ones included.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Connections returns how many connections the server has accepted.
func (s *Server) Connections() int { return int(s.connections.Load()) }

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost && (strings.HasSuffix(r.URL.Path, "/embeddings") || strings.HasSuffix(r.URL.Path, "/rerank")) {
		s.serveLookup(w, r)
		return
	}
	if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/chat/completions") {
		http.NotFound(w, r)
		return
	}
	req, err := readRequest(r)
	s.mu.Lock()
	s.requests = append(s.requests, req)
	s.mu.Unlock()

	var reply Reply
	if err != nil {
		reply = Reply{Fail(http.StatusBadRequest, err.Error())}
	} else {
		reply = s.respond(req)
	}
	reply.play(&stream{ctx: r.Context(), w: w, request: req})
}
