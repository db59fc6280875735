package claudecode

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/larkpal/larkpal/adapters/sandbox"
	"github.com/larkpal/larkpal/hub/run"
)

const (
	// maxLine is generous because a line may quote the whole of a file that a tool changed, twice.
	maxLine   = 128 << 20
	maxStderr = 2 << 10
)

// process is one CLI, with the MCP servers that were started for it.
// A nil process is one that is not alive.
type process struct {
	settings settings
	folder   folder
	bounds   bounds
	token    string
	started  time.Time
	lent     map[string]toolbox // by the server's name
	// lostServer says that an MCP connection has broken, which a new process mends.
	lostServer atomic.Bool

	ctx    context.Context // its end kills everything
	cancel context.CancelFunc
	tasks  sync.WaitGroup
	cli    *sandbox.Process
	stderr sandbox.Clip

	sending sync.Mutex
	stdin   io.Writer
	lines   chan *line // closed at the end of the output
	readErr error      // set by then

	// These belong to the run that has the process.
	transcript  transcript
	initialized bool
}

func (p *process) start(cmd *exec.Cmd) error {
	p.stderr.Limit, cmd.Stderr = maxStderr, &p.stderr
	cli, stdin, stdout, err := sandbox.StartPiped(cmd)
	if err != nil {
		return err
	}
	p.cli, p.stdin, p.lines = cli, stdin, make(chan *line)
	p.tasks.Go(func() {
		defer stdout.Close()
		p.readErr = p.read(stdout)
		p.kill()
		p.readErr = cmp.Or(p.readErr, cli.Wait())
		close(p.lines)
	})
	return nil
}

func (p *process) read(stdout io.Reader) error {
	scanner := bufio.NewScanner(stdout)
	scanner.Buffer(make([]byte, 64<<10), maxLine)
	for scanner.Scan() {
		// What does not fit is of a kind that we have no use for, and is left zero.
		l := new(line)
		_ = json.Unmarshal(scanner.Bytes(), l)
		select {
		case p.lines <- l:
		case <-p.ctx.Done():
		}
	}
	return scanner.Err()
}

// send writes a line. It blocks until the CLI reads or dies, and a death shows in lines.
func (p *process) send(message any) {
	p.sending.Lock()
	defer p.sending.Unlock()
	if json.NewEncoder(p.stdin).Encode(message) != nil {
		p.kill()
	}
}

// death says why lines was closed.
func (p *process) death() error {
	return fmt.Errorf("the CLI has exited: %w: %s", cmp.Or(p.readErr, io.EOF), &p.stderr)
}

// fits reports whether the process can take a run, given the stored transcript's size.
func (p *process) fits(want settings, stored int64) bool {
	return p.alive() && !p.lostServer.Load() && reflect.DeepEqual(p.settings, want) &&
		p.transcript.stored == stored && // or another node has had a turn
		want.budget == 0 // the CLI counts a budget from its start, and ours is per run
}

func (p *process) alive() bool { return p != nil && p.ctx.Err() == nil && !p.cli.Exited() }

func (p *process) kill() {
	if p != nil {
		p.cancel()
	}
}

// close kills the process and waits until nothing is left of it.
func (p *process) close() {
	if p != nil {
		p.kill()
		p.tasks.Wait()
		_ = run.RemoveDir(string(p.folder)) // what is left goes with the state directory
	}
}
