package hub

import (
	"context"
	"maps"
	"slices"
	"time"
)

const (
	sweepInterval = time.Second

	// A change is stamped before it is committed, and published after. commitSlack
	// allows for the first gap, and publishGrace for the second.
	commitSlack  = 2 * time.Second
	publishGrace = 500 * time.Millisecond

	// topicLinger keeps a topic through a reload or a change of network.
	topicLinger = 10 * time.Second
)

// sweepTopics finds what the broker lost and forgets what has grown old.
func (h *Hub) sweepTopics(checked time.Time) {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-h.ctx.Done():
			return
		}
		var synced time.Time
		if through, err := h.checkArchive(checked.Add(-commitSlack)); err == nil {
			checked, synced = through, through.Add(-commitSlack)
		} else if h.ctx.Err() == nil {
			h.log.Debug("archive not checked", "error", err)
		}
		now := time.Now()
		for _, t := range h.dropIdleTopics(now) {
			t.sweep(now, synced)
		}
		h.broker.Flush() // so that even an idle broker gets to do its upkeep
	}
}

// checkArchive tells topics of the runs whose status has changed, so that they
// miss nothing even if no event of a run ever reaches them. It returns the time
// up to which it has done so.
func (h *Hub) checkArchive(since time.Time) (time.Time, error) {
	ctx, cancel := context.WithTimeout(h.ctx, archiveTimeout)
	defer cancel()
	now, err := h.archive.Now(ctx)
	if err != nil {
		return time.Time{}, err
	}
	changes, err := h.archive.Changes(ctx, since)
	if err != nil {
		return time.Time{}, err
	}
	through := now.Add(-publishGrace)
	for _, change := range changes {
		if t := h.topic(change.User); t != nil {
			t.note(change, change.At.Before(through))
		}
	}
	return through, nil
}

// note compares a change with the log. Until it is overdue its event is probably on its way.
func (t *topic) note(change Change, overdue bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !overdue || t.horizon.IsZero() || t.runs[change.Run] == nil && change.At.Before(t.horizon) {
		return
	}
	r := t.runLocked(change.Run)
	if r.stored = change.Status; r.behind() {
		t.repairLocked(r)
	}
}

// dropIdleTopics returns the topics that remain.
func (h *Hub) dropIdleTopics(now time.Time) []*topic {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, t := range h.topics {
		if t.holders == 0 && now.Sub(t.idleSince) > topicLinger {
			h.dropTopicLocked(t)
		}
	}
	return slices.AppendSeq(make([]*topic, 0, len(h.topics)), maps.Values(h.topics))
}

// sweep does a topic's upkeep. synced is zero if the archive could not be checked.
func (t *topic) sweep(now, synced time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.log.sweep(now)
	if t.presence.due(now) {
		t.hub.presence.mark(t)
	}
	complete := !synced.IsZero() && !t.horizon.IsZero()
	for _, r := range t.runs {
		if r.ended() {
			continue
		}
		// A silent run may have lost its last events: ask after 1, 2 and 4 silent sweeps, then every 8.
		silent := r.quiet
		r.quiet++
		if r.behind() || silent > 0 && (silent&(silent-1) == 0 || silent%8 == 0) {
			t.repairLocked(r)
		}
		if r.stored.Ended() || r.fold == nil {
			complete = false
		}
	}
	if complete && synced.After(t.synced) {
		t.synced = synced
		t.forgetLocked(now)
	}
}

// forgetLocked drops the runs that ended long ago.
func (t *topic) forgetLocked(now time.Time) {
	for id, r := range t.runs {
		if !r.ended() || now.Sub(r.endedAt) < logAge {
			continue
		}
		delete(t.runs, id)
		if c := t.conversations[r.conversation]; c != nil && len(c.open) == 0 && t.runs[c.last.id] == nil {
			delete(t.conversations, r.conversation)
		}
		if t.synced.After(t.horizon) {
			t.horizon = t.synced
		}
	}
	if len(t.runs) == 0 {
		t.runs, t.conversations = nil, nil
	}
}

// settleAsPast reports whether a run that the archive shows as ended will add
// nothing to the log from offset on, and if so makes sure of that. If not, a
// reader at offset will get its end there.
func (t *topic) settleAsPast(run string, endedAt time.Time, offset uint64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.runs[run]
	if r == nil && endedAt.Before(t.horizon) {
		t.runLocked(run).endedAt = time.Now() // in case stragglers of it are still under way
		return true
	}
	return r != nil && r.ended() && r.endOffset <= offset
}
