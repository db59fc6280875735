package workflow

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/larkpal/larkpal/hub/schema"
	"github.com/larkpal/larkpal/protocol"
)

// A value is decoded JSON whose numbers are json.Number. None is ever modified.

const (
	// MaxValue bounds the bytes of an execution's inputs, and of what one node reads and gives.
	MaxValue = 1 << 20
	maxDepth = 100
)

var (
	errValueSize  = protocol.Errorf(protocol.CodeWorkflowNode, "a value can be at most %d bytes", MaxValue)
	errValueDepth = protocol.Errorf(protocol.CodeWorkflowNode, "a value can be nested at most %d deep", maxDepth)
)

// measure returns about the size of a value's JSON. It gives up once that is over limit.
func measure(value any, limit int) (int, *protocol.Error) { return measureAt(value, limit, 0) }

func measureAt(value any, limit, depth int) (size int, err *protocol.Error) {
	if depth > maxDepth {
		return 0, errValueDepth
	}
	add := func(name string, inner any) bool {
		var n int
		n, err = measureAt(inner, limit-size, depth+1)
		size += len(name) + n
		return err == nil
	}
	switch size = 1; value := value.(type) {
	case string:
		size += len(value)
	case json.Number:
		size += len(value)
	case []any:
		for _, item := range value {
			if !add("", item) {
				break
			}
		}
	case map[string]any:
		for name, field := range value {
			if !add(name, field) {
				break
			}
		}
	}
	if err == nil && size > limit {
		err = errValueSize
	}
	return size, err
}

// asText returns a string as it is, and any other value as JSON.
func asText(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	return string(protocol.Marshal(value))
}

// parseOrText returns the value that text is the JSON of, or else the text.
func parseOrText(text string) any {
	if value, err := schema.Parse([]byte(text)); err == nil {
		return value
	}
	return text
}

var fence = regexp.MustCompile("(?i)^```+[ \t]*(?:json[c5]?)?")

// parseAnswer is parseOrText for what a model wrote, which is trimmed and may be in a code fence.
func parseAnswer(text string) any {
	text = strings.TrimSpace(text)
	if opening := fence.FindString(text); opening != "" && strings.HasSuffix(text[len(opening):], "```") {
		if value, err := schema.Parse([]byte(strings.TrimRight(text[len(opening):], "`"))); err == nil {
			return value
		}
	}
	return parseOrText(text)
}
