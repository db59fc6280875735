package workflow

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// template is text with references in it. What they stand for is never read again.
type template struct {
	pieces     []string // around the references
	references []*reference
}

func (c *checker) template(field, text string) *template {
	pieces, references := c.split(field, text)
	return &template{pieces, references}
}

func (t *template) isReference() bool {
	return len(t.references) == 1 && strings.TrimSpace(t.pieces[0]+t.pieces[1]) == ""
}

// shape returns a value in which each string has become a *template.
func (c *checker) shape(field string, value any) any {
	switch value := value.(type) {
	case string:
		return c.template(field, value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = c.shape(fmt.Sprintf("%s[%d]", field, i), item)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(value))
		for _, name := range slices.Sorted(maps.Keys(value)) { // so that faults come in one order
			fields[name] = c.shape(fmt.Sprintf("%s.%.100s", field, name), value[name])
		}
		return fields
	default:
		return value
	}
}

// text fills in a template.
func (s *scope) text(t *template) string {
	var text strings.Builder
	for i, r := range t.references {
		text.WriteString(t.pieces[i])
		text.WriteString(asText(s.insert(r)))
	}
	text.WriteString(t.pieces[len(t.references)])
	return text.String()
}

// fill returns the value of a shape. A string that is only a reference becomes its value, of whatever type.
func (s *scope) fill(shape any) any {
	switch shape := shape.(type) {
	case *template:
		if shape.isReference() {
			return s.insert(shape.references[0])
		}
		return s.text(shape)
	case []any:
		items := make([]any, len(shape))
		for i, item := range shape {
			items[i] = s.fill(item)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(shape))
		for _, name := range slices.Sorted(maps.Keys(shape)) { // so that the same reference fails first each time
			fields[name] = s.fill(shape[name])
		}
		return fields
	default:
		return shape
	}
}
