package knowledge

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/larkpal/larkpal/protocol"
)

// filter gives, for some fields of a document, the values of which each must have one.
type filter map[string]map[string]bool

func newFilter(given map[string]any) (filter, error) {
	f := filter{}
	for _, field := range slices.Sorted(maps.Keys(given)) {
		if given[field] == nil {
			continue
		}
		values := scalars(given[field])
		if len(values) == 0 {
			return nil, protocol.Errorf(protocol.CodeInvalid,
				"a filter is a value or a list of some, under file_type, filename, document_id or a key of the documents' metadata").At("filters."+field, given[field])
		}
		f[field] = map[string]bool{}
		for _, value := range values {
			if field == "file_type" {
				value = fileType(value)
			}
			f[field][value] = true
		}
	}
	return f, nil
}

func (f filter) passes(d *Document) bool {
	for field, allowed := range f {
		if !slices.ContainsFunc(d.values(field), func(value string) bool { return allowed[value] }) {
			return false
		}
	}
	return true
}

func (d *Document) values(field string) []string {
	switch field {
	case "file_type":
		return []string{d.FileType}
	case "filename":
		return []string{d.Filename}
	case "document_id":
		return []string{d.ID}
	}
	return scalars(d.Metadata[field])
}

// scalars returns a JSON value, or those in a list, as text, so that 2026 and "2026" are equal.
func scalars(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case json.Number:
		return []string{value.String()}
	case bool:
		return []string{strconv.FormatBool(value)}
	case []any:
		for _, item := range value {
			texts = append(texts, scalars(item)...)
		}
	}
	return texts
}

// Fields is a JSON object whose numbers keep their digits, as a long id must.
type Fields map[string]any

// UnmarshalJSON implements [json.Unmarshaler].
func (f *Fields) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode((*map[string]any)(f))
}
