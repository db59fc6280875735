package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/larkpal/larkpal/adapters/egress"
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

// Dialer connects to registered servers. All fields are required.
type Dialer struct {
	Egress *egress.Clients
	// Sandbox returns what stdio servers run in, and Home is their home and working directory.
	Sandbox func() (*sandbox.Sandbox, error)
	Home    string
}

// Dial implements [mcpserver.Dialer].
func (d Dialer) Dial(ctx context.Context, tenant string, spec mcpserver.Spec) (mcpserver.Connection, error) {
	if spec.Transport == mcpserver.Stdio {
		return d.launch(ctx, spec.Config)
	}
	endpoint, err := url.Parse(spec.Config.URL)
	if err != nil {
		return nil, egress.WithoutURL(err)
	}
	client := *d.Egress.Client(tenant)
	client.Transport = watchful{egress.WithHeaders(client.Transport, endpoint, spec.Config.Headers)}
	var transport sdk.Transport = &sdk.StreamableClientTransport{Endpoint: spec.Config.URL, HTTPClient: &client, DisableStandaloneSSE: true}
	if spec.Transport == mcpserver.SSE {
		transport = &sdk.SSEClientTransport{Endpoint: spec.Config.URL, HTTPClient: &client}
	}
	s, err := connect(ctx, transport)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// turnedAwayKey holds an *atomic.Bool in the context of a call, which is set if the call cannot have run.
type turnedAwayKey struct{}

// watchful notices a server that has gone or forgotten the session, and bounds the answers that the SDK reads whole.
type watchful struct{ next http.RoundTripper }

func (w watchful) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := w.next.RoundTrip(r)
	if errors.Is(err, egress.ErrPrivate) {
		return nil, egress.ErrPrivate // without the address, which would tell what a name resolves to
	}
	if turnedAway, ok := r.Context().Value(turnedAwayKey{}).(*atomic.Bool); ok && r.Method == http.MethodPost {
		failure, failed := errors.AsType[*net.OpError](err)
		// The specification says 404 for an unknown session, and many servers say 400.
		turnedAway.Store(failed && failure.Op == "dial" || err == nil &&
			(response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusBadRequest && r.Header.Get("Mcp-Session-Id") != ""))
	}
	if err == nil && (response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")) {
		response.Body = http.MaxBytesReader(nil, response.Body, sdk.DefaultMaxEventSize)
	}
	return response, err
}

// child is a session with a process of our own.
type child struct {
	*session
	stop func()
}

func (c child) Close() {
	c.stop()
	c.session.Close()
}

func (d Dialer) launch(ctx context.Context, config mcpserver.Config) (mcpserver.Connection, error) {
	box, err := d.Sandbox()
	if err == nil {
		err = os.MkdirAll(d.Home, 0o700)
	}
	if err != nil {
		return nil, err
	}
	running, kill := context.WithCancel(context.WithoutCancel(ctx))
	cmd := box.Command(running, sandbox.Policy{Host: true, Network: true, Write: []string{d.Home}}, d.Home, append([]string{config.Command}, config.Args...)...)
	cmd.Env = sandbox.Environment(d.Home, os.Getenv("PATH"))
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
