package task

import (
	"context"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// MaxListedResult bounds the bytes of each result in a list of tasks.
const MaxListedResult = 256 << 10

// Store keeps tasks and schedules beside the runs. Each method is atomic and
// durable when it returns, and is safe to call from many nodes at once. What
// does not exist, or is another user's, is [protocol.CodeNotFound].
type Store interface {
	Tasks
	Outbox
	Schedules

	Conversation(ctx context.Context, user protocol.User, id string) (*protocol.Conversation, error)
	Run(ctx context.Context, user protocol.User, id string) (*protocol.Run, error)
	ReadBlob(ctx context.Context, conversation, name string) ([]byte, error)
}

// Tasks is the part of a Store that moves tasks through their life.
type Tasks interface {
	// AddTasks stores one task, or all of one batch, unless that would leave more
	// than maxOpen requested tasks open. If that task or batch is there already it
	// stores nothing. Either way it returns what is there.
	AddTasks(ctx context.Context, drafts []Draft, maxOpen int) ([]*Task, error)

	Task(ctx context.Context, id string) (*Task, error)

	// Batch returns a batch's tasks in the order in which they were given.
	Batch(ctx context.Context, id string) ([]*Task, error)

	// StartTasks marks as running, and returns, the oldest queued tasks for which
	// both their group and their lane, of perLane places, have room.
	StartTasks(ctx context.Context, perLane int) ([]*Task, error)

	// TaskInput returns nil once the task has a run or has ended.
	TaskInput(ctx context.Context, key string) (*Input, error)

	// AttachRun records a task's run and returns the task as it then is. The task's
	// schedule, if it has no conversation, gets the run's.
	AttachRun(ctx context.Context, key string, run *protocol.Run) (*Task, error)

	// CancelTasks ends those of the tasks that are queued, and marks those that are running.
	CancelTasks(ctx context.Context, keys []string) error

	// NeglectedTasks marks the running tasks that are past their timeout. It returns
	// those that are marked, whose run has ended, or that have had none for a while.
	NeglectedTasks(ctx context.Context, while time.Duration) ([]*Task, error)

	// EndTask stores an outcome and makes the callback due. It does nothing, and
	// reports false, if the task has ended or has got a run since it was read.
	EndTask(ctx context.Context, t *Task, outcome Outcome) (bool, error)

	// ExpiredTasks returns tasks that ended more than a retention ago, as did the
	// rest of their batch, and that have no callback pending.
	ExpiredTasks(ctx context.Context, retention time.Duration, limit int) ([]*Task, error)

	DeleteTask(ctx context.Context, key string) error
}

// Outbox is the part of a Store that holds callbacks until they are delivered.
type Outbox interface {
	// ClaimCallback returns a task whose callback is due, or nil. It counts an
	// attempt, and puts off the next for as long as the lease.
	ClaimCallback(ctx context.Context, lease time.Duration) (*Task, error)

	// RecordCallback stores the Status and Error of an attempt, unless a later one
	// has begun. A callback that is still pending is due again after retryIn.
	RecordCallback(ctx context.Context, key string, c Callback, retryIn time.Duration) error
}

// Schedules is the part of a Store that keeps schedules.
type Schedules interface {
	Now(ctx context.Context) (time.Time, error)

	// AddSchedule stores a schedule, unless its user has limit of them.
	AddSchedule(ctx context.Context, s *Schedule, limit int) error

	Schedule(ctx context.Context, user protocol.User, id string) (*Schedule, error)

	// Schedules returns all of a user's, oldest first.
	Schedules(ctx context.Context, user protocol.User) ([]*Schedule, error)

	// DueSchedules returns schedules whose NextAt has come, those waiting longest first.
	DueSchedules(ctx context.Context, limit int) ([]*Schedule, error)

	// ChangeSchedule stores, together, what change does to a schedule and the task
	// that it returns, if any. Changes of one schedule take turns.
	ChangeSchedule(ctx context.Context, user protocol.User, id string, change Change) (*Schedule, error)

	// DeleteSchedule also does what CancelTasks does to the schedule's tasks.
	DeleteSchedule(ctx context.Context, user protocol.User, id string) error

	// Firings returns a schedule's newest tasks, newest first. before is empty, or
	// the id of one of them, which they then precede.
	Firings(ctx context.Context, schedule, before string, limit int) ([]*Task, error)
}

// Change edits a schedule and may fire it. busy says that one of its tasks is
// open. It runs inside a transaction, perhaps more than once, and must not wait for anything.
type Change func(s *Schedule, now time.Time, busy bool) (*Draft, error)
