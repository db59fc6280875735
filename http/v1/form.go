package v1

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/larkpal/larkpal/http/api"
	"github.com/larkpal/larkpal/hub/schema"
	"github.com/larkpal/larkpal/protocol"
)

// form reads request bodies of one type. A field is optional if it has the tag
// required:"false" or omitempty, and null is the same as leaving it out.
type form struct {
	registry huma.Registry
	ref      *huma.Schema
	// shown is the schema of what the server answers with, if a client may send that back.
	shown    *huma.Schema
	compiled func() *schema.Schema
}

// form returns nil for [none].
func (d *document) form(body, shown reflect.Type) *form {
	if body == reflect.TypeFor[none]() {
		return nil
	}
	f := &form{registry: d.registry, ref: d.schema(body)}
	if shown != nil {
		f.shown = f.resolve(d.schema(shown))
	}
	f.compiled = sync.OnceValue(func() *schema.Schema {
		compiled, err := schema.Compile(protocol.Marshal(map[string]any{"$ref": f.ref.Ref, "components": map[string]any{"schemas": d.registry}}))
		if err != nil {
			panic(fmt.Sprintf("v1: the schema of %v: %v", body, err))
		}
		return compiled
	})
	return f
}

func (f *form) read(r *request, limit int, into any) error {
	fields, err := readObject(r, limit)
	if err != nil {
		return err
	}
	return f.decode(fields, into)
}

// readObject takes an empty body as an empty object.
func readObject(r *request, limit int) (map[string]any, error) {
	body, err := api.ReadBody(r.w, r.Request, limit)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return map[string]any{}, err
	}
	if err := api.DecodeJSON(body, &struct{}{}); err != nil {
		return nil, err
	}
	return parseObject(body)
}

func parseObject(data []byte) (map[string]any, error) {
	value, err := schema.Parse(data)
	if fields, ok := value.(map[string]any); ok && err == nil {
		return fields, nil
	}
	return nil, protocol.Errorf(protocol.CodeInvalid, "the request must be a JSON object")
}

func (f *form) decode(fields map[string]any, into any) error {
	if own := f.resolve(f.ref); f.shown != nil {
		maps.DeleteFunc(fields, func(name string, _ any) bool { return own.Properties[name] == nil && f.shown.Properties[name] != nil })
	}
	f.tidy(fields, f.ref)
	if err := f.compiled().Check(fields); err != nil {
		return err
	}
	return api.DecodeJSON(protocol.Marshal(fields), into)
}

// patch applies a JSON merge patch (RFC 7396) to current, and decodes the result.
func (f *form) patch(current any, changes map[string]any, into any) error {
	fields, err := parseObject(protocol.Marshal(current))
	if err != nil {
		return err
	}
	f.merge(fields, changes, f.ref)
	return f.decode(fields, into)
}

// merge departs from the RFC in one way: JSON that the schema leaves open, such as a
// tool's parameters, is replaced whole, so that it may hold nulls and lose fields.
func (f *form) merge(fields, changes map[string]any, of *huma.Schema) {
	for name, change := range changes {
		field := f.field(of, name)
		old, wasObject := fields[name].(map[string]any)
		inner, isObject := change.(map[string]any)
		switch {
		case change == nil && field != nil:
			delete(fields, name)
		case isObject && field != nil && field.Type == huma.TypeObject:
			if !wasObject {
				old = map[string]any{}
			}
			f.merge(old, inner, field)
			fields[name] = old
		default:
			fields[name] = change
		}
	}
}

// tidy removes the nulls that stand for a struct's optional fields, and the fraction of an integer written as 5.0.
func (f *form) tidy(value any, of *huma.Schema) {
	if of = f.resolve(of); of == nil {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			switch field := of.Properties[name]; {
			case field == nil:
			case inner == nil:
				delete(value, name)
			case field.Type == huma.TypeInteger:
				value[name] = schema.Whole(inner)
			}
			f.tidy(inner, f.field(of, name))
		}
	case []any:
		for _, item := range value {
			f.tidy(item, of.Items)
		}
	}
}

// field returns the schema of an object's field, or nil if it can have no such field.
func (f *form) field(of *huma.Schema, name string) *huma.Schema {
	of = f.resolve(of)
	if field := of.Properties[name]; field != nil {
		return f.resolve(field)
	}
	anyName, _ := of.AdditionalProperties.(*huma.Schema)
	return f.resolve(anyName)
}

func (f *form) resolve(s *huma.Schema) *huma.Schema {
	if s != nil && s.Ref != "" {
		return f.registry.SchemaFromRef(s.Ref)
	}
	return s
}
