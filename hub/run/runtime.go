package run

import (
	"context"
	"iter"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// Runtime is an engine that answers prompts. Its methods are called
// concurrently, but Execute for at most one run of a conversation at a time.
type Runtime interface {
	// Name identifies the runtime in logs, and stands for the model in answers
	// unless the runtime also has a method Model() string.
	Name() string

	// Execute answers one prompt, writing to out as it goes. It must return soon
	// after ctx ends: two seconds later the run ends without it. What was written
	// is kept whatever it returns, and so is Result.Usage. The user sees the
	// message of a [*protocol.Error]; any other error goes only to the log.
	Execute(ctx context.Context, req Request, out Output) (Result, error)

	// Stop releases what the runtime keeps for a conversation between runs.
	// It is called on every node when the conversation is deleted, and after a
	// scratch run. There may be nothing to release.
	Stop(ctx context.Context, conversation string) error

	// StopAll releases everything. It is called once, at shutdown.
	StopAll(ctx context.Context) error

	// Process describes the process that serves a conversation, if there is one.
	Process(conversation string) (ProcessInfo, bool)

	// Processes describes all of the runtime's processes.
	Processes() []ProcessInfo
}

// OptionChecker is a Runtime that cannot honour all options. What it refuses is never stored.
type OptionChecker interface {
	Check(protocol.Options) error
}

// Request is one prompt to answer.
type Request struct {
	User         protocol.User
	Conversation string
	Run          string
	Prompt       protocol.Prompt

	// Dir returns the absolute path of the run's working directory, which it makes
	// the first time. Runs of one conversation on one node share it. It holds the
	// prompt's attachments under their names, and whatever earlier runs put there,
	// so trust nothing in it, and follow no link out of it.
	Dir func() (string, error)
	// Kit is what the operator and the user have added to the runtime.
	Kit Kit
	// Blobs is for what must follow the conversation to other nodes.
	Blobs Blobs

	// History yields the conversation's earlier runs, newest first, however they
	// ended. They are read from the store as the loop advances, so stop when you
	// have enough. An error is the last thing yielded.
	History iter.Seq2[*protocol.Run, error]

	// Ask shows a request on all of the user's devices and waits for the first
	// answer. If none comes by its ExpiresAt, ten minutes from now by default, the
	// decision is [protocol.ApprovalExpired]. An error is a denial too. The hub
	// sets the ID and the Decision. Several requests may wait at once. For an
	// unattended prompt it returns a denial at once.
	Ask func(context.Context, protocol.Approval) (protocol.Decision, error)

	// Journal is nil unless the run executes a workflow.
	Journal *Journal
}

// Result is how an answer ended.
type Result struct {
	Reason protocol.FinishReason // empty means [protocol.FinishStop]
	Usage  protocol.Usage
	// Outputs and FailedNode are an execution's, as in [protocol.Outcome].
	Outputs, FailedNode string
}

// Output takes an answer as it is produced. It is safe for concurrent use, never
// waits for a reader, and ignores what is written after the run has ended.
//
// A delta may end in the middle of a character. Bytes that are not UTF-8 become U+FFFD.
type Output interface {
	// Text adds to the answer.
	Text(delta string)
	// Thinking adds to the reasoning shown beside the answer.
	Thinking(delta string)

	// ToolStart announces a tool call. Its id must be new to this run.
	ToolStart(id, name string)
	// ToolArguments adds to the JSON arguments of a call that is not yet running.
	ToolArguments(id, delta string)
	// ToolRun says that the arguments are complete and the tool is at work.
	// Clients get its progress each second from here on.
	ToolRun(id string)
	// ToolProgress says how far a running call has got. Of a quick series, clients get the latest.
	ToolProgress(id string, progress protocol.Progress)
	// ToolEnd gives a call's result. A call without one fails when the run ends.
	ToolEnd(id, output string, failed bool)

	// TurnEnd marks the end of one model turn, with a reason such as "end_turn",
	// "tool_use" or "max_tokens".
	TurnEnd(stopReason string)

	// Mark returns the present end of the answer.
	Mark() Mark
	// Withdraw takes back the text, thinking and tool calls begun since a mark.
	// Clients get a snapshot. Later marks are void.
	Withdraw(to Mark)
}

// Mark is a place in an answer.
type Mark struct{ Content, Thinking, ToolCalls int }

// Blobs are a conversation's named byte strings in the store. They are deleted
// with it. Names that begin with "hub/" are the hub's own.
type Blobs interface {
	// Size returns a blob's length, which is 0 if there is none.
	Size(ctx context.Context, name string) (int64, error)
	// Read returns a blob, which is empty if there is none.
	Read(ctx context.Context, name string) ([]byte, error)
	// Write replaces a blob if offset is 0, and adds to it if offset is its size.
	// It returns [ErrFenced] once the run has ended.
	Write(ctx context.Context, name string, offset int64, data []byte) error
}

// ProcessInfo describes a process that a runtime keeps for a conversation.
type ProcessInfo struct {
	Conversation string
	PID          int
	Busy         bool
	StartedAt    time.Time
	LastActiveAt time.Time
}

// Stateless is embedded by a Runtime that keeps nothing between runs.
// It leaves Name and Execute to be written.
type Stateless struct{}

// Stop does nothing.
func (Stateless) Stop(context.Context, string) error { return nil }

// StopAll does nothing.
func (Stateless) StopAll(context.Context) error { return nil }

// Process reports that there is none.
func (Stateless) Process(string) (ProcessInfo, bool) { return ProcessInfo{}, false }

// Processes reports that there are none.
func (Stateless) Processes() []ProcessInfo { return nil }
