package live

import (
	"sync"
	"time"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// minWindow is the shortest time over which rates are taken. Those who ask sooner get the last ones again.
	minWindow = interval * 9 / 10
	// maxWindow is the longest. After that, rates start anew from each run's beginning.
	maxWindow = 3 * interval
)

// reading is what one node knows of one scope.
type reading struct {
	Connections int `json:"connections,omitempty"`
	flow
	Runs map[string]detail `json:"runs,omitempty"`
}

// flow is what happened in the last window.
type flow struct {
	Rate        float64       `json:"rate,omitempty"`
	FirstTokens int           `json:"first_tokens,omitempty"`
	Waited      time.Duration `json:"waited,omitempty"` // for those, in all
}

func (f *flow) add(more flow) {
	f.Rate, f.FirstTokens, f.Waited = f.Rate+more.Rate, f.FirstTokens+more.FirstTokens, f.Waited+more.Waited
}

// detail is what only a run's node knows of it.
type detail struct {
	Tokens    int                   `json:"tokens,omitempty"`
	Tool      string                `json:"tool,omitempty"`
	ToolBegan time.Time             `json:"tool_began,omitzero"`
	Approvals []run.PendingApproval `json:"approvals,omitempty"`
}

// meter measures this node when it is asked to.
type meter struct {
	hub  *hub.Hub
	runs *run.Manager

	mu      sync.Mutex
	began   time.Time               // of the open window
	counted map[string]int          // each run's tokens at that time
	seen    map[string]run.Activity // the latest of each run since then
	flows   map[protocol.User]flow  // in the window before
}

// read returns a reading of each scope.
func (m *meter) read(scopes []Scope) []reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	activity := m.runs.Activity()
	m.advanceLocked(activity)

	readings, asked := make([]reading, len(scopes)), map[Scope]*reading{}
	for i, scope := range scopes {
		readings[i].Runs, asked[scope] = map[string]detail{}, &readings[i]
	}
	each := func(user protocol.User, add func(*reading)) {
		for _, scope := range []Scope{Scope(user), {Tenant: user.Tenant}} {
			if r := asked[scope]; r != nil {
				add(r)
			}
		}
	}
	for user, n := range m.hub.Connections() {
		each(user, func(r *reading) { r.Connections += n })
	}
	for user, f := range m.flows {
		each(user, func(r *reading) { r.add(f) })
	}
	for _, a := range activity {
		each(a.User, func(r *reading) { r.Runs[a.Run] = detail{a.Tokens, a.Tool, a.ToolBegan, a.Approvals} })
	}
	return readings
}

// advanceLocked closes the open window if it is long enough.
func (m *meter) advanceLocked(activity []run.Activity) {
	now := time.Now()
	window := now.Sub(m.began)
	if window > maxWindow {
		m.counted, m.seen = nil, map[string]run.Activity{}
	}
	for _, a := range activity {
		m.seen[a.Run] = a
	}
	if window < minWindow {
		return
	}
	counted := map[string]int{}
	m.flows = map[protocol.User]flow{}
	for id, a := range m.seen {
		if counted[id] = a.Tokens; a.Tokens == m.counted[id] {
			continue
		}
		over := window
		if window > maxWindow {
			over = max(now.Sub(a.FirstToken), interval)
		}
		f := m.flows[a.User]
		if f.Rate += float64(a.Tokens-m.counted[id]) / over.Seconds(); m.counted[id] == 0 {
			f.add(flow{FirstTokens: 1, Waited: a.FirstToken.Sub(a.Began)})
		}
		m.flows[a.User] = f
	}
	m.began, m.counted, m.seen = now, counted, map[string]run.Activity{}
}
