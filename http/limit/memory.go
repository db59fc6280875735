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
	ends time.Time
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

func (m *memory) set(b bucket, w window, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.setLocked(b, w, now)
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
		m.windows[b] = window{w.used - 1, w.ends}
	}
}
