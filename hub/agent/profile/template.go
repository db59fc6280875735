package profile

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/larkpal/larkpal/protocol"
)

// maxSystemPrompt bounds the bytes of a system prompt with its variables in place.
const maxSystemPrompt = 1 << 20

var placeholder = regexp.MustCompile(`^\s*([\pL\pN_.-]+)\s*\}\}`)

// render replaces each {{name}} with a variable: a string as it is, and anything else
// as JSON. A value is never read as a template. \{{ stands for the braces themselves.
func render(template string, variables map[string]json.RawMessage) (string, *protocol.Error) {
	var out strings.Builder
	for rest, found := template, true; found; {
		var text string
		text, rest, found = strings.Cut(rest, "{{")
		switch literal, escaped := strings.CutSuffix(text, `\`); {
		case !found:
			out.WriteString(text)
		case escaped:
			out.WriteString(literal + "{{")
		default:
			line := func() int { return 1 + strings.Count(template[:len(template)-len(rest)], "\n") }
			match := placeholder.FindStringSubmatch(rest)
			if match == nil {
				return "", protocol.Errorf(protocol.CodeAgentTemplate, `line %d of the system prompt has a {{ that begins no {{name}}; write \{{ for the braces themselves`, line())
			}
			value, ok := variables[match[1]]
			if !ok {
				return "", protocol.Errorf(protocol.CodeAgentTemplate, "line %d of the system prompt uses %.100q, which is not one of the agent's variables", line(), match[1])
			}
			out.WriteString(text + show(value))
			rest = rest[len(match[0]):]
		}
		if out.Len() > maxSystemPrompt {
			return "", protocol.Errorf(protocol.CodeAgentInvalid, "with its variables in place, a system prompt can be at most %d bytes", maxSystemPrompt)
		}
	}
	return out.String(), nil
}

func show(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
