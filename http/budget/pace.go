package budget

import (
	"maps"
	"sync"
	"time"

	"github.com/larkpal/larkpal/protocol"
)

// A user's frames and large bodies are read no faster than this, over all their
// connections, so that decoding them cannot take the processor from others.
const (
	framesPerSecond = 2500
	bytesPerSecond  = 32 << 20
	// burst is how far ahead of that pace a user may get.
	burst = 2 * time.Second
)

// pacer slows down the users who send too fast. It refuses nothing.
type pacer struct {
	mu        sync.Mutex
	paidUntil map[protocol.User]time.Time // when what each has sent would have been in pace
	sweepAt   int                         // entries
}

// wait returns when the user has earned cost. A connection waits for one read at
// a time, so the limits on a user's connections and bytes bound how long.
func (p *pacer) wait(user protocol.User, cost time.Duration) {
	now := time.Now()
	p.mu.Lock()
	if len(p.paidUntil) >= p.sweepAt {
		maps.DeleteFunc(p.paidUntil, func(_ protocol.User, until time.Time) bool { return until.Before(now) })
		p.sweepAt = 2*len(p.paidUntil) + 64
	}
	ahead := max(p.paidUntil[user].Sub(now), 0) + cost
	p.paidUntil[user] = now.Add(ahead)
	p.mu.Unlock()
	time.Sleep(ahead - burst)
}

// AwaitFrame returns when one more of a user's frames may be read.
func (b *Budget) AwaitFrame(user protocol.User) { b.pace.wait(user, time.Second/framesPerSecond) }
