package sse

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"syscall"

	"github.com/larkpal/larkpal/http/budget"
	"github.com/larkpal/larkpal/http/kernel"
	"github.com/larkpal/larkpal/hub"
)

// maxShortcut bounds the events that a publisher copies. The handler sends larger ones from the bytes that readers share.
const maxShortcut = 32 << 10

// shortcut lets publishers write to a stream's connection, past net/http, while its
// handler waits. HTTP/1 keeps no state between the pieces of a flushed body, so that is safe.
type shortcut struct {
	conn    net.Conn
	raw     syscall.RawConn
	chunked bool
	render  renderer
}

// newShortcut returns nil if the request has no bare HTTP/1 connection.
func newShortcut(r *http.Request, render renderer) *shortcut {
	conn := budget.Conn(r.Context())
	raw := kernel.Descriptor(conn)
	if raw == nil || r.ProtoMajor != 1 || r.Method == http.MethodHead {
		return nil
	}
	return &shortcut{conn, raw, r.ProtoAtLeast(1, 1), render}
}

// leftover is what a publisher could not finish.
type leftover struct {
	large  []*hub.Entry // read, but not rendered
	unsent []byte       // framed, for the connection itself
	over   bool         // the view has ended
}

type scratch struct {
	entries      []*hub.Entry
	events, wire []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// send writes what sub has, as far as the kernel takes it, and reports whether the handler is needed.
func (c *shortcut) send(sub *hub.Subscription) (left leftover, needed bool) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	s.entries, needed = sub.Poll(s.entries[:0])
	defer clear(s.entries)
	size := 0
	for _, e := range s.entries {
		size += e.Event.Size()
	}
	if size > maxShortcut {
		return leftover{large: slices.Clone(s.entries)}, true
	}

	s.events = s.events[:0]
	left.over = c.render.each(s.entries, func(event []byte) { s.events = append(s.events, event...) })
	wire := s.events
	if c.chunked && len(wire) > 0 { // an empty chunk would end the body
		s.wire = append(append(fmt.Appendf(s.wire[:0], "%x\r\n", len(wire)), wire...), "\r\n"...)
		wire = s.wire
	}
	_ = c.raw.Control(func(fd uintptr) { wire = wire[kernel.Send(fd, wire):] }) // if it is closed, the handler finds out
	left.unsent = bytes.Clone(wire)
	return left, needed || left.over || len(left.unsent) > 0
}
