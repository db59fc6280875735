package hub

import (
	"context"
	"slices"

	"github.com/larkpal/larkpal/protocol"
)

const (
	// batchBytes is about the most that one Poll or Read returns, beyond its first entry.
	batchBytes = 64 << 10
	// mergeBehind is how many entries behind a reader gets its deltas merged.
	mergeBehind = 128
	// maxBacklog bounds the bytes that a subscription sets aside, by refusing to change its scope again.
	maxBacklog = logBytes
)

// Subscription reads a user's events. One goroutine at a time may call Poll and
// Read; the other methods may be called from anywhere. It must be closed.
type Subscription struct {
	topic   *topic
	channel string
	waker   Waker

	// Guarded by topic.mu.
	index   int // in topic.subs; -1 once closed
	scope   filter
	backlog []pending // to be read before the log
	next    uint64    // where in the log to go on
	last    cursor    // where to catch up from if the log moves past next
	woken   bool
}

// pending is an entry that was set aside, or a catch-up that will make entries.
type pending struct {
	entry   *Entry
	catchUp *catchUp
}

// Waker is told when a subscription has something to read, and then not again
// before a Poll or Read. Wake runs on a publisher's goroutine and must not
// block, but it may call Poll.
type Waker interface{ Wake() }

// Subscribe returns a subscription that follows nothing yet. One with a channel
// is counted in its user's presence, and gets presence events.
func (h *Hub) Subscribe(ctx context.Context, user protocol.User, channel string, waker Waker) (*Subscription, error) {
	t, err := h.holdTopic(ctx, user)
	if err != nil {
		return nil, err
	}
	s := &Subscription{topic: t, channel: channel, waker: waker, scope: filter{presence: channel != ""}}
	t.mu.Lock()
	full := len(t.subs) >= h.maxSubscribers
	if !full {
		s.index, s.next, s.last = len(t.subs), t.log.head(), t.positionLocked("")
		t.subs = append(t.subs, s)
		t.touchPresenceLocked(s)
	}
	t.mu.Unlock()
	if full {
		h.releaseTopic(t)
		return nil, protocol.Errorf(protocol.CodeTooMany, "a user can have at most %d connections to one node", h.maxSubscribers)
	}
	return s, nil
}

// Close ends the subscription. Closing again does nothing.
func (s *Subscription) Close() {
	t := s.topic
	t.mu.Lock()
	open := s.index >= 0
	if open {
		end := len(t.subs) - 1
		t.subs[s.index], t.subs[end].index = t.subs[end], s.index
		t.subs[end] = nil
		t.subs, s.index, s.backlog = t.subs[:end], -1, nil
		t.touchPresenceLocked(s)
	}
	t.mu.Unlock()
	if open {
		t.hub.releaseTopic(t)
	}
}

// Now returns a cursor from which Follow gives what is published after this call.
func (s *Subscription) Now() string {
	s.topic.mu.Lock()
	defer s.topic.mu.Unlock()
	return s.topic.positionLocked("").String()
}

// Follows reports whether the subscription gets a conversation's events.
func (s *Subscription) Follows(conversation string) bool {
	s.topic.mu.Lock()
	defer s.topic.mu.Unlock()
	return s.scope.includes(conversation)
}

// Follow adds a scope, starting with what came after the cursor. Without a
// cursor it starts with a snapshot of each open run, or for a scope of one run,
// at that run's beginning. It does not wake the reader: read after it.
func (s *Subscription) Follow(scope Scope, after string) error {
	return s.rescope(scope, func(t *topic, followed bool) {
		from := parseCursor(after)
		// A reader that follows the scope already may hold more than its cursor says.
		if !followed && t.log.holds(from) && t.logsEndOfLocked(scope.Run, from.offset) {
			only := scope.filter()
			s.setAsideLocked(&only, from.offset)
			return
		}
		c := t.catchUpLocked(scope.filter())
		switch {
		case after != "":
			c.resume(from, !followed)
		case scope.Run != "":
			c.resume(cursor{run: scope.Run}, true)
		}
		s.queueLocked(c)
	})
}

// Recap follows a run's conversation and repeats the run: its prompt, under
// another request id, and then a snapshot. It does not wake the reader.
func (s *Subscription) Recap(run *protocol.Run, requestID string) error {
	scope := Scope{Conversation: run.Conversation}
	return s.rescope(scope, func(t *topic, _ bool) {
		c := t.catchUpLocked(scope.filter())
		c.repeat = run.ID
		prompt := run.Event(protocol.KindPrompt)
		prompt.RequestID = requestID
		from := cursor{since: min(c.from.since, uint64(run.CreatedAt.UnixMilli()))}
		s.backlog = append(s.backlog, pending{entry: &Entry{Event: prompt, cursor: from}})
		s.queueLocked(c)
	})
}

