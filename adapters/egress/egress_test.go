package egress_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/larkpal/larkpal/adapters/egress"
)

func TestPolicyClassifiesAddresses(t *testing.T) {
	policy := egress.Policy{netip.MustParsePrefix("10.1.0.0/16")}
	for address, want := range map[string]bool{
		"93.184.216.34": true, "2606:2800:220:1::1": true, "10.1.2.3": true, "::ffff:10.1.2.3": true,
		"127.0.0.1": false, "0.0.0.0": false, "10.2.0.1": false, "172.16.0.1": false, "192.168.0.1": false, "169.254.0.1": false,
		"100.64.0.1": false, "224.0.0.1": false, "::1": false, "::": false, "::ffff:127.0.0.1": false, "fe80::1%eth0": false,
		"fd00::1": false, "64:ff9b::7f00:1": false, "2002:7f00:1::": false,
	} {
		if got := policy.Allows(netip.MustParseAddr(address)); got != want {
			t.Errorf("Allows(%s) = %v", address, got)
		}
	}
}

func TestRedirectsAreCheckedWhenDialled(t *testing.T) {
	inside := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the server was reached") }))
	defer inside.Close()
	outside := httptest.NewServer(http.RedirectHandler(inside.URL, http.StatusFound))
	defer outside.Close()

	// Both are on loopback, so the policy stops allowing that after the first request.
	policy := egress.Policy{netip.MustParsePrefix("127.0.0.1/32")}
	client := &http.Client{Transport: policy.Transport(), CheckRedirect: func(*http.Request, []*http.Request) error {
		policy[0] = netip.Prefix{}
		return nil
	}}
	response, err := client.Get(outside.URL)
	if err == nil {
		response.Body.Close()
	}
	if !errors.Is(err, egress.ErrPrivate) || policy[0].IsValid() {
		t.Errorf("got %v, want the redirect refused", err)
	}
}
