package mcp

import (
	"context"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// session is one connection to a server.
type session struct {
	*sdk.ClientSession
	cancel context.CancelFunc
}

func connect(ctx context.Context, transport sdk.Transport) (*session, error) {
	// An SSE connection lives only as long as its context, so that cannot have a deadline.
	ctx, cancel := context.WithCancel(ctx)
	defer time.AfterFunc(stepTimeout, cancel).Stop()

	client := sdk.NewClient(
		&sdk.Implementation{Name: "larkpal", Version: "1"},
		&sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}},
	)
	connected, err := client.Connect(ctx, transport, nil)
	if err != nil {
		cancel()
		return nil, err
	}
	return &session{ClientSession: connected, cancel: cancel}, nil
}

func (s *session) close() {
	_ = s.Close() // it fails when the server has gone, which is just as good
	s.cancel()
}