// rescope adds a scope at the head of the log. bridge sets aside whatever brings
// the reader up to there.
func (s *Subscription) rescope(scope Scope, bridge func(t *topic, followed bool)) error {
	t := s.topic
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := s.skipToHeadLocked(); err != nil {
		return err
	}
	followed := s.scope.includes(scope.Conversation)
	if err := s.scope.add(scope); err != nil {
		return err
	}
	bridge(t, followed)
	s.last = t.positionLocked(scope.Conversation)
	return nil
}

// Ignore stops a conversation's events from now on. It does not wake the reader.
func (s *Subscription) Ignore(conversation string) error {
	s.topic.mu.Lock()
	defer s.topic.mu.Unlock()
	if err := s.skipToHeadLocked(); err != nil {
		return err
	}
	s.last = s.topic.positionLocked("")
	return s.scope.set(conversation, false)
}

// logsEndOfLocked reports whether a reader from offset on will meet the end of run, if one is named.
func (t *topic) logsEndOfLocked(run string, offset uint64) bool {
	r := t.runs[run]
	return run == "" || r != nil && (!r.ended() || r.endOffset > offset)
}

// skipToHeadLocked sets aside all that is unread, so that the scope can change.
func (s *Subscription) skipToHeadLocked() error {
	cost := 0
	for _, p := range s.backlog {
		if p.catchUp != nil {
			cost += p.catchUp.size
		} else {
			cost += p.entry.Event.Size()
		}
	}
	if cost > maxBacklog {
		return protocol.Errorf(protocol.CodeTooMany, "read what has been sent before changing subscriptions again")
	}
	s.recoverLocked()
	s.setAsideLocked(&s.scope, s.next)
	s.next = s.topic.log.head()
	return nil
}

func (s *Subscription) setAsideLocked(f *filter, offset uint64) {
	for _, e := range s.topic.log.from(offset) {
		if f.covers(e.Event) {
			s.backlog = append(s.backlog, pending{entry: e})
		}
	}
}

func (s *Subscription) queueLocked(c *catchUp) {
	if !c.empty() {
		s.backlog = append(s.backlog, pending{catchUp: c})
	}
}

// recoverLocked queues a catch-up if the log has moved on without the reader.
func (s *Subscription) recoverLocked() {
	t := s.topic
	if s.next >= t.log.first {
		return
	}
	t.hub.metrics.overruns.Inc()
	c := t.catchUpLocked(s.scope)
	c.resume(s.last, true)
	s.queueLocked(c)
	s.next, s.last = t.log.head(), t.positionLocked(s.scope.only())
	t.touchPresenceLocked(s)
}

// Poll appends to dst the entries that can be had without waiting for anything.
// If it reports more, call Read until that returns none.
func (s *Subscription) Poll(dst []*Entry) (entries []*Entry, more bool) {
	t, start := s.topic, len(dst)
	t.mu.Lock()
	s.woken = false
	if s.index < 0 {
		t.mu.Unlock()
		return dst, false
	}
	if len(s.backlog) == 0 {
		s.recoverLocked()
	}
	behind, size := len(s.backlog)+int(t.log.head()-s.next), 0
	for len(s.backlog) > 0 && s.backlog[0].entry != nil && size < batchBytes {
		e := s.backlog[0].entry
		dst, size = append(dst, e), size+e.Event.Size()
		s.popLocked()
	}
	if len(s.backlog) == 0 && s.next >= t.log.first {
		for _, e := range t.log.from(s.next) {
			if size >= batchBytes {
				break
			}
			if s.next++; s.scope.covers(e.Event) {
				dst, size = append(dst, e), size+e.Event.Size()
				if e.Event.Conversation != "" {
					s.last = e.cursor
				}
			}
		}
	}
	more = len(s.backlog) > 0 || s.next < t.log.head()
	t.mu.Unlock()

	if behind > mergeBehind {
		dst = dst[:start+len(mergeEntries(dst[start:]))]
	}
	return dst, more
}

func (s *Subscription) popLocked() {
	s.backlog[0] = pending{}
	if s.backlog = s.backlog[1:]; len(s.backlog) == 0 {
		s.backlog = nil
	}
}

// Read appends the next entries to dst, turning to the broker and the archive
// if it has to. It appends none if the reader is up to date: wait to be woken.
// After an error, close the subscription and resume from the last cursor.
func (s *Subscription) Read(ctx context.Context, dst []*Entry) ([]*Entry, error) {
	t := s.topic
	for {
		entries, more := s.Poll(dst)
		if len(entries) > len(dst) || !more {
			return entries, nil
		}
		var c *catchUp
		t.mu.Lock()
		if len(s.backlog) > 0 {
			c = s.backlog[0].catchUp
		}
		t.mu.Unlock()
		if c == nil {
			continue
		}
		entries, done, err := c.next(ctx)
		if err != nil {
			return dst, err
		}
		front := make([]pending, len(entries))
		for i, e := range entries {
			front[i].entry = e
		}
		t.mu.Lock()
		if s.index >= 0 {
			if done {
				s.popLocked()
			}
			s.backlog = slices.Concat(front, s.backlog)
		}
		t.mu.Unlock()
	}
}
