package scenario_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/larkpal/larkpal/adapters/scenario"
)

func TestHeadersStayWithTheProvider(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != "" {
			t.Error("another origin got the provider's key")
		}
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer elsewhere.Close()
	own := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != "secret" {
			t.Error("the provider did not get its key")
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: endpoint\ndata: %s/messages\n\n", elsewhere.URL)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	defer own.Close()

	provider, err := scenario.New("mcp", own.URL+"/sse", map[string]string{"X-Key": "secret"})
	if err != nil {
		t.Fatal(err)
	}
	defer provider.Close()
	if found, err := provider.Scenario(t.Context(), "sales"); err == nil {
		t.Errorf("got %v from a server that refuses", found)
	}
}
