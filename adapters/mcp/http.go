package mcp

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/larkpal/larkpal/adapters/egress"
	"github.com/larkpal/larkpal/hub/tool/mcpserver"
)

// Reach connects to a server over HTTP, until ctx ends or the connection is closed.
func Reach(ctx context.Context, client http.Client, spec mcpserver.Spec) (mcpserver.Connection, error) {
	endpoint, err := url.Parse(spec.Config.URL)
	if err != nil {
		return nil, egress.WithoutURL(err)
	}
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
