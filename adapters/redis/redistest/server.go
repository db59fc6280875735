// Package redistest runs real Redis servers for tests and benchmarks: alone,
// under Sentinel or as a cluster, on free loopback ports and without persistence.
package redistest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/larkpal/larkpal/adapters/porttest"
)

// ErrNotInstalled says that the machine has no Redis server.
var ErrNotInstalled = errors.New("redis-server is not installed")

// Require ends a test whose Redis did not start. A machine without Redis skips
// the test, unless CI is "true".
func Require(t testing.TB, startErr error) {
	t.Helper()
	if errors.Is(startErr, ErrNotInstalled) && os.Getenv("CI") != "true" {
		t.Skip(startErr)
	}
	if startErr != nil {
		t.Fatal(startErr)
	}
}

// Server is a Redis process. It must be closed.
type Server struct {
	access  access
	dir     string
	port    string
	args    []string
	process *exec.Cmd
}

// Start starts a server that keeps its files in a new folder under dir.
func Start(dir string, options ...Option) (*Server, error) {
	access, err := newAccess(dir, options)
	if err != nil {
		return nil, err
	}
	return start(dir, access, nil)
}

// start runs a server with these further lines in its configuration file.
func start(dir string, access access, config []string, args ...string) (*Server, error) {
	s := &Server{access: access, args: args}
	var err error
	if s.port, err = porttest.Reserve(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp(dir, "redis-"); err != nil {
		return nil, err
	}
	config = append(append([]string{"bind 127.0.0.1", `save ""`, "logfile redis.log"}, access.config(s.port)...), config...)
	if err = os.WriteFile(filepath.Join(s.dir, "redis.conf"), []byte(strings.Join(config, "\n")+"\n"), 0o600); err == nil {
		err = s.Resume()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Resume starts the server again after Crash, empty and on its port.
func (s *Server) Resume() error {
	process := exec.Command("redis-server", append([]string{"./redis.conf"}, s.args...)...)
	process.Dir, process.Env = s.dir, []string{"LC_ALL=C"}
	if err := process.Start(); errors.Is(err, exec.ErrNotFound) {
		return ErrNotInstalled
	} else if err != nil {
		return err
	}
	s.process = process
	if err := eventually(func() error { _, err := s.Do("PING"); return err }); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "redis.log"))
		return fmt.Errorf("redis-server did not start: %w\n%s", err, log)
	}
	return nil
}

// Crash kills the server.
func (s *Server) Crash() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
		s.process = nil
	}
}

// Close stops the server and removes its files.
func (s *Server) Close() {
	s.Crash()
	os.RemoveAll(s.dir)
}

// KillPubSub closes the connection of every subscriber.
func (s *Server) KillPubSub() error {
	_, err := s.Do("CLIENT", "KILL", "TYPE", "pubsub")
	return err
}

// PID returns the id of the server's process.
func (s *Server) PID() int { return s.process.Process.Pid }

// Addr returns the server's host and port.
func (s *Server) Addr() string { return net.JoinHostPort("127.0.0.1", s.port) }

// URL returns the server's address, with all that a client needs to be let in.
func (s *Server) URL() string { return s.access.url("", s.Addr(), nil) }

// Do runs one command and returns its RESP2 reply.
func (s *Server) Do(args ...any) (any, error) {
	// go-redis would log each refusal while the server starts.
	probe, err := net.Dial("tcp", s.Addr())
	if err != nil {
		return nil, err
	}
	probe.Close()
	client := goredis.NewClient(&goredis.Options{
		Addr: s.Addr(), Username: s.access.user, Password: s.access.password, TLSConfig: s.access.tls,
		Protocol: 2, MaxRetries: -1, DisableIdentity: true,
	})
	defer client.Close()
	return client.Do(context.Background(), args...).Result()
}

// await waits until the reply to a command contains want.
func (s *Server) await(want string, args ...any) error {
	return eventually(func() error { return s.says(want, args...) })
}

func (s *Server) says(want string, args ...any) error {
	reply, err := s.Do(args...)
	if err == nil && !strings.Contains(fmt.Sprint(reply), want) {
		return fmt.Errorf("%v at %s lacks %q: %v", args, s.Addr(), want, reply)
	}
	return err
}

func eventually(try func() error) (err error) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if err = try(); err == nil {
			break
		}
	}
	return err
}
