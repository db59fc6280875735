package ws

import (
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// kernelWriter writes to a connection without ever waiting. It is not safe for concurrent use.
type kernelWriter struct {
	conn syscall.RawConn

	// The argument and result of attempt, which is made once so that a write allocates nothing.
	data    []byte
	written int
	attempt func(fd uintptr)
}

// newKernelWriter returns nil if conn cannot be written that way.
func newKernelWriter(conn net.Conn) *kernelWriter {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return nil
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil
	}
	k := &kernelWriter{conn: raw}
	k.attempt = k.send
	return k
}

// send cannot block, so it skips the scheduler's preparations for a call that
// might. Those would wake the runtime's monitor thread at every flush.
func (k *kernelWriter) send(fd uintptr) {
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(&k.data[0])), uintptr(len(k.data)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
	if errno == 0 {
		k.written = int(n)
	}
}

// write returns how much of data the kernel took. An error counts as nothing
// taken: the ordinary write that follows will meet it again.
func (k *kernelWriter) write(data []byte) int {
	if k == nil || len(data) == 0 {
		return 0
	}
	k.data, k.written = data, 0
	_ = k.conn.Control(k.attempt)
	k.data = nil
	return k.written
}
