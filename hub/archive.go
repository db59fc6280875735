package hub

import (
	"context"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// Archive is the stored truth about runs. A run's prompt, start and end are in
// it before they are published, and a running answer is there as of its last
// checkpoint. All of its times come from one clock, which all nodes share.
type Archive interface {
	// Now reads the archive's clock.
	Now(ctx context.Context) (time.Time, error)

	// Run returns one of the user's runs, or [protocol.CodeNotFound].
	Run(ctx context.Context, user protocol.User, id string) (*protocol.Run, error)

	// OpenRuns returns the user's queued and running runs, oldest first.
	OpenRuns(ctx context.Context, user protocol.User) ([]*protocol.Run, error)

	// EndedRuns returns, oldest first, the last limit of the user's runs to end,
	// as far back as since. A conversation narrows them unless it is empty.
	EndedRuns(ctx context.Context, user protocol.User, conversation string, since time.Time, limit int) ([]Change, error)

	// Changes returns, oldest first, the runs of all users whose status was set
	// at since or later.
	Changes(ctx context.Context, since time.Time) ([]Change, error)
}

// Change is the moment when a run got its present status.
type Change struct {
	User         protocol.User
	Conversation string
	Run          string
	Turn         int64
	Status       protocol.Status
	At           time.Time
}
