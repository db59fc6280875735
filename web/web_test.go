package web

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
)

func get(t *testing.T, h http.Handler, path string) *httptest.ResponseRecorder {
	t.Helper()
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	if policy := w.Header().Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("GET %s: policy %q is not strict", path, policy)
	}
	if w.Header().Get("X-Content-Type-Options") != "nosniff" {
		t.Errorf("GET %s: sniffing is allowed", path)
	}
	return w
}

func TestBuiltConsole(t *testing.T) {
	h := handler(fstest.MapFS{
		"dist/.gitkeep":           {},
		"dist/index.html":         {Data: []byte("the page")},
		"dist/assets/main-1a2.js": {Data: []byte("the script")},
		"unbuilt.html":            {Data: []byte("make build")},
	})
	for _, tt := range []struct {
		path              string
		status            int
		body, kind, cache string
	}{
		{"/", 200, "the page", "text/html", "no-cache"},
		{"/c/conv_abc", 200, "the page", "text/html", "no-cache"},
		{"/assets/", 200, "the page", "text/html", "no-cache"},
		{"/assets/main-1a2.js", 200, "the script", "javascript", "immutable"},
		{"/assets/main-old.js", 404, "not found", "text/plain", "no-cache"},
		{"/.gitkeep", 404, "not found", "text/plain", "no-cache"},
		{"/../unbuilt.html", 404, "not found", "text/plain", "no-cache"},
	} {
		w := get(t, h, tt.path)
		if w.Code != tt.status || !strings.Contains(w.Body.String(), tt.body) ||
			!strings.Contains(w.Header().Get("Content-Type"), tt.kind) ||
			!strings.Contains(w.Header().Get("Cache-Control"), tt.cache) {
			t.Errorf("GET %s = %d %q %v, want %+v", tt.path, w.Code, w.Body, w.Header(), tt)
		}
	}
}

func TestWithoutConsole(t *testing.T) {
	page, err := fs.ReadFile(files, "unbuilt.html")
	if err != nil {
		t.Fatal(err)
	}
	w := get(t, handler(fstest.MapFS{"dist/.gitkeep": {}, "unbuilt.html": {Data: page}}), "/")
	if w.Code != http.StatusOK || !strings.Contains(w.Body.String(), "make build") {
		t.Errorf("GET / = %d %q, want a page that names `make build`", w.Code, w.Body)
	}
}

func TestEmbeddedPage(t *testing.T) {
	w := get(t, Handler(), "/")
	if w.Code != http.StatusOK || !strings.Contains(w.Body.String(), "<title>LarkPal</title>") {
		t.Errorf("GET / = %d %q, want LarkPal's page", w.Code, w.Body)
	}
}
