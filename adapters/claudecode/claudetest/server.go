package claudetest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Key is the only key that a Server takes.
const Key = "sk-ant-a-key-for-tests-only"

// Server is a Messages API that gives the replies it is told to, in order, and then "ok".
type Server struct {
	URL string

	mu       sync.Mutex
	replies  []Reply
	requests []Request
}

// Request is a call that a Server has had.
type Request struct {
	Body   string `json:"-"`
	Model  string
	Stream bool
	Tools  []struct{ Name string }
}

// ToolNames returns the tools that were offered, sorted.
func (r Request) ToolNames() (names []string) {
	for _, tool := range r.Tools {
		names = append(names, tool.Name)
	}
	slices.Sort(names)
	return names
}

// NewServer starts a Server that lasts for a test.
func NewServer(t testing.TB) *Server {
	s, routes := new(Server), http.NewServeMux()
	routes.HandleFunc("POST /v1/messages", s.answer)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Will replaces the replies that are still to come.
func (s *Server) Will(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies = replies
}

// Requests returns the calls so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Last returns the latest call.
func (s *Server) Last() Request {
	requests := s.Requests()
	return requests[len(requests)-1]
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // what is cut short is not JSON
	request := Request{Body: string(body)}
	switch {
	case r.Header.Get("X-Api-Key") != Key:
		Fail(http.StatusUnauthorized, "invalid x-api-key").write(w, r, request)
	case json.Unmarshal(body, &request) != nil:
		Fail(http.StatusBadRequest, "invalid JSON").write(w, r, request)
	default:
		s.next(request).write(w, r, request)
	}
}

func (s *Server) next(request Request) Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	if len(s.replies) == 0 {
		return Say("ok")
	}
	reply := s.replies[0]
	s.replies = s.replies[1:]
	return reply
}
