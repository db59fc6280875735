package ws

import (
	"encoding/binary"
	"errors"
	"math"
	"net"
	"os"
	"sync"
	"time"

	"github.com/larkpal/larkpal/http/kernel"
	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// sendBuffer bounds what the kernel holds for a client. It is raised at the
	// close, so that the close frame fits even behind what a stalled client has not read.
	sendBuffer        = 64 << 10
	closingSendBuffer = 1 << 20

	// maxReplies bounds the bytes of pongs and refusals that wait for a client.
	maxReplies = 256 << 10
	// writeChunk is how much must get through within one PingInterval.
	writeChunk = 32 << 10
	// maxPooled is the largest batch buffer that is used again.
	maxPooled = 128 << 10
)

// batch is the scratch space for turning entries into one write.
type batch struct {
	entries []*hub.Entry
	frames  []byte
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) encode() []byte {
	for _, e := range b.entries {
		if payload := e.Encoded(protocol.Socket); len(payload) > 0 {
			b.frames = appendFrame(b.frames, payload)
		}
	}
	return b.frames
}

func (b *batch) release() {
	clear(b.entries)
	if b.entries, b.frames = b.entries[:0], b.frames[:0]; cap(b.frames) <= maxPooled {
		batches.Put(b)
	}
}

// appendFrame appends one text frame (RFC 6455, section 5.2). The library would
// make a system call of each frame, and wait for the client.
func appendFrame(frames, payload []byte) []byte {
	const finalText, length16, length64 = 0x81, 126, 127
	switch n := len(payload); {
	case n < length16:
		frames = append(frames, finalText, byte(n))
	case n <= math.MaxUint16:
		frames = binary.BigEndian.AppendUint16(append(frames, finalText, length16), uint16(n))
	default:
		frames = binary.BigEndian.AppendUint64(append(frames, finalText, length64), uint64(n))
	}
	return append(frames, payload...)
}

func (so *socket) attach(conn net.Conn) {
	so.Conn = conn
	if raw := kernel.Descriptor(conn); raw != nil {
		_ = raw.Control(func(fd uintptr) { so.fd, so.hasFD = int32(fd), true }) // without one, the pump writes
	}
	so.setSendBuffer(sendBuffer)
}

// Close cuts the connection. It is the only way to, since the descriptor must not be used afterwards.
func (so *socket) Close() error {
	so.mu.Lock()
	defer so.mu.Unlock()
	return so.cutLocked()
}

func (so *socket) cutLocked() error {
	so.hasFD = false
	return so.Conn.Close()
}

func (so *socket) setSendBuffer(bytes int) {
	if tcp, ok := so.Conn.(*net.TCPConn); ok {
		_ = tcp.SetWriteBuffer(bytes) // it fails only on a connection that is gone
	}
}

// Wake sends what the subscription has. It runs on a publisher's goroutine and never waits.
func (so *socket) Wake() {
	so.mu.Lock()
	defer so.mu.Unlock()
	if so.pumping || so.closing {
		so.unread = true
		return
	}
	b := batches.Get().(*batch)
	defer b.release()
	b.entries, so.unread = so.sub.Poll(b.entries)
	so.writeLocked(b.encode())
}

// writeLocked writes what the kernel takes at once, and leaves the rest to the pump.
func (so *socket) writeLocked(frames []byte) {
	if !so.pumping && so.hasFD {
		frames = frames[kernel.Send(uintptr(so.fd), frames):]
	}
	so.queue = append(so.queue, frames...)
	if !so.pumping && !so.ended && (len(so.queue) > 0 || so.unread) {
		so.pumping = true
		so.helpers.Go(so.pump)
	}
}

// reply sends a frame that is not an event.
func (so *socket) reply(payload []byte) {
	so.mu.Lock()
	defer so.mu.Unlock()
	if !so.closing {
		so.replyLocked(appendFrame(nil, payload))
	}
}

// replyLocked cuts off a client that keeps asking and does not read the answers.
func (so *socket) replyLocked(frame []byte) {
	if so.writeLocked(frame); len(so.queue) == 0 {
		return
	}
	if so.replies += len(frame); so.replies > maxReplies {
		_ = so.cutLocked()
	}
}

// Write takes the library's control frames, each whole.
func (so *socket) Write(frame []byte) (int, error) {
	so.mu.Lock()
	defer so.mu.Unlock()
	so.replyLocked(frame)
	return len(frame), nil
}

// pump writes the queue and reads the subscription until both are empty.
func (so *socket) pump() {
	for {
		so.mu.Lock()
		queue, unread := so.queue, so.unread && !so.closing
		if so.queue, so.replies = nil, 0; len(queue) == 0 {
			so.unread, so.pumping = false, unread
		}
		so.mu.Unlock()
		switch {
		case len(queue) > 0:
			if err := so.writeWaiting(queue); err != nil {
				so.Close() // pumping stays set, so nothing more is tried
				return
			}
		case unread:
			so.fillQueue()
		default:
			return
		}
	}
}

func (so *socket) fillQueue() {
	b := batches.Get().(*batch)
	defer b.release()
	var err error
	if b.entries, err = so.sub.Read(so.server.ctx, b.entries); err != nil {
		so.server.Log.Warn("socket could not catch up", "error", err)
		so.close(protocol.CloseResume, reasonResume)
		return
	}
	frames := b.encode()
	so.mu.Lock()
	defer so.mu.Unlock()
	if !so.closing && len(b.entries) > 0 {
		so.queue, so.unread = append(so.queue, frames...), true
	}
}

// writeWaiting writes at the client's pace. When the client stalls it begins the
// close, and goes on writing for as long as that takes.
func (so *socket) writeWaiting(frames []byte) error {
	for len(frames) > 0 {
		if err := so.SetWriteDeadline(time.Now().Add(so.server.PingInterval)); err != nil {
			return err
		}
		n, err := so.Conn.Write(frames[:min(len(frames), writeChunk)])
		if frames = frames[n:]; err == nil {
			if len(frames) > 0 {
				so.hear() // it is reading, and cannot answer a ping that waits behind all this
			}
			continue
		}
		so.mu.Lock()
		stalled := errors.Is(err, os.ErrDeadlineExceeded) && !so.closing
		if stalled {
			so.server.metrics.Stalled.Inc()
			so.closeLocked(protocol.CloseResume, reasonResume)
		}
		so.mu.Unlock()
		if !stalled {
			return err
		}
	}
	return nil
}
