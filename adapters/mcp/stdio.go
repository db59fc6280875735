package mcp

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/larkpal/larkpal/adapters/sandbox"
	"github.com/larkpal/larkpal/hub/tool/mcpserver"
)

const (
	// exitGrace is how long a server has to exit once its input is closed.
	exitGrace = time.Second
	// writeTimeout frees a call from a server that has stopped reading.
	writeTimeout = 10 * time.Second
	maxComplaint = 1500 // bytes of a server's standard error
)

// child is a session with a process of our own.
type child struct {
	*session
	stop func()
}

func (c child) Close() {
	c.stop()
	c.session.Close()
}

// Launch starts a stdio server in its home. The connection must be closed, even after ctx has ended.
// An error quotes what the server printed, which may hold its secrets.
func Launch(ctx context.Context, box *sandbox.Sandbox, home string, config mcpserver.Config) (mcpserver.Connection, error) {
	running, kill := context.WithCancel(context.WithoutCancel(ctx))
	cmd := box.Command(running, sandbox.Policy{Host: true, Network: true, Write: []string{home}}, home, append([]string{config.Command}, config.Args...)...)
	cmd.Env = sandbox.Environment(home, os.Getenv("PATH"))
	for name, value := range config.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	complaint := &sandbox.Clip{Limit: maxComplaint}
	cmd.Stderr = complaint
	process, stdin, stdout, err := sandbox.StartPiped(cmd)
	if err != nil {
		kill()
		return nil, err
	}
	stop := func() {
		stdin.Close()
		defer time.AfterFunc(exitGrace, kill).Stop()
		_ = process.Wait() // its death shows in its session
		stdout.Close()
	}
	s, err := connect(ctx, &sdk.IOTransport{Reader: stdout, Writer: impatient{stdin}})
	if err != nil {
		if stop(); complaint.Lines() != "" {
			err = fmt.Errorf("%w; the server said: %s", err, complaint.Lines())
		}
		return nil, err
	}
	return child{s, stop}, nil
}

// impatient gives each write to a pipe a deadline.
type impatient struct{ io.WriteCloser }

func (w impatient) Write(p []byte) (int, error) {
	if err := w.WriteCloser.(*os.File).SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return 0, err
	}
	return w.WriteCloser.Write(p)
}
