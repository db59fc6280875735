//go:build !linux

package ws

import "net"

// kernelWriter takes nothing on this system, so the pump does all the writing.
type kernelWriter struct{}

func newKernelWriter(net.Conn) kernelWriter { return kernelWriter{} }

func (kernelWriter) write([]byte) int { return 0 }
