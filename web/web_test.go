package web

import (
	"compress/gzip"
	"io"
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

func TestTextIsCompressed(t *testing.T) {
	script := strings.Repeat("console.log(1);", 1000)
	h := handler(fstest.MapFS{"dist/assets/main.js": {Data: []byte(script)}})
	if w := get(t, h, "/assets/main.js"); w.Body.String() != script || w.Header().Get("Vary") != "Accept-Encoding" {
		t.Errorf("a client without gzip got %v", w.Header())
	}

	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/assets/main.js", nil)
	r.Header.Set("Accept-Encoding", "gzip")
	h.ServeHTTP(w, r)
	unzipped, err := gzip.NewReader(w.Body)
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := io.ReadAll(unzipped); string(text) != script || w.Header().Get("Content-Encoding") != "gzip" {
		t.Errorf("got %d bytes with %v", len(text), w.Header())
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
