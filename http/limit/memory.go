package limit

import (
	"maps"
	"sync"
	"time"
)

// memory is this node's own counts. They are all there is without a Counter, and
// otherwise a copy from which the node goes on while that is away.
type memory struct {
	mu      sync.Mutex
	windows map[bucket]window
	swept   time.Time
}

// window is a bucket's current minute.
type window struct {
	used int
	// reserved is how much of used this node has taken from the Counter and has yet to spend.
	reserved int
	ends     time.Time
}

// take counts one more, if fewer than most are used.
func (m *memory) take(b bucket, most int, now time.Time) (w window, allowed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if w = m.windows[b]; !now.Before(w.ends) {
		w = window{ends: now.Add(period)}
	}
	if allowed = w.used < most; allowed {
		w.used++
		m.setLocked(b, w, now)
	}
	return w, allowed
}

func (m *memory) takeReserved(b bucket, now time.Time) (w window, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w = m.windows[b]
	if ok = w.reserved > 0 && now.Before(w.ends); ok {
		w.reserved--
		m.windows[b] = w
	}
	return w, ok
}

// learn takes what the Counter has said, and keeps what requests at the same time have reserved.
func (m *memory) learn(b bucket, w window, now time.Time) window {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.windows[b]; now.Before(known.ends) {
		w.reserved += known.reserved
	}
	m.setLocked(b, w, now)
	return w
}

func (m *memory) setLocked(b bucket, w window, now time.Time) {
	if now.Sub(m.swept) > period {
		maps.DeleteFunc(m.windows, func(_ bucket, w window) bool { return !now.Before(w.ends) })
		m.swept = now
	}
	m.windows[b] = w
}

func (m *memory) giveBack(b bucket) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if w := m.windows[b]; w.used > 0 {
		w.used--
		m.windows[b] = w
	}
}
