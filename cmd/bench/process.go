package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// shutdownLimit is how long a child has to exit before it is killed.
const shutdownLimit = 15 * time.Second

// process is the load generator's handle on a child.
type process struct {
	name    string
	url     string
	cmd     *exec.Cmd
	control *rpc.Client
}

// startProcess returns once the child listens. The child stops when ctx ends,
// and the caller must then wait for it.
func startProcess(ctx context.Context, name string, spec Spec, home string, env []string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	conn, childEnd, err := controlPair()
	if err != nil {
		return nil, err
	}
	p := &process{name: name, cmd: exec.CommandContext(ctx, self), control: rpc.NewClient(conn)}
	p.cmd.Env = append([]string{specVariable + "=" + string(encoded), "HOME=" + home, "TMPDIR=" + home}, env...)
	p.cmd.Dir, p.cmd.Stderr, p.cmd.ExtraFiles = home, os.Stderr, []*os.File{childEnd}
	p.cmd.Cancel, p.cmd.WaitDelay = p.control.Close, shutdownLimit
	err = p.cmd.Start()
	childEnd.Close()
	if err != nil {
		return nil, errors.Join(err, p.control.Close())
	}
	if err := p.call("URL", none{}, &p.url); err != nil {
		p.control.Close()
		return nil, cmp.Or(p.wait(), err)
	}
	return p, nil
}

// call runs a method of the child's [Control]. A nil reply is discarded.
func (p *process) call(method string, arg, reply any) error {
	if err := p.control.Call("Control."+method, arg, reply); err != nil {
		return fmt.Errorf("%s: %s: %w", p.name, method, err)
	}
	return nil
}

func (p *process) pid() int { return p.cmd.Process.Pid }

func (p *process) wait() error {
	_ = p.cmd.Wait() // it reports the end of the context, which is how a child is stopped
	if !p.cmd.ProcessState.Success() {
		return fmt.Errorf("%s: %s", p.name, p.cmd.ProcessState)
	}
	return nil
}

func controlPair() (net.Conn, *os.File, error) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	conn, err := fileConn(os.NewFile(uintptr(fds[0]), "control"))
	return conn, os.NewFile(uintptr(fds[1]), "control"), err
}

// fileConn takes over a socket.
func fileConn(file *os.File) (net.Conn, error) {
	defer file.Close()
	return net.FileConn(file)
}
