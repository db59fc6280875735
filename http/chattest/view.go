package chattest

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
)

// View is what a client that follows docs/protocol.md shows. It also notes
// whatever breaks that protocol. It is safe for concurrent use.
type View struct {
	mu     sync.Mutex
	cursor string
	runs   map[string]*shown
	ends   map[string]string // how each run first ended; a snapshot does not clear this
	faults []string
	counts map[string]int
}

type shown struct {
	content, thinking strings.Builder
	results           int // tool calls that have ended
	started, ended    bool
	status            string
}

// Apply takes the next event.
func (v *View) Apply(e Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.runs == nil {
		v.runs, v.ends, v.counts = map[string]*shown{}, map[string]string{}, map[string]int{}
	}
	v.counts[e.Type]++
	if e.Cursor != "" {
		v.cursor = e.Cursor
	}
	if e.Run == "" || e.Type == "chat.message" || e.Type == "prompt" {
		return
	}
	r := v.runs[e.Run]
	if r == nil || e.Type == "chat.snapshot" || e.Type == "snapshot" {
		r = new(shown)
		v.runs[e.Run] = r
	}
	starts := e.Type == "chat.start" || e.Type == "start"
	if r.ended || starts && r.started || e.Cursor == "" {
		v.faults = append(v.faults, fmt.Sprintf("%s of %s (cursor %q) came out of turn", e.Type, e.Run, e.Cursor))
	}
	r.started = r.started || starts
	if r.apply(e); r.ended {
		end := fmt.Sprintf("%s with %d bytes", r.status, r.content.Len())
		if first := cmp.Or(v.ends[e.Run], end); first != end {
			v.faults = append(v.faults, fmt.Sprintf("%s ended as %s, and again as %s", e.Run, first, end))
		}
		v.ends[e.Run] = end
	}
}

func (r *shown) apply(e Event) {
	switch e.Type {
	case "chat.snapshot", "snapshot":
		r.content.WriteString(e.Text("content"))
		r.thinking.WriteString(e.Text("thinking"))
		r.started = e.Text("status") != "queued"
		for _, field := range []string{"tool_calls", "toolCalls"} {
			calls, _ := e.Data[field].([]any)
			for _, call := range calls {
				if call.(Object)["status"] == "end" {
					r.results++
				}
			}
		}
	case "chat.delta", "text-delta":
		r.content.WriteString(e.Text("delta") + e.Text("text"))
	case "chat.thinking", "thinking-delta":
		r.thinking.WriteString(e.Text("delta") + e.Text("text"))
	case "chat.tool_call", "tool-result":
		if e.Type == "tool-result" || e.Text("status") == "end" {
			r.results++
		}
	case "chat.end", "done":
		r.ended, r.status = true, e.Text("status")
	}
}

// Cursor returns the cursor to resume from.
func (v *View) Cursor() string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.cursor
}

// Count returns how many events of the types it has seen.
func (v *View) Count(types ...string) (n int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, kind := range types {
		n += v.counts[kind]
	}
	return n
}

// Content returns the text that it shows for a run.
func (v *View) Content(run string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	if r := v.runs[run]; r != nil {
		return r.content.String()
	}
	return ""
}

// Differs says how the view differs from the stored answers, or returns nil.
func (v *View) Differs(answers ...Message) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.faults) > 0 {
		return fmt.Errorf("%d protocol faults; the first: %s", len(v.faults), v.faults[0])
	}
	for _, a := range answers {
		switch r := v.runs[a.RunID]; {
		case r == nil || !r.ended:
			return fmt.Errorf("the end of %s (%s) has not come", a.RunID, a.Status)
		case r.content.String() != a.Content || r.thinking.String() != a.Thinking:
			return fmt.Errorf("%s shows %d+%d bytes, %.200q, but %d+%d are stored, %.200q",
				a.RunID, r.content.Len(), r.thinking.Len(), r.content.String(), len(a.Content), len(a.Thinking), a.Content)
		case r.status != a.Status || r.results != len(a.ToolCalls):
			return fmt.Errorf("%s shows %s with %d tool results, but is stored as %s with %d", a.RunID, r.status, r.results, a.Status, len(a.ToolCalls))
		}
	}
	return nil
}
