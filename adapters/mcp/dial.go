// Package mcp is the client of Model Context Protocol servers. [Reach] and [Launch] make one
// connection, a [Dialer] makes them for the servers that admins register, and a [Client]
// keeps one to the server that the environment names.
//
// No call is sent twice, what a server lists and answers is bounded, and no error holds a URL.
package mcp

import (
	"context"
	"os"

	"github.com/larkpal/larkpal/adapters/egress"
	"github.com/larkpal/larkpal/adapters/sandbox"
	"github.com/larkpal/larkpal/hub/tool/mcpserver"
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
	if spec.Transport != mcpserver.Stdio {
		return Reach(ctx, *d.Egress.Client(tenant), spec)
	}
	box, err := d.Sandbox()
	if err == nil {
		err = os.MkdirAll(d.Home, 0o700)
	}
	if err != nil {
		return nil, err
	}
	return Launch(ctx, box, d.Home, spec.Config)
}
