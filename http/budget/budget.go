// Package budget bounds what clients can make a node hold: connections that have shown
// no credential, each user's requests under way, the bytes of large bodies, and how fast
// they and frames are read. Each bound falls on whoever holds the most or has held it
// longest, so others are still served.
package budget

import (
	"container/list"
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/larkpal/larkpal/protocol"
)

const (
	// grace is how long a new connection has to show a credential before it can be pushed out.
	grace = time.Second
	// roomPoll is how often a node that is full of such connections looks for room.
	roomPoll = 2 * time.Millisecond
)

// Limits are those of one node.
type Limits struct {
	// Anonymous bounds the connections that are not serving a request with a good credential.
	// One more closes the one that has been so for longest, once that has had its grace.
	Anonymous int
	// Requests bounds a user's requests under way.
	Requests int
	// Bytes bounds the bodies in memory. A user gets a quarter, and so do all anonymous requests together.
	Bytes int
}

// Budget is safe for concurrent use.
type Budget struct {
	limits Limits
	pace   pacer

	mu        sync.Mutex
	conns     map[net.Conn]*list.Element // the place in anonymous, or nil
	anonymous list.List                  // of stranger, the oldest first
	requests  tally
	bytes     tally
	allBytes  int
}

// stranger is an anonymous connection.
type stranger struct {
	net.Conn
	safeUntil time.Time
}

// tally has no entry for a user who holds nothing.
type tally map[protocol.User]int

func (t tally) add(user protocol.User, n int) {
	if t[user] += n; t[user] == 0 {
		delete(t, user)
	}
}

// New returns a Budget.
func New(limits Limits, metrics prometheus.Registerer) *Budget {
	b := &Budget{limits: limits, conns: map[net.Conn]*list.Element{}, requests: tally{}, bytes: tally{}}
	b.pace.paidUntil = map[protocol.User]time.Time{}
	gauge := func(name, help string, read func() int) {
		promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			b.mu.Lock()
			defer b.mu.Unlock()
			return float64(read())
		})
	}
	gauge("larkpal_anonymous_connections", "Connections that are idle or have shown no credential.", b.anonymous.Len)
	gauge("larkpal_body_bytes", "Bytes of large requests, frames and answers in memory.", func() int { return b.allBytes })
	return b
}

type (
	connKey  struct{}
	visitKey struct{}
)

// Guard puts the budget in front of a server's handler.
func (b *Budget) Guard(server *http.Server) {
	next := server.Handler
	server.ConnState = b.track
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{ResponseWriter: w, claim: Claim{budget: b}, conn: Conn(r.Context())}
		defer v.end(r.Context())
		next.ServeHTTP(v, r.WithContext(context.WithValue(r.Context(), visitKey{}, v)))
	})
}

func (b *Budget) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		b.mu.Lock()
		b.conns[conn] = b.anonymous.PushBack(stranger{conn, time.Now().Add(grace)})
		b.mu.Unlock()
		// This holds up the server's accepting, so a crowd that comes at once waits in the kernel's backlog.
		for !b.makeRoom() {
			time.Sleep(roomPoll)
		}
	case http.StateHijacked, http.StateClosed:
		b.mu.Lock()
		defer b.mu.Unlock()
		b.stepOutLocked(conn)
		delete(b.conns, conn)
	}
}

// makeRoom closes the oldest anonymous connections that are too many, and reports whether it could.
func (b *Budget) makeRoom() bool {
	var closing []net.Conn
	b.mu.Lock()
	for b.anonymous.Len() > b.limits.Anonymous && time.Now().After(b.anonymous.Front().Value.(stranger).safeUntil) {
		oldest := b.anonymous.Remove(b.anonymous.Front()).(stranger).Conn
		delete(b.conns, oldest)
		closing = append(closing, oldest)
	}
	fits := b.anonymous.Len() <= b.limits.Anonymous
	b.mu.Unlock()
	for _, conn := range closing {
		conn.Close()
	}
	return fits
}

func (b *Budget) stepOutLocked(conn net.Conn) {
	if place := b.conns[conn]; place != nil {
		b.anonymous.Remove(place)
		b.conns[conn] = nil
	}
}

func busy(refusal *protocol.Error) error {
	refusal.RetryAfter = 1
	return refusal
}
