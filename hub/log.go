package hub

import (
	"math/rand/v2"
	"time"
)

// What a user's log keeps, at most.
const (
	logEntries = 2048
	logBytes   = 8 << 20
	logAge     = time.Minute // an entry may stay up to twice as long
)

// log is the recent past of one user's events on this node. Offsets start at 0.
type log struct {
	epoch   uint64 // tells this log's offsets from any other's
	first   uint64 // offset of entries[0]
	entries []*Entry
	size    int
	swept   uint64 // the head at the last sweep

	// Everything below agedOffset was appended before agedAt.
	agedOffset uint64
	agedAt     time.Time
}

func newLog() log { return log{epoch: 1 + rand.Uint64N(1<<48), agedAt: time.Now()} }

// head returns the offset that the next entry will have.
func (l *log) head() uint64 { return l.first + uint64(len(l.entries)) }

// holds reports whether everything after c is in the log.
func (l *log) holds(c cursor) bool {
	return c.epoch == l.epoch && l.first <= c.offset && c.offset <= l.head()
}

// from returns the entries from an offset that the log holds.
func (l *log) from(offset uint64) []*Entry { return l.entries[offset-l.first:] }

func (l *log) append(e *Entry) {
	l.entries, l.size = append(l.entries, e), l.size+e.Event.Size()
	for len(l.entries) > logEntries || l.size > logBytes && len(l.entries) > 1 {
		l.dropFirst()
	}
}

// sweep drops entries that are older than logAge. It also drops encodings, which
// subscribers that keep up have used by now.
func (l *log) sweep(now time.Time) {
	for _, e := range l.from(max(l.swept, l.first)) {
		e.dropEncodings()
	}
	l.swept = l.head()
	if now.Sub(l.agedAt) < logAge {
		return
	}
	for l.first < l.agedOffset {
		l.dropFirst()
	}
	if len(l.entries) == 0 {
		l.entries = nil
	}
	l.agedOffset, l.agedAt = l.head(), now
}

func (l *log) dropFirst() {
	l.size -= l.entries[0].Event.Size()
	l.entries[0] = nil
	l.entries, l.first = l.entries[1:], l.first+1
}
