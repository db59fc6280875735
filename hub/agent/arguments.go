package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// argumentsObject returns the JSON object that a model wrote, or else an empty one.
// Writing nothing is how some models call a tool that takes nothing.
func argumentsObject(written string) (object string, ok bool) {
	written = strings.TrimSpace(written)
	if strings.HasPrefix(written, "{") && json.Valid([]byte(written)) {
		return written, true
	}
	return "{}", written == "" || written == "null"
}

// decode reads the arguments of one of the agent's own tools.
func decode[A any](object json.RawMessage) (args A, err error) {
	err = json.Unmarshal(object, &args)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("the argument %q cannot be a JSON %s", strings.ToLower(mismatch.Field), mismatch.Value)
	}
	return args, err
}

// decoding makes a tool's Call of a function that is too brief to need cancelling.
func decoding[A any](call func(A) (string, error)) func(context.Context, json.RawMessage) (string, error) {
	return func(_ context.Context, object json.RawMessage) (string, error) {
		args, err := decode[A](object)
		if err != nil {
			return "", err
		}
		return call(args)
	}
}
