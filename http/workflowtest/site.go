package workflowtest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// Site is what an HTTP tool calls. A call has a name, and answers {"name": …, "call": how many have had that name}.
// One whose name begins with "held" waits for Release, and one with "flaky" fails the first two times.
type Site struct {
	url      string
	released chan struct{}
	// Release lets the held calls, and all later ones, answer.
	Release func()

	mu           sync.Mutex
	calls        map[string]int
	active, most int
}

// NewSite starts a site for the length of a test.
func NewSite(t testing.TB) *Site {
	s := &Site{calls: map[string]int{}, released: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	s.url, s.Release = server.URL, sync.OnceFunc(func() { close(s.released) })
	t.Cleanup(server.Close)
	t.Cleanup(s.Release)
	return s
}

func (s *Site) serve(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Query().Get("name")
	s.mu.Lock()
	s.calls[name]++
	s.active++
	call := s.calls[name]
	s.most = max(s.most, s.active)
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.active--
	}()
	if strings.HasPrefix(name, "held") {
		select {
		case <-s.released:
		case <-r.Context().Done():
		}
	}
	if strings.HasPrefix(name, "flaky") && call < 3 {
		w.WriteHeader(http.StatusBadGateway)
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"name": %q, "call": %d}`, name, call)
}

// Tool returns the body that creates a tool for the site.
func (s *Site) Tool(name string, needsApproval bool) string {
	return fmt.Sprintf(`{"name": %q, "type": "http", "parameters": {"properties": {"name": {"type": "string"}}, "required": ["name"]},
		"config": {"url": "%s/?name={{name}}", "requires_approval": %t}}`, name, s.url, needsApproval)
}

// Call returns a node that calls such a tool with its own id as the name. more is further fields of its config.
func Call(id, tool string, more ...string) Node {
	return N(id, "tool", strings.Join(append(more, fmt.Sprintf(`"tool_id": %q, "inputs": {"name": %q}`, tool, id)), ","))
}

// Calls returns how many calls have had a name.
func (s *Site) Calls(name string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[name]
}

// Active returns how many calls are in progress, and the most that ever were.
func (s *Site) Active() (now, most int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.active, s.most
}
