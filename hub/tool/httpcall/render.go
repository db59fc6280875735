package httpcall

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

// Request is ready to be sent.
type Request struct {
	Method, URL string
	Headers     map[string]string
	Body        string
}

// values are what placeholders stand for. An argument that was left out is nil.
type values map[string]any

// Render fills the template in. Unless it has a body, the arguments that no placeholder
// takes go into the query for GET, HEAD and DELETE, and otherwise are the body.
func (t Template) Render(parameters tool.Outline, arguments map[string]any, secrets map[string]string) (r Request, err error) {
	v, spare := values{}, maps.Clone(arguments)
	for _, name := range t.Placeholders() {
		switch {
		case secrets[name] != "":
			v[name] = secrets[name]
		case parameters.Declares(name):
			v[name] = arguments[name]
		default:
			return r, protocol.Errorf(protocol.CodeToolFailed, "{{%s}} is neither one of the tool's parameters nor one of its secrets", name)
		}
		delete(spare, name)
	}
	if len(parameters.Properties) > 0 && parameters.Additional == nil {
		maps.DeleteFunc(spare, func(name string, _ any) bool { return !parameters.Declares(name) })
	}

	r.Method = t.method()
	if r.Headers, err = v.headers(t.Headers); err != nil {
		return r, err
	}
	var query map[string]any
	var kind string
	switch {
	case t.Body != nil:
		r.Body, kind, err = v.body(t.Body, t.contentType())
	case t.IsSafe() || r.Method == "DELETE": //nolint:usestdlibvars // the hub does not import net/http
		query = spare
	default:
		r.Body, kind = encode(spare, t.contentType()), jsonType
	}
	if err != nil {
		return r, err
	}
	if kind != "" && t.contentType() == "" {
		r.Headers["Content-Type"] = kind
	}
	r.URL, err = v.url(t.URL, query)
	return r, err
}

// fill replaces each placeholder once, so that a value which looks like one stays text.
func (v values) fill(template string, escape func(string) string) string {
	return placeholder.ReplaceAllStringFunc(template, func(found string) string { return escape(text(v[wholly(found)])) })
}

// lacks reports whether a template is only the placeholder of an argument that was left out.
func (v values) lacks(template string) bool {
	name := wholly(template)
	return name != "" && v[name] == nil
}

func text(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	}
	return string(protocol.Marshal(value))
}

func verbatim(text string) string { return text }

func (v values) url(template string, spare map[string]any) (string, error) {
	host := origin.FindString(template)
	rest, _, _ := strings.Cut(template[len(host):], "#")
	path, query, _ := strings.Cut(rest, "?")

	segments := strings.Split(path, "/")
	for i, segment := range segments {
		match := placeholder.FindStringSubmatch(segment)
		if match == nil {
			continue
		}
		// Some servers decode a slash before they resolve dots.
		plain := v.fill(segment, verbatim)
		if steps := strings.FieldsFunc(plain, func(r rune) bool { return r == '/' || r == '\\' }); len(steps) == 0 || plain == "." || slices.Contains(steps, "..") {
			return "", refuse(match[1], protocol.Phrasef("goes into the URL's path, so it must not be empty or lead to another folder"))
		}
		segments[i] = v.fill(segment, url.PathEscape)
	}

	var pairs []string
	spare = maps.Clone(spare)
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if pair != "" && !v.lacks(value) {
			pairs = append(pairs, v.fill(pair, url.QueryEscape))
		}
		name, _ = url.QueryUnescape(name)
		delete(spare, name) // what the admin has fixed stays so
	}
	if more := form(spare); more != "" {
		pairs = append(pairs, more)
	}
	return escapeRest(strings.TrimSuffix(host+strings.Join(segments, "/")+"?"+strings.Join(pairs, "&"), "?")), nil
}

// escapeRest escapes what a URL cannot hold after its origin. Left to net/url,
// one such character would have it undo the escapes in the rest of the path.
func escapeRest(address string) string {
	var escaped strings.Builder
	escaped.WriteString(origin.FindString(address))
	for _, c := range []byte(address[escaped.Len():]) {
		if c <= ' ' || c > '~' || strings.IndexByte("\"<>\\^`{|}", c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

func (v values) headers(templates map[string]string) (map[string]string, error) {
	headers := map[string]string{}
	for name, template := range templates {
		escape := verbatim
		if strings.EqualFold(name, "Cookie") && wholly(template) == "" {
			escape = strings.NewReplacer(";", "%3B", " ", "%20", ",", "%2C").Replace
		}
		for _, match := range placeholder.FindAllStringSubmatch(template, -1) {
			if strings.ContainsFunc(text(v[match[1]]), unicode.IsControl) {
				return nil, refuse(match[1], protocol.Phrasef("goes into a header, so it must be one line"))
			}
		}
		if !v.lacks(template) {
			headers[name] = v.fill(template, escape)
		}
	}
	return headers, nil
}

// form encodes fields as a query. An array gives its name once for each item.
func form(fields map[string]any) string {
	encoded := url.Values{}
	for name, value := range fields {
		items, isArray := value.([]any)
		if !isArray && value != nil {
			items = []any{value}
		}
		for _, item := range items {
			encoded.Add(name, text(item))
		}
	}
	return encoded.Encode()
}

func refuse(name string, problem protocol.Phrase) error {
	return protocol.Errorf(protocol.CodeInvalid, "%s %v", name, problem).At("arguments."+name, nil)
}
