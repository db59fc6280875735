// Package kernel writes to TCP connections without ever waiting, so that the
// goroutine which publishes an event can also deliver it. That saves waking a
// goroutine for each reader, which costs about as much as the write.
package kernel

import (
	"net"
	"syscall"
)

// Descriptor returns nil if conn has none of its own, as with TLS.
func Descriptor(conn net.Conn) syscall.RawConn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return nil
	}
	raw, _ := tcp.SyscallConn() // it fails only for a TCPConn that was never opened
	return raw
}

// Send returns how much of data the kernel took. An error counts as nothing taken:
// the ordinary write that follows will meet it again. fd must stay open meanwhile.
func Send(fd uintptr, data []byte) int {
	if len(data) == 0 {
		return 0
	}
	return send(fd, data)
}
