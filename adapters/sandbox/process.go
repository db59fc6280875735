package sandbox

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// outputGrace is how long something that a program left running may hold its output open.
const outputGrace = 250 * time.Millisecond

// Process is a running program.
type Process struct {
	PID int

	done chan struct{}
	err  error
}

// Start runs a command until it exits, its context ends or this program dies,
// however that happens. What the command has started is killed with it; outside
// a sandbox, that leaves out whatever has moved to another process group.
func Start(cmd *exec.Cmd) (*Process, error) {
	// The keeper leads the process group, and kills it when the kernel closes its
	// input at our death. While we live we do that ourselves: the keeper can be stopped.
	keeper := exec.Command("/bin/sh", "-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0")
	keeper.Env, keeper.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	leash, err := keeper.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := keeper.Start(); err != nil {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: keeper.Process.Pid}
	killGroup := func() error { return syscall.Kill(-keeper.Process.Pid, syscall.SIGKILL) }
	cmd.Cancel, cmd.WaitDelay = killGroup, outputGrace

	p, started := &Process{done: make(chan struct{})}, make(chan error)
	go func() {
		defer close(p.done)
		runtime.LockOSThread() // bubblewrap dies with the thread that started it
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			p.err = cmd.Wait()
		}
		_ = killGroup()
		leash.Close()
		_ = keeper.Wait() // it always dies of that signal
	}()
	if err := <-started; err != nil {
		<-p.done
		return nil, err
	}
	p.PID = cmd.Process.Pid
	return p, nil
}

// StartPiped is [Start], and also returns the command's input and output. The caller closes the output.
func StartPiped(cmd *exec.Cmd) (p *Process, stdin io.WriteCloser, stdout io.ReadCloser, err error) {
	// Not StdoutPipe, which loses what is unread when the command exits.
	stdout, childs, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, err
	}
	defer childs.Close()
	cmd.Stdout = childs
	if stdin, err = cmd.StdinPipe(); err == nil {
		p, err = Start(cmd)
	}
	if err != nil {
		return nil, nil, nil, errors.Join(err, stdout.Close())
	}
	return p, stdin, stdout, nil
}

// Run is Start and then Wait.
func Run(cmd *exec.Cmd) error {
	p, err := Start(cmd)
	if err != nil {
		return err
	}
	return p.Wait()
}

// Wait returns what [exec.Cmd.Wait] did. It may be called any number of times.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Exited reports whether Wait would return at once.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}
