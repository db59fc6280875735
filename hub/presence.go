package hub

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

const (
	// PresenceAge is how long a Broker must keep a node's record of a user.
	PresenceAge = 10 * time.Minute

	// presenceDelay gathers changes, so that a crowd that connects at once does
	// not cost each of its members an event per member.
	presenceDelay = 100 * time.Millisecond
	presenceBatch = 500
	// presenceRecheck is how often a count that rests on other nodes is read
	// again, since a node that dies says nothing.
	presenceRecheck = 5 * time.Second
)

// presenceState is guarded by its topic's mutex.
type presenceState struct {
	shown   protocol.Presence
	changed bool // on this node, since the last sync
	syncAt  time.Time
}

func (p *presenceState) due(now time.Time) bool { return !p.syncAt.IsZero() && now.After(p.syncAt) }

// presenceQueue holds the topics whose presence is to be synced, each once.
type presenceQueue struct {
	mu     sync.Mutex
	topics map[*topic]struct{}
	busy   Bell
}

func (q *presenceQueue) mark(t *topic) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.topics == nil {
		q.topics = map[*topic]struct{}{}
		q.busy.Wake()
	}
	q.topics[t] = struct{}{}
}

// touchPresenceLocked has the presence announced anew if s takes part in it.
func (t *topic) touchPresenceLocked(s *Subscription) {
	if s.channel != "" {
		t.presence.changed = true
		t.hub.presence.mark(t)
	}
}

func (h *Hub) syncPresence() {
	for {
		select {
		case <-h.presence.busy:
		case <-h.ctx.Done():
			return
		}
		if !Sleep(h.ctx, presenceDelay) {
			return
		}
		h.presence.mu.Lock()
		topics := h.presence.topics
		h.presence.topics = nil
		h.presence.mu.Unlock()

		for batch := range slices.Chunk(slices.Collect(maps.Keys(topics)), presenceBatch) {
			h.syncPresenceOf(batch)
		}
	}
}

func (h *Hub) syncPresenceOf(topics []*topic) {
	local := make(map[protocol.User]protocol.Presence, len(topics))
	changed := make(map[*topic]bool, len(topics))
	var last protocol.Presence
	for _, t := range topics {
		if current := h.topic(t.user); current != nil && current != t {
			continue
		}
		var here protocol.Presence
		if here, changed[t] = t.countPresence(); !maps.Equal(here, last) {
			last = here
		}
		local[t.user] = last // most users' counts are alike, and can be one map
	}
	ctx, cancel := context.WithTimeout(h.ctx, brokerTimeout)
	defer cancel()
	totals, err := h.broker.SyncPresence(ctx, local)
	if err != nil {
		h.log.Debug("presence counts only this node", "error", err)
		totals = local
	}
	var w wakeups
	for t, here := range changed {
		recheck := PresenceAge / 3
		if err != nil || !maps.Equal(totals[t.user], local[t.user]) {
			recheck = presenceRecheck
		}
		t.showPresence(&w, totals[t.user], here, recheck)
		if here {
			// Other nodes take this as a hint to count for themselves, so its order does not matter.
			h.broker.Append(t.user, &protocol.Event{Kind: protocol.KindPresence})
		}
	}
	h.send(&w)
}

// Connections counts each user's connections to this node, as presence does.
func (h *Hub) Connections() map[protocol.User]int {
	h.mu.RLock()
	topics := slices.Collect(maps.Values(h.topics))
	h.mu.RUnlock()
	counts := make(map[protocol.User]int, len(topics))
	for _, t := range topics {
		t.mu.Lock()
		for _, s := range t.subs {
			if s.channel != "" {
				counts[t.user]++
			}
		}
		t.mu.Unlock()
	}
	return counts
}

func (t *topic) countPresence() (local protocol.Presence, changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	local = protocol.Presence{}
	for _, s := range t.subs {
		if s.channel != "" {
			local[s.channel]++
		}
	}
	changed, t.presence.changed = t.presence.changed, false
	return local, changed
}

func (t *topic) showPresence(w *wakeups, total protocol.Presence, always bool, recheck time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.presence.syncAt = time.Now().Add(recheck)
	if always || !maps.Equal(total, t.presence.shown) {
		t.presence.shown = total
		t.appendLocked(w, &protocol.Event{Kind: protocol.KindPresence, Presence: total})
	}
}
