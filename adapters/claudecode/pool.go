package claudecode

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

var (
	errFull   = protocol.Errorf(protocol.CodeUnavailable, "all of the server's agents are busy; try again later")
	errClosed = protocol.Errorf(protocol.CodeUnavailable, "the server is shutting down")
)

// pool bounds the number of processes. A conversation needs a seat to have one.
type pool struct {
	capacity    int
	idleTimeout time.Duration

	mu     sync.Mutex
	seats  map[string]*seat
	freed  chan struct{} // closed, and replaced, when a seat becomes idle or free
	closed bool
	taken  sync.WaitGroup
}

// seat changes under the pool's lock, and while it is busy only by whoever took it.
type seat struct {
	user         protocol.User
	conversation string
	process      *process // may be nil while busy
	busy         bool
	dismissed    bool // it is to be given up, not kept idle
	lastActive   time.Time
	expiry       *time.Timer
}

func newPool(capacity int, idleTimeout time.Duration) *pool {
	return &pool{capacity: capacity, idleTimeout: idleTimeout, seats: map[string]*seat{}, freed: make(chan struct{})}
}

// take returns the conversation's seat, or a free one, or the one that has been
// idle longest. If all are busy, or the user has their share, it waits. release must follow.
func (p *pool) take(ctx context.Context, user protocol.User, conversation string, patience time.Duration) (*seat, error) {
	timeout := time.After(patience)
	for {
		p.mu.Lock()
		if p.closed {
			p.mu.Unlock()
			return nil, errClosed
		}
		s, evicted := p.takeLocked(user, conversation)
		freed := p.freed
		p.mu.Unlock()
		if s != nil {
			evicted.close()
			return s, nil
		}
		select {
		case <-freed:
		case <-timeout:
			return nil, errFull
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (p *pool) takeLocked(user protocol.User, conversation string) (s *seat, evicted *process) {
	if p.hasShareLocked(user) {
		return nil, nil
	}
	if s = p.seats[conversation]; s == nil {
		if len(p.seats) >= p.capacity {
			oldest := p.longestIdleLocked()
			if oldest == nil {
				return nil, nil
			}
			oldest.stopExpiry()
			delete(p.seats, oldest.conversation)
			evicted = oldest.process
		}
		s = &seat{user: user, conversation: conversation}
		p.seats[conversation] = s
	}
	if s.busy {
		return nil, nil
	}
	p.occupyLocked(s)
	return s, evicted
}

// hasShareLocked keeps one user, whose runs may wait long for approvals, from locking the others out.
func (p *pool) hasShareLocked(user protocol.User) bool {
	busy := 0
	for _, s := range p.seats {
		if s.busy && s.user == user {
			busy++
		}
	}
	return busy >= max(1, p.capacity/4)
}

func (p *pool) longestIdleLocked() (oldest *seat) {
	for _, s := range p.seats {
		if !s.busy && (oldest == nil || s.lastActive.Before(oldest.lastActive)) {
			oldest = s
		}
	}
	return oldest
}

func (p *pool) occupyLocked(s *seat) {
	s.stopExpiry()
	s.busy, s.lastActive = true, time.Now()
	p.taken.Add(1)
}

func (s *seat) stopExpiry() {
	if s.expiry != nil {
		s.expiry.Stop()
	}
}

// fill replaces the process of a seat that the caller has taken.
func (p *pool) fill(s *seat, next *process) {
	s.process.close()
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.process = next; s.dismissed {
		next.kill()
	}
}

func (p *pool) release(s *seat) {
	defer p.taken.Done()
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.dismissed || !s.process.alive() {
		p.mu.Unlock()
		s.process.close()
		p.mu.Lock()
		delete(p.seats, s.conversation)
	} else {
		since := time.Now()
		s.busy, s.lastActive = false, since
		if p.idleTimeout > 0 {
			s.expiry = time.AfterFunc(p.idleTimeout, func() {
				p.dismiss(func(other *seat) bool { return other == s && s.lastActive.Equal(since) })
			})
		}
	}
	close(p.freed)
	p.freed = make(chan struct{})
}

// dismiss ends the processes of the chosen seats. It waits for the idle ones; runs see to the others.
func (p *pool) dismiss(chosen func(*seat) bool) {
	var idle []*seat
	p.mu.Lock()
	for _, s := range p.seats {
		if !chosen(s) {
			continue
		}
		s.dismissed = true
		s.process.kill()
		if !s.busy {
			p.occupyLocked(s)
			idle = append(idle, s)
		}
	}
	p.mu.Unlock()
	for _, s := range idle {
		p.release(s)
	}
}

// drain ends all processes, and reports whether it was the first to.
func (p *pool) drain() (first bool) {
	p.mu.Lock()
	first, p.closed = !p.closed, true
	p.mu.Unlock()
	p.dismiss(func(*seat) bool { return true })
	p.taken.Wait()
	return first
}

// Stop implements [run.Runtime].
func (p *pool) Stop(_ context.Context, conversation string) error {
	p.dismiss(func(s *seat) bool { return s.conversation == conversation })
	return nil
}

// Process implements [run.Runtime].
func (p *pool) Process(conversation string) (run.ProcessInfo, bool) {
	all := p.Processes()
	if i := slices.IndexFunc(all, func(info run.ProcessInfo) bool { return info.Conversation == conversation }); i >= 0 {
		return all[i], true
	}
	return run.ProcessInfo{}, false
}

// Processes implements [run.Runtime].
func (p *pool) Processes() (all []run.ProcessInfo) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.seats {
		if s.process.alive() {
			all = append(all, run.ProcessInfo{
				Conversation: s.conversation, PID: s.process.cli.PID, Busy: s.busy, StartedAt: s.process.started, LastActiveAt: s.lastActive,
			})
		}
	}
	return all
}
