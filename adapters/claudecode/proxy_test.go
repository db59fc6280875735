package claudecode

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
)

func TestProxyServesOnlyMessagesAndOnlyDuringARun(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(keyHeader) != "real" || r.URL.Path != "/base/v1/messages" {
			w.WriteHeader(http.StatusTeapot)
		}
	}))
	defer upstream.Close()
	base, _ := url.Parse(upstream.URL + "/base")
	p, err := newProxy(base, "real", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer p.close()
	check := func(path, token string, want int) {
		t.Helper()
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, p.url+path, nil)
		request.Header.Set(keyHeader, token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("%s with %q: status %d, want %d", path, token, response.StatusCode, want)
		}
	}
	revoke := p.admit("token")
	check("/v1/messages", "token", http.StatusOK)
	check("/v1/messages", "other", http.StatusUnauthorized)
	check("/v1/files", "token", http.StatusNotFound)
	check("/v1/messages/batches", "token", http.StatusNotFound)
	revoke()
	check("/v1/messages", "token", http.StatusUnauthorized)
}
