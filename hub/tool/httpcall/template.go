// Package httpcall makes an HTTP request of a template and a model's arguments.
// Each argument is escaped for its place, and none can change the host.
package httpcall

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/tool/secret"
	"github.com/larkpal/larkpal/protocol"
)

// Template is a request with {{placeholders}}, each the name of a secret or of a parameter.
type Template struct {
	Method, URL string
	Headers     map[string]string
	// Body is an object or an array with placeholders in its strings, or a string that is the whole text.
	Body json.RawMessage
}

var (
	placeholder = regexp.MustCompile(`\{\{\s*([\pL\pN_.-]+)\s*\}\}`)
	origin      = regexp.MustCompile(`^(?i)https?://[^/?#]*`)
	tokenLike   = regexp.MustCompile(`[\w+/.-]{12}`)

	// reserved are the headers that say where a request goes and where it ends.
	reserved = []string{"host", "content-length", "transfer-encoding", "connection", "accept-encoding"}
)

// Origin returns a URL's scheme, host and port.
func Origin(address string) string { return strings.ToLower(origin.FindString(address)) }

// CheckTarget refuses a config.url or config.headers that cannot be sent.
func CheckTarget(address string, headers map[string]string) error {
	host := Origin(address)
	switch parsed, err := url.Parse(escapeRest(address)); {
	case strings.Contains(host, "{{"):
		return blame("config.url", protocol.Phrasef("must not have a placeholder in its host"))
	case host == "" || err != nil || parsed.Hostname() == "":
		return blame("config.url", protocol.Phrasef("must be a URL such as https://api.example.com/path"))
	case parsed.User != nil:
		return blame("config.url", protocol.Phrasef("must not hold a user or a password: put them in a header"))
	}
	seen := map[string]bool{}
	for name, value := range headers {
		lower := strings.ToLower(name)
		if !httpguts.ValidHeaderFieldName(name) || slices.Contains(reserved, lower) || seen[lower] {
			return blame("config.headers", protocol.Phrasef("cannot have %.100q, or has it twice", name))
		}
		if seen[lower] = true; strings.ContainsFunc(value, unicode.IsControl) {
			return blame("config.headers."+name, protocol.Phrasef("must be one line"))
		}
	}
	return nil
}

// Check refuses a template that no arguments could make a request of.
func (t Template) Check() error {
	switch {
	case t.Body != nil && t.IsSafe():
		return blame("config.body", protocol.Phrasef("cannot be sent with GET or HEAD"))
	case strings.HasPrefix(t.contentType(), "multipart/"):
		return blame("config.headers", protocol.Phrasef("cannot ask for a multipart body"))
	}
	return CheckTarget(t.URL, t.Headers)
}

func blame(field string, problem protocol.Phrase) error {
	return protocol.Errorf(protocol.CodeInvalid, "%s %v", field, problem).At(field, nil)
}

// IsSafe reports whether the method is one that changes nothing.
func (t Template) IsSafe() bool { return t.method() == "GET" || t.method() == "HEAD" }

func (t Template) method() string { return cmp.Or(t.Method, "GET") }

func (t Template) contentType() string {
	for name, value := range t.Headers {
		if strings.EqualFold(name, "Content-Type") {
			return strings.ToLower(value)
		}
	}
	return ""
}

// Placeholders returns the names that the template uses, sorted.
func (t Template) Placeholders() []string {
	var body any
	_ = json.Unmarshal(t.Body, &body) // and back, since a name may be written with \u escapes
	var names []string
	for _, text := range slices.AppendSeq([]string{t.URL, string(protocol.Marshal(body))}, maps.Values(t.Headers)) {
		for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
			names = append(names, match[1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// IsPlaceholder reports whether a name can stand between braces.
func IsPlaceholder(name string) bool { return wholly("{{"+name+"}}") == name && name != "" }

// wholly returns the name of the placeholder that is all of text, or "".
func wholly(text string) string {
	if match := placeholder.FindStringSubmatch(text); match != nil && match[0] == text {
		return match[1]
	}
	return ""
}

// CarriesCredential reports whether a header has one written out, and not only a placeholder for it.
func CarriesCredential(name, value string) bool {
	literal := placeholder.ReplaceAllString(value, " ")
	hasScheme := strings.HasPrefix(value, "Bearer ") || strings.HasPrefix(value, "Basic ")
	return (secret.IsCredential(name) || hasScheme) && (literal == value || tokenLike.MatchString(literal)) || value == catalog.Masked
}
