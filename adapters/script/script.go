// Package script runs the JavaScript of code tools: in QuickJS, which is given no way
// to reach files or the network, inside a process that is killed at its limits.
package script

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	"modernc.org/quickjs"

	"github.com/larkpal/larkpal/adapters/sandbox"
	"github.com/larkpal/larkpal/protocol"
)

const (
	maxHeap    = 64 << 20
	maxRunning = 16
)

// limits are the process's. The caller's context usually ends long before its time is up.
var limits = sandbox.Limits{Time: 10 * time.Minute, Memory: 4 * maxHeap, Output: 4 << 20}

var job = sandbox.Job{Name: "script", Main: evaluate}

func init() { job.Serve() }

// order is a job's input. Without arguments the code is only parsed.
type order struct{ Code, Arguments string }

// Interpreter implements [registry.Interpreter]. Calls beyond the 16 that it runs at once wait their turn.
type Interpreter struct{ slots *semaphore.Weighted }

// New returns an Interpreter.
func New() *Interpreter { return &Interpreter{semaphore.NewWeighted(maxRunning)} }

// Check refuses code that does not parse.
func (i *Interpreter) Check(ctx context.Context, code string) error {
	_, err := i.do(ctx, order{Code: code})
	if refusal, ok := errors.AsType[sandbox.Refusal](err); ok {
		return protocol.Errorf(protocol.CodeInvalid, "config.code is not valid JavaScript: %s", string(refusal)).At("config.code", nil)
	}
	return err
}

// Run returns what main returns: a string as it is, and anything else as JSON.
func (i *Interpreter) Run(ctx context.Context, code string, arguments json.RawMessage) (string, error) {
	output, err := i.do(ctx, order{code, string(arguments)})
	switch refusal, refused := errors.AsType[sandbox.Refusal](err); {
	case errors.Is(err, sandbox.ErrMemory), strings.HasPrefix(string(refusal), outOfMemory):
		return "", protocol.Errorf(protocol.CodeToolFailed, "the code used more than %d MiB of memory", maxHeap>>20)
	case errors.Is(err, sandbox.ErrOutput):
		return "", protocol.Errorf(protocol.CodeToolFailed, "the code returned more than %d MiB", limits.Output>>20)
	case refused:
		return "", protocol.Errorf(protocol.CodeToolFailed, "the code failed: %s", string(refusal))
	}
	return string(output), err
}

func (i *Interpreter) do(ctx context.Context, o order) ([]byte, error) {
	if err := i.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer i.slots.Release(1)
	return job.Run(ctx, limits, bytes.NewReader(protocol.Marshal(o)))
}

const (
	outOfMemory = "InternalError: out of memory"

	// prelude lets code that logs run unchanged.
	prelude = `globalThis.console = Object.fromEntries(["log", "info", "warn", "error", "debug"].map(name => [name, () => {}]))`

	// call leaves a result after "+", or a failure after "-". QuickJS throws null when it has no room for an error.
	call = `globalThis.__outcome = "-main returned a promise that never settles";
(async () => {
	if (typeof main !== "function") throw "the code must define a function main(args)";
	const result = await main(JSON.parse(%s));
	return typeof result === "string" ? result : JSON.stringify(result) ?? "null";
})().then(
	result => { __outcome = "+" + result },
	error => {
		__outcome = "-` + outOfMemory + `";
		if (error instanceof Error) __outcome = "-" + error + (error.stack?.match(/<eval>:(\d+)/)?.[1].replace(/.+/, " (line $&)") ?? "");
		else if (error !== null) __outcome = "-" + (typeof error === "string" ? error : JSON.stringify(error));
	},
); 0`
)

// evaluate runs in the child, whose exit frees everything.
func evaluate(input io.Reader, output io.Writer) error {
	var o order
	if err := json.NewDecoder(input).Decode(&o); err != nil {
		return err
	}
	vm, err := quickjs.NewVM()
	if err != nil {
		return err
	}
	vm.SetMemoryLimit(maxHeap)
	if o.Arguments == "" {
		_, err := vm.Compile(o.Code, quickjs.EvalGlobal)
		if syntax, ok := errors.AsType[*quickjs.Error](err); ok {
			return fmt.Errorf("%w (line %d)", err, syntax.LineNumber)
		}
		return err
	}
	for _, source := range []string{prelude, o.Code, fmt.Sprintf(call, protocol.Marshal(o.Arguments))} {
		if _, err := vm.EvalValue(source, quickjs.EvalGlobal); err != nil {
			return err
		}
	}
	if _, err := vm.ExecutePendingJobs(); err != nil {
		return err
	}
	value, err := vm.Eval("__outcome", quickjs.EvalGlobal)
	outcome, _ := value.(string)
	switch {
	case err != nil || outcome == "":
		return errors.New(outOfMemory)
	case outcome[0] == '-':
		return errors.New(outcome[1:])
	}
	_, err = io.WriteString(output, outcome[1:])
	return err
}
