package run

import (
	"context"
	"errors"
	"time"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

// Limits that a Store enforces.
const (
	MaxQueued   = 32  // prompts waiting in one conversation
	MaxOpenRuns = 512 // runs of one user that have not ended
	MaxLapses   = 10  // nodes that may die with one execution, which may after all be what kills them
)

// PageBytes is about the most of a conversation's history that is read at a time.
const PageBytes = 4 << 20

// DeletionMemory is how long a node can be away and still learn which conversations were deleted.
const DeletionMemory = 30 * 24 * time.Hour

// ErrFenced says that a run is no longer the caller's: another node ended it,
// or its conversation was deleted.
var ErrFenced = errors.New("the run is no longer this node's")

// ErrStoreAway is in the chain of every error that is a failure of the database.
var ErrStoreAway = protocol.Errorf(protocol.CodeUnavailable, "the database is unavailable")

// Store keeps conversations and runs. Each method is atomic and durable when it
// returns, and is safe to call from many nodes at once. What belongs to another
// user is [protocol.CodeNotFound], as is what does not exist.
//
// Package storetest checks an implementation against this contract.
type Store interface {
	hub.Archive
	Conversations
	Queue
	Leases
	Handovers
	Approvals
	BlobStore
}

// Conversations is the part of a Store that users browse.
type Conversations interface {
	// CreateConversation makes an empty conversation. If the user has made one
	// with the same non-empty key, it returns that one instead.
	CreateConversation(ctx context.Context, user protocol.User, title, agent, key string) (c *protocol.Conversation, created bool, err error)

	Conversation(ctx context.Context, user protocol.User, id string) (*protocol.Conversation, error)

	// RenameConversation sets the title of a listed conversation.
	RenameConversation(ctx context.Context, user protocol.User, id, title string) (*protocol.Conversation, error)

	// Conversations returns one page, the last updated first, and the cursor of the next if there is one.
	Conversations(ctx context.Context, user protocol.User, cursor string, limit int) (page []*protocol.Conversation, next string, err error)

	// DeleteConversation removes a conversation with its runs, and returns those that were running.
	DeleteConversation(ctx context.Context, user protocol.User, id string) ([]Stopped, error)

	// Deleted returns the conversations that were deleted from one time up to, but
	// not at, another. It remembers them for [DeletionMemory].
	Deleted(ctx context.Context, from, to time.Time) ([]string, error)

	// Runs returns a conversation's runs before a turn, newest first. It stops
	// short of limit at the one that brings their stored size to [PageBytes].
	Runs(ctx context.Context, user protocol.User, conversation string, before int64, limit int) ([]*protocol.Run, error)
}

// Queue is the part of a Store that moves runs through their life.
type Queue interface {
	// Enqueue stores a prompt. If it is first in line and a claimant is given, it also claims it.
	Enqueue(ctx context.Context, s Submission, by *Claimant) (*Receipt, error)

	// RunWithKey returns the run of a user's submission with this key.
	RunWithKey(ctx context.Context, user protocol.User, key string) (*protocol.Run, error)

	// Claim starts a conversation's oldest queued run. It returns nil if there is
	// none, or if another is running. A run that was left to another node comes
	// with its steps, and with the next multiple of [protocol.SeqTerm] as its number.
	Claim(ctx context.Context, conversation string, by Claimant) (*Owned, error)

	// Unclaimed returns conversations in which Claim would find a run, those waiting longest first.
	Unclaimed(ctx context.Context, limit int) ([]string, error)

	// Cancel ends a queued run, or marks a running one for its owner. It returns
	// nil if the run has ended already.
	Cancel(ctx context.Context, c Cancellation) (*Stopped, error)

	// Checkpoint adds to the stored answers of those runs that the node owns. One
	// with the same first event as an earlier one replaces it, so a retry is safe.
	Checkpoint(ctx context.Context, node string, checkpoints []Checkpoint) error

	// Finish stores a run's end, as cancelled if it was marked for that, and returns
	// [ErrFenced] unless the run is running and the node owns it.
	Finish(ctx context.Context, node string, run *protocol.Run) (Finished, error)
}

// Leases is the part of a Store that notices dead nodes. It goes by the store's clock.
type Leases interface {
	// Renew extends the node's lease on all of its running runs, and returns them.
	Renew(ctx context.Context, node string, lease time.Duration) ([]Held, error)

	// Disown takes a running run out of the node's lease.
	Disown(ctx context.Context, node, run string) error

	// Expire ends with the given outcome, and returns, some of the runs that started
	// more than a lease ago and that no lease covers. They keep their checkpoints' text.
	// One that was marked for cancelling ends as cancelled. Any other execution of
	// a workflow is left to another node instead, up to [MaxLapses] times.
	Expire(ctx context.Context, lease time.Duration, outcome protocol.Outcome) ([]Expired, error)
}

// Handovers is the part of a Store that lets a run with a [Journal] outlive its node.
// Both methods return [ErrFenced] unless the node owns the run.
type Handovers interface {
	// CommitStep stores a step. Repeating it is safe.
	CommitStep(ctx context.Context, node string, step Step) error

	// Suspend leaves a running run for any node to claim. If it was marked for
	// cancelling, Suspend ends and returns it instead.
	Suspend(ctx context.Context, node string, run *protocol.Run) (cancelled *protocol.Run, err error)
}

// Step is events that are stored before they are published.
type Step struct {
	Run    string
	Number uint64 // above that of the run's earlier steps
	Events []*protocol.Event
}

// Approvals is the part of a Store that decides whose answer came first.
type Approvals interface {
	// AddApproval opens an approval of a run that has not ended.
	AddApproval(ctx context.Context, run, id string) error

	// Decide stores the decision and returns the node that waits for it, if one does. It returns
	// [protocol.CodeConflict] if there is a decision already, or the run has ended.
	Decide(ctx context.Context, user protocol.User, id string, d protocol.Decision) (node string, err error)

	// Decision returns what Decide stored, or nil.
	Decision(ctx context.Context, id string) (*protocol.Decision, error)
}

// BlobStore is the part of a Store behind [Blobs]. Its callers have checked whose the conversation is.
type BlobStore interface {
	BlobSize(ctx context.Context, conversation, name string) (int64, error)
	ReadBlob(ctx context.Context, conversation, name string) ([]byte, error)
	// WriteBlob returns [ErrFenced] unless the run is running, and refuses an
	// offset that is neither 0 nor the blob's size.
	WriteBlob(ctx context.Context, run *protocol.Run, name string, offset int64, data []byte) error
}

// OnBusy says what a prompt does when its conversation has runs that have not ended.
type OnBusy string

// The empty OnBusy is BusyQueue.
const (
	BusyQueue     OnBusy = "queue"
	BusyReject    OnBusy = "reject"
	BusyInterrupt OnBusy = "interrupt"
)

// Submission is a prompt on its way in.
type Submission struct {
	User         protocol.User
	Conversation string // empty starts a new one
	Prompt       protocol.Prompt
	// Files are the attachments. Submit describes them in the prompt, and the store keeps each as its [AttachmentBlob].
	Files  []File
	OnBusy OnBusy
	// Key makes the submission safe to repeat: for one user, one key is one run.
	Key string
	// Title is given to the conversation if it has none. Submit makes it from the prompt.
	Title string
	// Admin says that the sender may use what is not yet published.
	Admin bool
	// Unlisted is for a conversation that only carries the hub's own runs. No list
	// has it, nobody is told when it changes, and it takes only unlisted prompts.
	Unlisted bool
	// Toll, if set, is paid once the prompt has been found good and its agent is known.
	Toll Toll
}

// Toll charges for a prompt, or refuses it. refund is called if no run comes of the prompt.
type Toll func(ctx context.Context, options protocol.Options) (refund func(), err error)

// Receipt is a prompt that has been stored.
type Receipt struct {
	Run *protocol.Run
	// Repeated says that the key was known. Run is then the first run, and nothing has changed.
	Repeated     bool
	Conversation *protocol.Conversation
	Created      bool // the conversation is new
	Interrupted  []Stopped
}

// Claimant is a node that is ready to run something.
type Claimant struct {
	Node  string
	Model string
}

// Owned is a run and its user.
type Owned struct {
	User protocol.User
	Run  *protocol.Run
}

// Expired is a run that Expire has ended, and the node that had it.
type Expired struct {
	Owned
	Node string
}

// Cancellation asks for a run to be stopped.
type Cancellation struct {
	User         protocol.User
	Conversation string
	Run          string // empty means the oldest that has not ended
	// Key makes the request safe to repeat: it names the same run each time.
	Key string
}

// Stopped is a run that was told to stop. Either Node is set, and has yet to end
// it, or it was queued and Ended is how it now stands.
type Stopped struct {
	Run   string
	Node  string
	Ended *protocol.Run
}

// Finished is a run as Finish stored it.
type Finished struct {
	Run    *protocol.Run
	Queued bool // others wait behind it
}

// Checkpoint is the events of a run since its last checkpoint.
type Checkpoint struct {
	Run    string
	Events []*protocol.Event
}

// Held is a run under a node's lease.
type Held struct {
	Run       string
	Cancelled bool
}
