//go:build !linux

package kernel

// send takes nothing on this system, which leaves all to the ordinary write.
func send(uintptr, []byte) int { return 0 }
