package tool_test

import (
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
