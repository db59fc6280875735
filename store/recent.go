package store

import (
	"maps"
	"sync"
	"time"

	"github.com/larkpal/larkpal/hub/catalog"
)

// readLease is how long a resource that has been read may be given out again. Whoever changes
// one waits as long before saying so. Hence no node goes back on a change that has been answered,
// and none is told anything.
const readLease = 10 * time.Millisecond

// recentReads spares the database all but a hundred reads a second of a resource that is in demand.
type recentReads struct {
	mu      sync.Mutex
	reads   map[string]recentRead // by id
	changed time.Time             // when this node last changed any resource
}

type recentRead struct {
	record catalog.Record
	began  time.Time
}

// get returns a resource whose lease has not run out, or else reads it.
func (r *recentReads) get(id string, read func() (*catalog.Record, error)) (*catalog.Record, error) {
	r.mu.Lock()
	now := time.Now()
	recent, ok := r.reads[id]
	ok = ok && now.Sub(recent.began) < readLease && recent.began.After(r.changed)
	r.mu.Unlock()
	if ok {
		return &recent.record, nil
	}
	record, err := read()
	if record == nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reads == nil {
		r.reads = map[string]recentRead{}
	}
	// A record may have megabytes, so only those of the last lease are kept.
	maps.DeleteFunc(r.reads, func(_ string, kept recentRead) bool { return now.Sub(kept.began) >= readLease })
	r.reads[id] = recentRead{*record, now}
	return record, nil
}

// outwait follows a change, and returns when no node has what came before it.
func (r *recentReads) outwait() {
	r.mu.Lock()
	r.changed = time.Now()
	r.mu.Unlock()
	time.Sleep(readLease)
}
