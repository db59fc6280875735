package hub

import (
	"slices"

	"github.com/larkpal/larkpal/protocol"
)

// maxListed bounds the conversations that one subscription follows or ignores by name.
const maxListed = 1024

// Scope selects some of a user's events. The zero Scope is all of them.
type Scope struct {
	Conversation string
	// Run narrows a Conversation to one of its runs. A subscription that follows
	// a run follows nothing else.
	Run string
}

// filter is the sum of the scopes that a subscription follows. Its list is
// replaced, never modified, so a copy stays as it was.
type filter struct {
	all      bool
	listed   []string // conversations: the exceptions if all is set, otherwise the only ones
	run      string
	presence bool
}

func (s Scope) filter() filter {
	if s.Conversation == "" {
		return filter{all: true}
	}
	return filter{listed: []string{s.Conversation}, run: s.Run}
}

func (f *filter) covers(e *protocol.Event) bool {
	if e.Conversation == "" {
		return f.presence
	}
	return f.coversRun(e.Conversation, e.Run)
}

func (f *filter) coversRun(conversation, run string) bool {
	return (f.run == "" || f.run == run) && f.includes(conversation)
}

func (f *filter) includes(conversation string) bool {
	return f.all != slices.Contains(f.listed, conversation)
}

// only returns the one conversation that the filter includes, or "" if it is wider.
func (f *filter) only() string {
	if f.all || len(f.listed) != 1 {
		return ""
	}
	return f.listed[0]
}

func (f *filter) add(s Scope) error {
	if s.Conversation == "" {
		f.all, f.listed = true, nil
		return nil
	}
	f.run = s.Run
	return f.set(s.Conversation, true)
}

func (f *filter) set(conversation string, included bool) error {
	switch at := slices.Index(f.listed, conversation); {
	case f.includes(conversation) == included:
	case at >= 0:
		f.listed = slices.Concat(f.listed[:at], f.listed[at+1:])
	case len(f.listed) == maxListed:
		return protocol.Errorf(protocol.CodeTooMany, "a connection can name at most %d conversations", maxListed)
	default:
		f.listed = append(slices.Clip(f.listed), conversation)
	}
	return nil
}
