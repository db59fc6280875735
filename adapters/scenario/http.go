package scenario

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/larkpal/larkpal/adapters/egress"
	"github.com/larkpal/larkpal/hub/kit"
)

// maxResponse leaves room for a scenario that is quoted inside an MCP message.
const maxResponse = 4 * kit.MaxDocument

// get fetches {address}/scenarios/{name}.
func (p *Provider) get(ctx context.Context, name string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.address.JoinPath("scenarios", name).String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	res, err := p.client(ctx).Do(req)
	if err != nil {
		return nil, egress.WithoutURL(err)
	}
	defer res.Body.Close()
	switch res.StatusCode {
	case http.StatusOK:
		return io.ReadAll(res.Body)
	case http.StatusNotFound:
		return nil, errUnknown
	default:
		return nil, fmt.Errorf("status %d", res.StatusCode)
	}
}

// client returns a client for one fetch.
func (p *Provider) client(ctx context.Context) *http.Client {
	return &http.Client{
		Transport:     guarded{ctx, egress.WithHeaders(p.transport, p.address, p.headers)},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// guarded bounds each response. Requests end with ctx, also those with which the
// MCP SDK takes leave of a silent server.
type guarded struct {
	ctx  context.Context
	next http.RoundTripper
}

func (g guarded) RoundTrip(req *http.Request) (*http.Response, error) {
	res, err := g.next.RoundTrip(req.WithContext(g.ctx))
	if err == nil {
		res.Body = http.MaxBytesReader(nil, res.Body, maxResponse)
	}
	return res, err
}
