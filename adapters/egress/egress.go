// Package egress makes the HTTP clients for URLs that the operator did not write.
package egress

import (
	"errors"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
)

// What a request's error wraps when it was not let through.
var (
	ErrPrivate  = errors.New("the address is not a public one")
	ErrRedirect = errors.New("the server redirects to another host, or too often")
)

const (
	maxRedirects      = 10
	maxIdlePerHost    = 256
	maxResponseHeader = 256 << 10
	dialTimeout       = 15 * time.Second
)

var public = ssrf.New()

// Policy lists the networks that may be reached besides the public Internet.
type Policy []netip.Prefix

// Allows classifies an address.
func (p Policy) Allows(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return public.SafeAddr(address) == nil || slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(address) })
}

// Transport checks each address as it is dialled, so neither DNS nor a redirect
// gets round it. It uses no proxy, which would hide the address.
func (p Policy) Transport() *http.Transport {
	dialer := &net.Dialer{Timeout: dialTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		if target, err := netip.ParseAddrPort(address); err != nil || !p.Allows(target.Addr()) {
			return ErrPrivate
		}
		return nil
	}}
	transport := newTransport()
	transport.Proxy, transport.DialContext = nil, dialer.DialContext
	return transport
}

func newTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost, transport.MaxResponseHeaderBytes = 4*maxIdlePerHost, maxIdlePerHost, maxResponseHeader
	return transport
}

// Clients are the clients for the URLs that admins give. They are shared, have
// no timeout, and follow redirects only within an origin, since requests carry secrets.
type Clients struct {
	operator      string
	free, guarded *http.Client
}

// New returns clients with which the operator's tenant reaches anything, and any other what the policy allows.
func New(operatorTenant string, policy Policy) *Clients {
	return &Clients{
		operator: operatorTenant,
		free:     &http.Client{Transport: newTransport(), CheckRedirect: withinOrigin},
		guarded:  &http.Client{Transport: policy.Transport(), CheckRedirect: withinOrigin},
	}
}

// Client returns a tenant's client.
func (c *Clients) Client(tenant string) *http.Client {
	if tenant == c.operator {
		return c.free
	}
	return c.guarded
}

// Close drops the idle connections.
func (c *Clients) Close() error {
	c.free.CloseIdleConnections()
	c.guarded.CloseIdleConnections()
	return nil
}

func withinOrigin(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects || !sameOrigin(next.URL, via[0].URL) {
		return ErrRedirect
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// WithHeaders adds headers to the requests for one origin, and to no others.
func WithHeaders(next http.RoundTripper, origin *url.URL, headers map[string]string) http.RoundTripper {
	return withHeaders{next, origin, maps.Clone(headers)}
}

type withHeaders struct {
	next    http.RoundTripper
	origin  *url.URL
	headers map[string]string
}

func (w withHeaders) RoundTrip(r *http.Request) (*http.Response, error) {
	if sameOrigin(r.URL, w.origin) {
		r = r.Clone(r.Context())
		for name, value := range w.headers {
			r.Header.Set(name, value)
		}
	}
	return w.next.RoundTrip(r)
}

// WithoutURL drops the URL from a client's error, since it may hold a token.
func WithoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
