// Package pgtest runs a real PostgreSQL server for tests and benchmarks, on a
// free loopback port and with its data in a temporary folder.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/larkpal/larkpal/adapters/porttest"
)

// ErrNotInstalled says that the machine has no PostgreSQL server.
var ErrNotInstalled = errors.New("PostgreSQL's initdb is not installed")

// Server is a PostgreSQL process. It must be closed.
type Server struct {
	bin, dir  string
	port      string
	as        *syscall.Credential
	process   *exec.Cmd
	databases atomic.Int64
}

// Start makes a new cluster and starts it.
func Start() (*Server, error) {
	s := new(Server)
	for _, start := range []func() error{s.findPrograms, s.makeFolder, s.initialise, s.pickPort, s.Resume} {
		if err := start(); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

func (s *Server) findPrograms() error {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // Debian keeps it off PATH
	if onPath, err := exec.LookPath("initdb"); err == nil {
		found = append(found, onPath)
	}
	if len(found) == 0 {
		return ErrNotInstalled
	}
	s.bin = filepath.Dir(found[len(found)-1])
	return nil
}

func (s *Server) makeFolder() (err error) {
	if s.dir, err = os.MkdirTemp("", "larkpal-pg-"); err != nil || os.Geteuid() != 0 {
		return err
	}
	// PostgreSQL refuses to run as root.
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	s.as = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(s.dir, uid, gid)
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, name), append([]string{"-D", s.dir}, args...)...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.dir, []string{"LC_ALL=C"}, &syscall.SysProcAttr{Credential: s.as}
	return cmd
}

func (s *Server) initialise() error {
	if output, err := s.command("initdb", "-U", "larkpal", "-A", "trust", "-E", "UTF8", "--no-sync").CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return nil
}

func (s *Server) pickPort() (err error) {
	s.port, err = porttest.Reserve()
	return err
}

// Resume starts the server again after Crash, with its data and on its port.
func (s *Server) Resume() error {
	process := s.command("postgres", "-h", "127.0.0.1", "-p", s.port, "-k", "", "-N", "200")
	if err := process.Start(); err != nil {
		return err
	}
	s.process = process
	var err error
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if err = s.exec("SELECT 1"); err == nil {
			return nil
		}
	}
	return fmt.Errorf("PostgreSQL did not start: %w", err)
}

// Crash stops the server without letting it finish anything.
func (s *Server) Crash() {
	if s.process != nil {
		_ = s.process.Process.Signal(syscall.SIGQUIT)
		_ = s.process.Wait()
		s.process = nil
	}
}

// Close stops the server and removes its data.
func (s *Server) Close() {
	s.Crash()
	os.RemoveAll(s.dir)
}

// PID returns the id of the process that all of the server's others descend from.
func (s *Server) PID() int { return s.process.Process.Pid }

// URL returns the address of the default database.
func (s *Server) URL() string { return s.url("postgres") }

// NewDatabase returns the address of a new, empty database.
func (s *Server) NewDatabase() (string, error) {
	name := fmt.Sprintf("test_%d", s.databases.Add(1))
	return s.url(name), s.exec("CREATE DATABASE " + name)
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://larkpal@127.0.0.1:%s/%s?sslmode=disable", s.port, database)
}

func (s *Server) exec(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
