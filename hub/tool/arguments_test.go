package tool_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/larkpal/larkpal/hub/tool"
)

func TestCheckArguments(t *testing.T) {
	const plain = `{"required":["a"],"properties":{"a":{"type":"number","minimum":0},"b":{"type":"string","default":"x"},"c":{"type":["string","null"]}}}`
	const tree = `{"properties":{"children":{"items":{"$ref":"#"}}}}`
	doubling := []byte(`{"$ref":"#/$defs/0","$defs":{"60":{}`)
	for i := range 60 {
		doubling = fmt.Appendf(doubling, `,"%d":{"allOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]}`, i, i+1)
	}
	for _, c := range []struct{ parameters, arguments, want string }{
		{plain, `{"a":12345678901234567890}`, `{"a":12345678901234567890,"b":"x"}`},
		{plain, `{"a":1e-308,"b":null}`, `{"a":1e-308,"b":"x"}`},
		{plain, `{"a":1,"c":null}`, `{"a":1,"b":"x","c":null}`},
		{plain, `{"a":null}`, "a must be of type number"},
		{plain, `{"a":1e9999999}`, "a has too many digits"},
		{plain, `[]`, "one JSON object"},
		{tree, `{"children":[{"children":[]}]}`, `{"children":[{"children":[]}]}`},
		{string(doubling) + "}}", `{}`, "too long"},
		{`{"properties":{"a":{"pattern":"(?=x)"}}}`, `{"a":"y"}`, `{"a":"y"}`},
	} {
		got, err := tool.CheckArguments([]byte(c.parameters), []byte(c.arguments))
		if string(got) != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %s, %v; want %s", c.arguments, got, err, c.want)
		}
	}
}

func TestTypedTakesWholeNumbersWithAFraction(t *testing.T) {
	double := tool.Typed(func(_ context.Context, in struct{ N int }) (int, error) { return 2 * in.N, nil })
	for arguments, want := range map[string]string{`{"n":10}`: "20", `{"n":10.0}`: "20", `{"n":10.05}`: ""} {
		if got, err := double(t.Context(), []byte(arguments)); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", arguments, got, err, want)
		}
	}
}
