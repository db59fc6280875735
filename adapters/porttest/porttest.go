// Package porttest finds loopback ports for programs that must be told where to listen.
package porttest

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// The range is below that from which Linux and macOS give ports to connections and to listeners on port 0.
const firstPort, ports = 20000, 12000

// claims are UDP sockets on the reserved numbers, which is how other processes know of them.
var claims sync.Map

// Reserve returns a free TCP port. For as long as this process lives, neither the kernel nor
// another caller gives it out, so a server can bind it late, and again after a crash.
func Reserve() (string, error) {
	for range 100 {
		port := strconv.Itoa(firstPort + rand.IntN(ports))
		claim, err := net.ListenPacket("udp", "127.0.0.1:"+port)
		if err != nil {
			continue
		}
		claims.Store(port, claim)
		if probe, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			return port, probe.Close()
		}
	}
	return "", errors.New("no loopback port is free")
}
