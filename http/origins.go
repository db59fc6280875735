package http

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/rs/cors"

	"github.com/larkpal/larkpal/http/limit"
)

// Origins says which web pages may use the API, for CORS and for the WebSocket alike.
type Origins struct{ cors *cors.Cors }

// NewOrigins allows the server's own pages and those of the listed origins. An
// entry may have one * in it, or be just that.
func NewOrigins(allowed []string) *Origins {
	options := cors.Options{
		AllowedOrigins: allowed,
		AllowedMethods: []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete},
		AllowedHeaders: []string{"Authorization", "Cache-Control", "Content-Type", "Idempotency-Key", "Last-Event-ID", requestIDHeader},
		ExposedHeaders: append(limit.Headers[:], "Retry-After", requestIDHeader, "X-Run-Id", "X-Session-Id"),
		MaxAge:         600,
	}
	if len(allowed) == 0 {
		options.AllowOriginFunc = func(string) bool { return false } // the library's default is to allow all
	}
	return &Origins{cors.New(options)}
}

// Allowed reports whether a request comes from an allowed page, or from no page at all.
func (o *Origins) Allowed(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	page, err := url.Parse(origin)
	return origin == "" || err == nil && strings.EqualFold(page.Host, r.Host) || o.cors.OriginAllowed(r)
}
