// Package task runs prompts that nobody watches: completions, executions and
// the firings of schedules.
//
// A task is a stored row that becomes an ordinary run when there is room for it.
// Each step of its life may be repeated, by any node, with the same outcome, so
// no node owns a task. The node that starts one follows its run, and every node
// sweeps up after those that could not.
package task

import (
	"slices"
	"strings"
	"time"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const (
	taskPrefix     = "task_"
	batchPrefix    = "batch_"
	schedulePrefix = "sched_"
)

// Status is the stage of a task's life. The values are stored.
type Status string

// A task moves from queued to running to one of the others, and may skip running.
const (
	Queued    Status = "queued"
	Running   Status = "running"
	Success   Status = "success"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
	// Skipped is a firing that came while the one before it was still open.
	Skipped Status = "skipped"
)

// Ended reports whether the status is final.
func (s Status) Ended() bool { return s != Queued && s != Running }

// Stop is why a running task has been told to end. The values are stored.
type Stop string

// The reasons, which are also the task's error.
const (
	StopCancelled Stop = "cancelled"
	StopTimeout   Stop = "timeout"
)

// Outcome is that of a task which was stopped for this reason.
func (s Stop) Outcome() Outcome {
	if s == StopTimeout {
		return Outcome{Status: Failed, Error: protocol.Errorf(protocol.CodeInternal, "%s", s)}
	}
	return Outcome{Status: Cancelled, Error: protocol.Errorf(protocol.CodeConflict, "%s", StopCancelled)}
}

// Lane is a class of tasks with a limit of its own on how many run at once, so
// that users' schedules and a backend's requests do not hold each other up.
type Lane string

// The lanes. The values are stored.
const (
	Requested Lane = "requested"
	Scheduled Lane = "scheduled"
)

// Group is tasks of which at most Limit run at once. The zero Group has no limit.
type Group struct {
	Name  string
	Limit int
}

// Task is one prompt's way from a request to a result.
type Task struct {
	// ID is the caller's name for the task, which is free again after its retention.
	ID string
	// Key is never reused, and is not shown. It is the idempotency key of the run.
	Key string
	// Digest tells a repeated request from another one with the same ID.
	Digest string

	User         protocol.User
	Conversation string // empty until the run has made one, unless the task is bound to one
	Run          string // empty until it has been submitted

	Lane     Lane
	Group    Group
	Batch    string
	Schedule string
	Timeout  time.Duration // from its start
	Stop     Stop
	Outcome
	Callback Callback

	// Times are the store's. DueAt is zero unless a schedule's clock made the task.
	DueAt, CreatedAt, StartedAt, EndedAt time.Time
}

// Ownerless reports whether the task runs as a user of its own, whom no token can name.
func (t *Task) Ownerless() bool { return t.User.Tenant == "" }

// Outcome is how a task stands.
type Outcome struct {
	Status Status
	Result string
	// ResultOmitted says that a list left out a result of over [MaxListedResult] bytes.
	ResultOmitted bool
	Error         *protocol.Error
}

// Input is what a task submits. It is stored until the run has it.
type Input struct {
	Prompt protocol.Prompt `json:"prompt"`
	Files  []run.File      `json:"files,omitempty"`
}

// Draft is a task that is yet to be stored.
type Draft struct {
	Task
	Input Input
}

func failure(err error) Outcome { return Outcome{Status: Failed, Error: protocol.Public(err)} }

// lastWords returns the text of the last model turn that had any, without what
// the model said on its way from tool to tool.
func lastWords(answer protocol.Answer) string {
	text := answer.Content
	for _, call := range slices.Backward(answer.ToolCalls) {
		at := min(call.ContentAt, len(text))
		if strings.TrimSpace(text[at:]) != "" {
			return strings.TrimLeft(text[at:], "\n")
		}
		text = text[:at]
	}
	return text
}
