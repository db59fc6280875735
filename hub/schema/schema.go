// Package schema checks JSON against a JSON Schema, and names the fields at fault.
package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/larkpal/larkpal/protocol"
)

// maxFaults bounds the fields that one error names.
const maxFaults = 20

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct{ compiled *jsonschema.Schema }

// Compile reads a schema, of draft 2020-12 unless it says otherwise. It follows no reference out of the document.
func Compile(document []byte) (*Schema, error) {
	const location = "mem:///schema"
	parsed, err := Parse(document)
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(location, parsed); err != nil {
		return nil, err
	}
	if _, found := findVastNumber(parsed); found {
		return nil, errors.New("a number in it has too many digits")
	}
	compiled, err := compiler.Compile(location)
	if misfit, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if failure, ok := errors.AsType[*jsonschema.ValidationError](misfit.Err); ok {
			for len(failure.Causes) > 0 {
				failure = failure.Causes[0]
			}
			return nil, failure // the first leaf says it all
		}
	}
	if err != nil {
		return nil, err
	}
	return &Schema{compiled}, nil
}

// Parse decodes JSON into the form that Check takes, in which numbers keep their digits.
func Parse(data []byte) (any, error) { return jsonschema.UnmarshalJSON(bytes.NewReader(data)) }

// Whole drops the fraction of a number such as 5.0, which is an integer to a schema but not
// to encoding/json. It returns any other value as it is.
func Whole(value any) any {
	number, _ := value.(json.Number)
	if whole, fraction, ok := strings.Cut(string(number), "."); ok && strings.Trim(fraction, "0") == "" {
		return json.Number(whole)
	}
	return value
}

// Check returns nil, or a [protocol.CodeInvalid] with its fields. It shows no
// string that was sent for a free-text field, since that may be a secret.
func (s *Schema) Check(value any) error {
	if steps, found := findVastNumber(value); found {
		path, _ := locate(value, steps)
		return protocol.Errorf(protocol.CodeInvalid, "%v has too many digits", subject(path)).At(path, nil)
	}
	failure, ok := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(value))
	if !ok {
		return nil
	}
	fields := faults(failure, value)
	slices.SortStableFunc(fields, func(a, b protocol.FieldError) int { return cmp.Compare(a.Field, b.Field) })
	err := protocol.Errorf(protocol.CodeInvalid, "%v %v", subject(fields[0].Field), fields[0].Problem)
	err.Fields = fields[:min(len(fields), maxFaults)]
	return err
}

func subject(field string) any {
	if field == "" {
		return protocol.Phrasef("the whole value")
	}
	return field
}

// faults returns at least one fault.
func faults(failure *jsonschema.ValidationError, root any) (fields []protocol.FieldError) {
	path, value := locate(root, failure.InstanceLocation)
	each := func(names []string, problem protocol.Phrase) []protocol.FieldError {
		for _, name := range names {
			fields = append(fields, protocol.FieldError{Field: child(path, name), Problem: problem})
		}
		return fields
	}
	switch k := failure.ErrorKind.(type) {
	case *kind.Required:
		return each(k.Missing, protocol.Phrasef("is required"))
	case *kind.AdditionalProperties:
		return each(k.Properties, protocol.Phrasef("is not a known field"))
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range failure.Causes {
			fields = append(fields, faults(cause, root)...)
		}
	}
	if len(fields) > 0 {
		return fields
	}
	return []protocol.FieldError{{Field: path, Problem: problem(failure.ErrorKind), Rejected: shown(failure.ErrorKind, value)}}
}

func problem(failure jsonschema.ErrorKind) protocol.Phrase {
	number := func(r *big.Rat) string {
		f, _ := r.Float64()
		return fmt.Sprintf("%.15g", f)
	}
	switch k := failure.(type) {
	case *kind.Type:
		wanted := slices.DeleteFunc(slices.Clone(k.Want), func(name string) bool { return name == "null" && len(k.Want) > 1 })
		return protocol.Phrasef("must be of type %s", strings.Join(wanted, ", "))
	case *kind.Enum:
		return protocol.Phrasef("must be one of %s", protocol.Marshal(k.Want))
	case *kind.Const:
		return protocol.Phrasef("must be %s", protocol.Marshal(k.Want))
	case *kind.MinLength:
		return protocol.Phrasef("must have at least %d characters", k.Want)
	case *kind.MaxLength:
		return protocol.Phrasef("must have at most %d characters", k.Want)
	case *kind.MinItems:
		return protocol.Phrasef("must have at least %d items", k.Want)
	case *kind.MaxItems:
		return protocol.Phrasef("must have at most %d items", k.Want)
	case *kind.MaxProperties:
		return protocol.Phrasef("must have at most %d items", k.Want)
	case *kind.UniqueItems:
		return protocol.Phrasef("must not have an item twice")
	case *kind.Minimum:
		return protocol.Phrasef("must be at least %s", number(k.Want))
	case *kind.Maximum:
		return protocol.Phrasef("must be at most %s", number(k.Want))
	case *kind.ExclusiveMinimum:
		return protocol.Phrasef("must be more than %s", number(k.Want))
	case *kind.ExclusiveMaximum:
		return protocol.Phrasef("must be less than %s", number(k.Want))
	case *kind.Pattern:
		return protocol.Phrasef("must match %s", k.Want)
	default:
		return protocol.Phrasef("breaks the schema's rule %q", strings.Join(failure.KeywordPath(), "."))
	}
}

// shown returns what an error may repeat of a value.
func shown(failure jsonschema.ErrorKind, value any) any {
	const maxShown = 64
	switch value := value.(type) {
	case map[string]any, []any:
		return nil
	case string:
		if _, chosen := failure.(*kind.Enum); !chosen || len(value) > maxShown {
			return nil
		}
	}
	return value
}

// locate follows the steps of a JSON pointer, and spells them as in a.b[2].c.
func locate(value any, steps []string) (path string, found any) {
	for _, step := range steps {
		switch holder := value.(type) {
		case []any:
			i, _ := strconv.Atoi(step) // the validator made it from an index
			path, value = path+"["+step+"]", holder[i]
		case map[string]any:
			path, value = child(path, step), holder[step]
		}
	}
	return path, value
}

func child(path, name string) string {
	return strings.TrimPrefix(fmt.Sprintf("%s.%.100s", path, name), ".")
}
