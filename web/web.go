// Package web serves the console, which is embedded in the binary.
package web

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/klauspost/compress/gzhttp"
)

// files holds what `npm run build` left in dist, which may be nothing.
//
//go:embed all:dist unbuilt.html
var files embed.FS

// contentSecurityPolicy allows nothing inline and nothing from another host.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Handler serves the console's files, and its page for every path without an
// extension, since the page does its own routing. In a binary built without
// the console, the page says how to get it. Text is sent compressed.
func Handler() http.Handler { return handler(files) }

func handler(files fs.FS) http.Handler {
	page := "dist/index.html"
	if !isFile(files, page) {
		page = "unbuilt.html"
	}
	// The defaults favour speed, and make the first load a tenth larger. A browser fetches each file once.
	compress, _ := gzhttp.NewWrapper(gzhttp.EnableZstd(false), gzhttp.CompressionLevel(7)) // it fails only for a bad option
	return compress(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-cache")

		name := "dist" + path.Clean("/"+r.URL.Path)
		switch {
		case path.Ext(name) == "":
			name = page
		case strings.Contains(name, "/.") || !isFile(files, name):
			http.NotFound(w, r)
			return
		case strings.HasPrefix(name, "dist/assets/"): // named by their content's hash
			header.Set("Cache-Control", "public, max-age=31536000, immutable")
		}
		http.ServeFileFS(w, r, files, name)
	}))
}

func isFile(files fs.FS, name string) bool {
	info, err := fs.Stat(files, name)
	return err == nil && info.Mode().IsRegular()
}
