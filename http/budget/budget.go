// Package budget bounds what clients can make a node hold: connections that have shown
// no credential, each user's requests under way, and the bytes of large bodies. Each
// bound falls on whoever holds the most or has held it longest, so others are still served.
package budget

import (
	"container/list"
	"context"
	"net"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/larkpal/larkpal/protocol"
)

// Limits are those of one node.
type Limits struct {
	// Anonymous bounds the connections that are not serving a request with a good credential.
	// One more closes the one that has been so for longest.
	Anonymous int
	// Requests bounds a user's requests under way.
	Requests int
	// Bytes bounds the bodies in memory. A user gets a quarter, and so do all anonymous requests together.
	Bytes int
}

// Budget is safe for concurrent use.
type Budget struct {
	limits Limits

	mu        sync.Mutex
	conns     map[net.Conn]*list.Element // the place in anonymous, or nil
	anonymous list.List                  // of net.Conn, the oldest first
	requests  tally
	bytes     tally
	allBytes  int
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
		v := &visit{ResponseWriter: w, claim: Claim{budget: b}, conn: r.Context().Value(connKey{}).(net.Conn)}
		defer v.end(r.Context())
		next.ServeHTTP(v, r.WithContext(context.WithValue(r.Context(), visitKey{}, v)))
	})
}

func (b *Budget) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		b.mu.Lock()
		oldest := b.lineUpLocked(conn, b.anonymous.PushBack)
		b.mu.Unlock()
		hangUp(oldest)
	case http.StateHijacked, http.StateClosed:
		b.mu.Lock()
		defer b.mu.Unlock()
		b.stepOutLocked(conn)
		delete(b.conns, conn)
	}
}

// lineUpLocked puts conn at one end of the anonymous connections, and returns the one that has to go for it, if any.
func (b *Budget) lineUpLocked(conn net.Conn, push func(any) *list.Element) (oldest net.Conn) {
	b.stepOutLocked(conn)
	b.conns[conn] = push(conn)
	if b.anonymous.Len() > b.limits.Anonymous {
		oldest = b.anonymous.Remove(b.anonymous.Front()).(net.Conn)
		delete(b.conns, oldest)
	}
	return oldest
}

func (b *Budget) stepOutLocked(conn net.Conn) {
	if place := b.conns[conn]; place != nil {
		b.anonymous.Remove(place)
		b.conns[conn] = nil
	}
}

func hangUp(conn net.Conn) {
	if conn != nil {
		conn.Close()
	}
}

func busy(refusal *protocol.Error) error {
	refusal.RetryAfter = 1
	return refusal
}
