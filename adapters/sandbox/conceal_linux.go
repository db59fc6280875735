package sandbox

import "golang.org/x/sys/unix"

// Conceal hides this process's environment and memory from programs that run as
// the same user, unless that is root. It also turns off core dumps.
func Conceal() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
