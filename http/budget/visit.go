package budget

import (
	"context"
	"io"
	"net"
	"net/http"

	"github.com/larkpal/larkpal/protocol"
)

// visit is one request. Only its handler's goroutine uses it.
type visit struct {
	http.ResponseWriter
	conn    net.Conn
	claim   Claim
	counted bool // among its user's requests
}

// visitOf returns nil outside a guarded request, where this package's functions do nothing.
func visitOf(ctx context.Context) *visit {
	v, _ := ctx.Value(visitKey{}).(*visit)
	return v
}

// Conn returns a request's connection.
func Conn(ctx context.Context) net.Conn {
	conn, _ := ctx.Value(connKey{}).(net.Conn)
	return conn
}

// Identify says whose request this is, and refuses it if they have too many under way.
func Identify(ctx context.Context, user protocol.User) error {
	v := visitOf(ctx)
	if v == nil || v.counted {
		return nil
	}
	v.claim.Release()
	b := v.claim.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.requests[user] >= b.limits.Requests {
		return busy(protocol.Errorf(protocol.CodeTooMany, "a user can have at most %d requests under way on a node", b.limits.Requests))
	}
	b.requests.add(user, 1)
	b.stepOutLocked(v.conn)
	v.claim.user, v.counted = user, true
	return nil
}

// Trust says that a request has the API secret, for which only the node's own bound on bytes holds.
func Trust(ctx context.Context) {
	v := visitOf(ctx)
	if v == nil {
		return
	}
	v.claim.Release()
	v.claim.trusted = true
	b := v.claim.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stepOutLocked(v.conn)
}

// ReadAll is [Claim.ReadAll] for a request, which holds the bytes until it answers or calls [Release].
func ReadAll(ctx context.Context, body io.Reader) ([]byte, error) {
	if v := visitOf(ctx); v != nil {
		return v.claim.ReadAll(body)
	}
	return io.ReadAll(body)
}

// Release is for a request that has stored its body, and will now wait for long.
func Release(ctx context.Context) {
	if v := visitOf(ctx); v != nil {
		v.claim.Release()
	}
}

// Write holds the bytes until the client has taken them. If there is no room for them it
// hangs up, since the status has gone out.
func (v *visit) Write(p []byte) (int, error) {
	v.claim.Release()
	defer v.claim.Release()
	if err := v.claim.grow(len(p)); err != nil {
		v.conn.Close()
		return 0, err
	}
	return v.ResponseWriter.Write(p)
}

// Unwrap lets http.ResponseController flush and hijack.
func (v *visit) Unwrap() http.ResponseWriter { return v.ResponseWriter }

// end lines the connection up again. One that has broken goes first, or a user
// who drops many requests at once would push out those of others.
func (v *visit) end(ctx context.Context) {
	v.claim.Release()
	b := v.claim.budget
	push := b.anonymous.PushBack
	if ctx.Err() != nil {
		push = b.anonymous.PushFront
	}
	b.mu.Lock()
	if v.counted {
		b.requests.add(v.claim.user, -1)
	}
	if _, ours := b.conns[v.conn]; ours {
		b.stepOutLocked(v.conn)
		b.conns[v.conn] = push(stranger{Conn: v.conn})
	}
	b.mu.Unlock()
	b.makeRoom()
}
