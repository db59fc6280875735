package kit

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// MaxDocument bounds the bytes of an MCP file, a scenario and a plugin's manifest.
const MaxDocument = 1 << 20

// document is JSON that a person wrote. Its errors give a line and a column, and quote nothing, as it may hold keys.
type document string

// decode passes over fields that value does not have.
func (d document) decode(value any) error {
	err := json.Unmarshal([]byte(d), value)
	if malformed, ok := errors.AsType[*json.SyntaxError](err); ok {
		return d.faultAt(int(malformed.Offset)-1, "this is not valid JSON: look for a comment, or a comma, quote or bracket out of place")
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return d.faultAt(int(mistyped.Offset)-1, "this value must be "+jsonType(mistyped.Type))
	}
	return err
}

// decodeStrictly refuses them, for where a misspelt field would lift a limit.
func (d document) decodeStrictly(value any) error {
	if err := d.decode(value); err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(string(d)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(value); err != nil {
		field, _ := strconv.Unquote(strings.TrimPrefix(err.Error(), "json: unknown field "))
		return d.fault("there is no such field", field)
	}
	return nil
}

func jsonType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Int:
		return "a whole number"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
}

// fault reports a problem at the first key whose path ends with keys, or else at the start.
func (d document) fault(problem string, keys ...string) error {
	decoder := json.NewDecoder(strings.NewReader(string(d)))
	decoder.UseNumber()
	offset, _ := find(decoder, nil, keys)
	if offset > 0 {
		offset += strings.IndexByte(string(d[offset:]), '"')
	}
	return d.faultAt(offset, problem)
}

// find reads one value, which is at path, and returns the offset of the token before the wanted key.
func find(decoder *json.Decoder, path, wanted []string) (offset int, found bool) {
	opening, _ := decoder.Token() // the document has been decoded, so it is well formed
	if _, nested := opening.(json.Delim); !nested || len(wanted) == 0 {
		return 0, false
	}
	for decoder.More() {
		inner := path
		if opening == json.Delim('{') {
			offset = int(decoder.InputOffset())
			key, _ := decoder.Token()
			if inner = append(path, fmt.Sprint(key)); slices.Equal(inner[max(0, len(inner)-len(wanted)):], wanted) { //nolint:gocritic // path is a stack
				return offset, true
			}
		}
		if offset, found = find(decoder, inner, wanted); found {
			return offset, true
		}
	}
	_, _ = decoder.Token() // the closing bracket
	return 0, false
}

func (d document) faultAt(offset int, problem string) error {
	before := string(d[:max(0, offset)])
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return fmt.Errorf("line %d, column %d: %s", strings.Count(before, "\n")+1, utf8.RuneCountInString(line)+1, problem)
}
