package tool

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/larkpal/larkpal/hub/schema"
	"github.com/larkpal/larkpal/protocol"
)

// Outline is what a tool's Parameters say of the top level of its arguments.
type Outline struct {
	Type       any            `json:"type"`
	Properties map[string]any `json:"properties"`
	Required   []string       `json:"required"`
	Additional any            `json:"additionalProperties"`
}

// OutlineOf reads as much of a schema as is well formed.
func OutlineOf(parameters json.RawMessage) (o Outline) {
	decoder := json.NewDecoder(strings.NewReader(string(parameters)))
	decoder.UseNumber()
	_ = decoder.Decode(&o)
	return o
}

// Declares reports whether the schema names an argument.
func (o Outline) Declares(name string) bool { return o.Properties[name] != nil }

// CheckArguments returns arguments that fit the parameters, with the defaults filled in.
// Parameters that do not compile, as those of an MCP server may not, leave the check to the tool.
func CheckArguments(parameters, arguments json.RawMessage) (json.RawMessage, error) {
	given, err := ParseArguments(arguments)
	if err != nil {
		return nil, err
	}
	outline, rules := recentParameters.compile(parameters)
	switch {
	case rules == nil:
	case !rules.Affordable(given):
		return nil, protocol.Errorf(protocol.CodeToolSchema, "checking these arguments against the tool's parameters would take too long")
	case rules.Check(given) != nil:
		// Models often write null for an argument that they mean to leave out.
		maps.DeleteFunc(given, func(name string, value any) bool { return value == nil && !slices.Contains(outline.Required, name) })
		if err := rules.Check(given); err != nil {
			return nil, blameArguments(protocol.Public(err))
		}
	}
	for name, property := range outline.Properties {
		rules, _ := property.(map[string]any)
		if _, present := given[name]; !present && rules["default"] != nil {
			given[name] = rules["default"]
		}
	}
	return protocol.Marshal(given), nil
}

// ParseArguments decodes a JSON object, whose numbers keep their digits. Nothing is an empty one.
func ParseArguments(arguments json.RawMessage) (map[string]any, error) {
	if len(arguments) == 0 {
		return map[string]any{}, nil
	}
	parsed, _ := schema.Parse(arguments)
	if object, ok := parsed.(map[string]any); ok {
		return object, nil
	}
	return nil, protocol.Errorf(protocol.CodeInvalid, "the arguments must be one JSON object").At("arguments", nil)
}

func blameArguments(misfit *protocol.Error) error {
	err := protocol.Errorf(protocol.CodeInvalid, "the arguments do not fit the tool's parameters: %v", misfit)
	for _, field := range misfit.Fields {
		field.Field = strings.TrimSuffix("arguments."+field.Field, ".")
		err.Fields = append(err.Fields, field)
	}
	return err
}

// Typed makes a Func of one whose arguments have been checked, and whose result is JSON.
func Typed[Arguments, Result any](call func(context.Context, Arguments) (Result, error)) Func {
	return func(ctx context.Context, object json.RawMessage) (string, error) {
		given, err := ParseArguments(object)
		if err != nil {
			return "", err
		}
		for name, value := range given {
			given[name] = schema.Whole(value)
		}
		var arguments Arguments
		if err := json.Unmarshal(protocol.Marshal(given), &arguments); err != nil {
			return "", protocol.Errorf(protocol.CodeInvalid, "the arguments do not fit the tool's parameters: %v", err.Error())
		}
		result, err := call(ctx, arguments)
		if err != nil {
			return "", err
		}
		return string(protocol.Marshal(result)), nil
	}
}
