//go:build !linux

package sandbox

// Conceal does nothing on this system.
func Conceal() error { return nil }
