package kernel

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// send cannot block, so it skips the scheduler's preparations for a call that
// might. Those would wake the runtime's monitor thread at every flush.
func send(fd uintptr, data []byte) int {
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}
