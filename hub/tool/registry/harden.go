package registry

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// firstPause comes before the first retry, and doubles for each further one.
	firstPause = 200 * time.Millisecond
	// slack keeps a caller's timeout behind the tool's own, whose error says more.
	slack = 5 * time.Second
)

// harden gives a tool what [Registry.Resolve] promises. Its Timeout, which was that of one try, becomes that of all.
func (r *Registry) harden(t tool.Tool, retries int) tool.Tool {
	if !t.Repeatable {
		retries = 0
	}
	bare := t
	t.Timeout = time.Duration(retries+1)*t.Timeout + firstPause<<retries + slack
	t.Call = checked(t.Parameters, func(ctx context.Context, arguments json.RawMessage) (string, error) {
		for try := 0; ; try++ {
			output, err := r.try(ctx, bare, arguments)
			if try == retries || !tool.IsTransient(err) {
				return run.BoundToolOutput(output), err
			}
			if !hub.Sleep(ctx, firstPause<<try) {
				return "", ctx.Err()
			}
		}
	})
	return t
}

func (r *Registry) try(ctx context.Context, t tool.Tool, arguments json.RawMessage) (string, error) {
	limited, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()
	output, err := t.Call(limited, arguments)
	switch _, public := errors.AsType[*protocol.Error](err); {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case limited.Err() != nil && !protocol.HasCode(err, protocol.CodeMCPTimeout):
		return "", tool.Transient(protocol.Errorf(protocol.CodeToolTimeout, "the tool did not finish within %v", t.Timeout))
	case public:
		return "", err
	}
	r.parts.Log.ErrorContext(ctx, "tool failed", "tool", t.Name, "error", err)
	return "", protocol.Errorf(protocol.CodeToolFailed, "the tool failed; the server's log says why")
}

func checked(parameters json.RawMessage, call tool.Func) tool.Func {
	return func(ctx context.Context, arguments json.RawMessage) (string, error) {
		arguments, err := tool.CheckArguments(parameters, arguments)
		if err != nil {
			return "", err
		}
		return call(ctx, arguments)
	}
}
