package scenario

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/larkpal/larkpal/hub/kit"
)

// codeResourceNotFound is what servers of earlier revisions of MCP say instead of "invalid params".
const codeResourceNotFound = -32002

// readResource reads larkpal://scenarios/{name} in a session of its own, which leaves none to keep alive.
func (p *Provider) readResource(ctx context.Context, name string) ([]byte, error) {
	var transport sdk.Transport = &sdk.StreamableClientTransport{
		Endpoint: p.address.String(), HTTPClient: p.client(ctx), DisableStandaloneSSE: true, MaxRetries: -1,
	}
	if kit.TransportOf(p.address) == "sse" {
		transport = &sdk.SSEClientTransport{Endpoint: p.address.String(), HTTPClient: p.client(ctx)}
	}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "larkpal", Version: "1"}, nil).Connect(ctx, transport, nil)
	if err != nil {
		return nil, p.redact(err)
	}
	defer session.Close()

	result, err := session.ReadResource(ctx, &sdk.ReadResourceParams{URI: "larkpal://scenarios/" + url.PathEscape(name)})
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && (refusal.Code == codeResourceNotFound || refusal.Code == jsonrpc.CodeInvalidParams) {
		return nil, errUnknown
	}
	if err != nil {
		return nil, p.redact(err)
	}
	if len(result.Contents) == 0 || result.Contents[0] == nil {
		return nil, errUnknown
	}
	return []byte(result.Contents[0].Text), nil
}

// redact takes the server's path and query, where a key may be, out of an error of the SDK's.
func (p *Provider) redact(err error) error {
	return errors.New(strings.ReplaceAll(err.Error(), p.address.Host+p.address.RequestURI(), p.address.Host))
}
