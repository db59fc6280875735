package chattest

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
)

// Dig returns what is at a path such as items.0.name in decoded JSON, or nil.
func Dig(value any, path string) any {
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		object, _ := value.(Object)
		items, _ := value.([]any)
		if i, err := strconv.Atoi(step); err == nil && i < len(items) {
			value = items[i]
		} else {
			value = object[step]
		}
	}
	return value
}

// Data returns what is at a path in the data of an answer from /api/v1.
func (r *Response) Data(path string) any { return Dig(r.JSON["data"], path) }

// ID returns the id of the resource in an answer from /api/v1.
func (r *Response) ID() string {
	r.t.Helper()
	id, _ := r.Data("id").(string)
	if id == "" {
		r.t.Fatalf("got %v, want a resource", r)
	}
	return id
}

// WantData fails the test unless the answer's data has all that the JSON has.
func (r *Response) WantData(want string) *Response {
	r.t.Helper()
	WantJSON(r.t, r.JSON["data"], want)
	return r
}

// WantJSON fails the test unless got has all that the JSON has. Its objects may have more fields.
func WantJSON(t testing.TB, got any, want string) {
	t.Helper()
	var wanted any
	if err := json.Unmarshal([]byte(want), &wanted); err != nil {
		t.Fatal(err)
	}
	if !includes(got, wanted) {
		t.Errorf("got %.2000s, want %s", encode(got), want)
	}
}

func includes(got, want any) bool {
	switch want := want.(type) {
	case Object:
		fields, ok := got.(Object)
		for name, value := range want {
			field, present := fields[name]
			ok = ok && present && includes(field, value)
		}
		return ok
	case []any:
		items, ok := got.([]any)
		ok = ok && len(items) == len(want)
		for i := range want {
			ok = ok && includes(items[i], want[i])
		}
		return ok
	default:
		return got == want
	}
}
