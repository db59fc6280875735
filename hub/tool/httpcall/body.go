package httpcall

import (
	"cmp"
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"strings"

	"github.com/larkpal/larkpal/hub/schema"
	"github.com/larkpal/larkpal/protocol"
)

const (
	jsonType = "application/json"
	formType = "application/x-www-form-urlencoded"
	textType = "text/plain; charset=utf-8"
)

var (
	// jsonPiece is a string, or a placeholder outside any.
	jsonPiece = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|` + placeholder.String())
	jsonStart = regexp.MustCompile(`^\s*(\[|\{\s*["}])`)
)

// body returns the text of a body, and its type for a template that gives none.
func (v values) body(template json.RawMessage, contentType string) (body, kind string, err error) {
	parsed, err := schema.Parse(template)
	if err != nil {
		return "", "", err
	}
	whole, isText := parsed.(string)
	if !isText {
		return encode(v.tree(parsed), contentType), jsonType, nil
	}
	if jsonStart.MatchString(whole) {
		kind = jsonType
	}
	switch kind = cmp.Or(contentType, kind, textType); {
	case strings.Contains(kind, "json"):
		return jsonPiece.ReplaceAllStringFunc(whole, v.piece), kind, nil
	case strings.HasPrefix(kind, formType):
		return v.fill(whole, url.QueryEscape), kind, nil
	case strings.Contains(kind, "xml"), strings.Contains(kind, "html"):
		return v.fill(whole, html.EscapeString), kind, nil
	}
	return v.fill(whole, verbatim), kind, nil
}

// tree fills in a JSON value. A string that is only a placeholder takes its argument's type.
func (v values) tree(template any) any {
	switch template := template.(type) {
	case string:
		if name := wholly(template); name != "" {
			return v[name]
		}
		return v.fill(template, verbatim)
	case []any:
		for i, item := range template {
			template[i] = v.tree(item)
		}
	case map[string]any:
		for name, field := range template {
			if text, ok := field.(string); ok && v.lacks(text) {
				delete(template, name)
			} else {
				template[name] = v.tree(field)
			}
		}
	}
	return template
}

// piece fills in a match of jsonPiece.
func (v values) piece(piece string) string {
	if name := wholly(piece); name != "" {
		return string(protocol.Marshal(v[name]))
	}
	return v.fill(piece, func(text string) string {
		quoted := protocol.Marshal(text)
		return string(quoted[1 : len(quoted)-1])
	})
}

func encode(value any, contentType string) string {
	if fields, ok := value.(map[string]any); ok && strings.HasPrefix(contentType, formType) {
		return form(fields)
	}
	return string(protocol.Marshal(value))
}
