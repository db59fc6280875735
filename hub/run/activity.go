package run

import (
	"maps"
	"slices"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// activityMemory is how long after a call of Activity the runs that end are kept for the next.
const activityMemory = 3 * time.Second

// Activity is what a run on this node is doing. It has none of the run's text.
type Activity struct {
	User  protocol.User
	Run   string
	Began time.Time
	// Tokens counts the runtime's deltas, and FirstToken is when the first came.
	Tokens     int
	FirstToken time.Time
	// Tool is the latest call that has not ended, if there is one.
	Tool      string
	ToolBegan time.Time
	Approvals []PendingApproval
}

// PendingApproval is an approval that waits for its answer.
type PendingApproval struct {
	ID, Tool  string
	ExpiresAt time.Time
}

// Activity describes the runs that this node is executing, and those that have ended since a recent last call.
func (m *Manager) Activity() []Activity {
	m.mu.Lock()
	jobs, activity := slices.Collect(maps.Values(m.jobs)), m.justEnded
	if time.Since(m.activityAt) > activityMemory {
		activity = nil
	}
	m.justEnded, m.activityAt = nil, time.Now()
	m.mu.Unlock()
	for _, j := range jobs {
		activity = append(activity, j.activity())
	}
	return activity
}

// retire removes a job that has ended.
func (m *Manager) retire(j *job) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.jobs, j.Run.ID)
	if time.Since(m.activityAt) < activityMemory {
		m.justEnded = append(m.justEnded, j.activity())
	}
}

func (j *job) activity() Activity {
	a := Activity{User: j.User, Run: j.Run.ID}
	o := j.output.Load()
	if o == nil {
		return a
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	a.Began, a.Tokens, a.FirstToken, a.Approvals = o.began, o.tokens, o.firstToken, slices.Clone(o.pending)
	for _, c := range slices.Backward(o.order) {
		if c.status != protocol.ToolEnded {
			a.Tool, a.ToolBegan = c.identity.Name, c.began
			break
		}
	}
	return a
}

// noteApprovalLocked keeps the list of pending approvals.
func (o *output) noteApprovalLocked(a protocol.Approval) {
	if a.Decision.Status == protocol.ApprovalPending {
		o.pending = append(o.pending, PendingApproval{a.ID, a.ToolName, a.ExpiresAt})
	} else {
		o.pending = slices.DeleteFunc(o.pending, func(p PendingApproval) bool { return p.ID == a.ID })
	}
}
