package ws

import (
	"net"
	"unsafe"

	"golang.org/x/sys/unix"
)

// kernelWriter writes to a connection without ever waiting. It holds the bare
// descriptor, so it must not be used once the connection is closed. The zero
// value takes nothing.
type kernelWriter struct {
	fd   int32
	open bool
}

// newKernelWriter returns the zero value if conn has no descriptor of its own, as with TLS.
func newKernelWriter(conn net.Conn) (k kernelWriter) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { k = kernelWriter{int32(fd), true} })
		}
	}
	return k
}

// write returns how much of data the kernel took. An error counts as nothing
// taken: the ordinary write that follows will meet it again.
func (k kernelWriter) write(data []byte) int {
	if !k.open || len(data) == 0 {
		return 0
	}
	// The call cannot block, so it skips the scheduler's preparations for one that
	// might. Those would wake the runtime's monitor thread at every flush.
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(k.fd), uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}
