package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"
)

// Why a job was killed.
var (
	ErrTime   = errors.New("the job took too long")
	ErrMemory = errors.New("the job took too much memory")
	ErrOutput = errors.New("the job wrote too much")
)

const (
	jobVariable    = "LARKPAL_JOB"
	memoryVariable = "LARKPAL_JOB_MEMORY"
	// exitRefused is the status of a job whose Main has returned an error.
	exitRefused   = 3
	maxComplaint  = 4 << 10
	jobNiceness   = 5
	weighInterval = 10 * time.Millisecond
)

// Job is work that cannot be trusted to stop or to stay small, and so is done by a
// copy of this program. The package that declares one calls Serve in its init,
// which lets any main, and any test binary, be that copy.
type Job struct {
	Name string
	Main func(input io.Reader, output io.Writer) error
}

// Limits are what a job is killed for passing. All are required.
type Limits struct {
	Time time.Duration
	// Memory is in resident bytes, and needs Linux's /proc. Output is in bytes too.
	Memory, Output int
}

// Refusal is the text of the error that a job's Main returned.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Serve does the job and exits if this process was started for it, and otherwise returns.
func (j Job) Serve() {
	if os.Getenv(jobVariable) != j.Name {
		return
	}
	_ = syscall.Setpriority(syscall.PRIO_PGRP, 0, jobNiceness) // by group, since on Linux each thread has its own
	if memory, err := strconv.ParseInt(os.Getenv(memoryVariable), 10, 64); err == nil {
		debug.SetMemoryLimit(memory / 4 * 3) // so that it is not killed for garbage
	}
	if err := j.Main(os.Stdin, os.Stdout); err != nil {
		fmt.Fprint(os.Stderr, err)
		syscall.Exit(exitRefused)
	}
	syscall.Exit(0) // os.Exit would linger for a second under the race detector
}

// Run does the job in a process of low priority that has none of our environment,
// and returns its output. Main's error comes back as a [Refusal].
func (j Job) Run(ctx context.Context, limits Limits, input io.Reader) ([]byte, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	defer time.AfterFunc(limits.Time, func() { kill(ErrTime) }).Stop()

	output, complaint := &capped{room: limits.Output, full: func() { kill(ErrOutput) }}, &Clip{Limit: maxComplaint}
	cmd := exec.CommandContext(ctx, self)
	cmd.Dir, cmd.Env = "/", []string{jobVariable + "=" + j.Name, memoryVariable + "=" + strconv.Itoa(limits.Memory)}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, output, complaint
	p, err := Start(cmd)
	if err == nil {
		p.weigh(limits.Memory, func() { kill(ErrMemory) })
		err = p.Wait()
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case cmd.ProcessState.ExitCode() == exitRefused:
		return nil, Refusal(complaint.String())
	case err != nil:
		return nil, fmt.Errorf("the job %s crashed: %w", j.Name, err)
	}
	return output.data.Bytes(), nil
}

// weigh watches the process's memory until it exits. No resource limit could do
// that for a Go program, which reserves far more than it uses.
func (p *Process) weigh(limit int, exceeded func()) {
	for ticks := time.Tick(weighInterval); ; {
		select {
		case <-p.done:
			return
		case <-ticks:
		}
		var size, resident, shared int
		pages, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.PID))
		if _, err := fmt.Sscan(string(pages), &size, &resident, &shared); err == nil && (resident-shared)*os.Getpagesize() > limit {
			exceeded()
		}
	}
}

// capped keeps what is written until there is no more room.
type capped struct {
	data bytes.Buffer
	room int
	full func()
}

func (c *capped) Write(p []byte) (int, error) {
	if c.room -= len(p); c.room < 0 {
		c.full()
		return 0, ErrOutput
	}
	return c.data.Write(p)
}
