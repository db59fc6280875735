package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/protocol"
)

// The shortest values that are hidden. Shorter ones, such as the "true" of DEBUG=true,
// turn up in innocent text, and hiding them there would spoil it.
const (
	minCredential = 4
	minOther      = 8
)

// maxQuoting is how deeply JSON within JSON is looked into.
const maxQuoting = 5

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// Redactor hides secrets that the far end echoes, as they are or in a common encoding.
type Redactor struct{ replacer *strings.Replacer }

// NewRedactor returns the Redactor of a spec whose secrets have been revealed.
func NewRedactor(spec catalog.Secretive) Redactor {
	var forms []string
	spec.MapSecrets(func(field, value string) string {
		shortest := minOther
		if IsCredential(field) {
			shortest = minCredential
		}
		if len(value) >= shortest {
			forms = append(forms, encodings(value)...)
		}
		for _, part := range parts(field, value) {
			if len(part) >= minOther {
				forms = append(forms, encodings(part)...)
			}
		}
		return value
	})
	if len(forms) == 0 {
		return Redactor{}
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) // the first that matches wins
	var pairs []string
	for _, form := range slices.Compact(forms) {
		pairs = append(pairs, form, catalog.Masked)
	}
	return Redactor{strings.NewReplacer(pairs...)}
}

// parts returns what a server may take out of a value: a token after its scheme, a cookie, a password.
func parts(field, value string) (parts []string) {
	if unescaped, err := url.QueryUnescape(value); err == nil {
		parts = append(parts, unescaped)
	}
	if address, err := url.Parse(value); err == nil {
		password, _ := address.User.Password()
		parts = append(parts, password)
	}
	if !IsCredential(field) {
		return parts
	}
	for word := range strings.FieldsSeq(strings.ReplaceAll(value, ";", " ")) {
		_, assigned, _ := strings.Cut(word, "=")
		login, _ := base64.StdEncoding.DecodeString(word)
		_, password, _ := strings.Cut(string(login), ":")
		parts = append(parts, word, assigned, password)
	}
	return parts
}

func encodings(value string) []string {
	return []string{value, url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value), base64.StdEncoding.EncodeToString([]byte(value))}
}

// Text redacts any text, also where it quotes a secret with JSON's escapes.
func (r Redactor) Text(text string) string {
	if r.replacer == nil {
		return text
	}
	return r.text(text, maxQuoting)
}

func (r Redactor) text(text string, levels int) string {
	if levels > 0 && strings.Contains(text, `\`) {
		text = r.quoted(text, levels)
	}
	return r.replacer.Replace(text)
}

// JSON redacts the strings of a JSON value, which stays valid.
func (r Redactor) JSON(value json.RawMessage) json.RawMessage {
	if r.replacer == nil || value == nil {
		return value
	}
	return json.RawMessage(r.quoted(string(value), maxQuoting))
}

func (r Redactor) quoted(text string, levels int) string {
	return jsonString.ReplaceAllStringFunc(text, func(literal string) string {
		var content string
		if json.Unmarshal([]byte(literal), &content) != nil {
			return literal
		}
		if redacted := r.text(content, levels-1); redacted != content {
			return string(protocol.Marshal(redacted))
		}
		return literal
	})
}
