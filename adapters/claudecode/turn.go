package claudecode

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

const (
	// interruptGrace leaves time to save the transcript before the hub gives up on a cancelled run.
	interruptGrace = time.Second
	initializeID   = "initialize"
)

// turn is one prompt's exchange with a process.
type turn struct {
	cfg     *Config
	process *process
	req     run.Request
	out     run.Output

	tasks    sync.WaitGroup
	serving  map[string]context.CancelFunc // the CLI's requests that have no answer yet
	answered chan string
}

func newTurn(cfg *Config, p *process, req run.Request, out run.Output) *turn {
	return &turn{cfg: cfg, process: p, req: req, out: out, serving: map[string]context.CancelFunc{}, answered: make(chan string)}
}

// play sends the prompt and follows the answer. Unless the CLI ends that with a result, it is killed.
func (t *turn) play(ctx context.Context, prompt object) (run.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	end, err := t.follow(ctx, prompt)
	cancel()
	if err != nil {
		t.process.kill()
		t.tasks.Wait()
		_ = t.process.cli.Wait() // so that the transcript is still
		return run.Result{}, err
	}
	stuck := time.AfterFunc(interruptGrace, t.process.kill) // a CLI that does not read holds up a send
	t.tasks.Wait()
	stuck.Stop()
	return end.outcome()
}

func (t *turn) send(message object) { t.tasks.Go(func() { t.process.send(message) }) }

func (t *turn) follow(ctx context.Context, prompt object) (*result, error) {
	if t.process.initialized {
		t.send(prompt)
	} else {
		t.send(t.initialize())
	}
	relay := relay{out: t.out}
	watchdog := time.NewTimer(t.cfg.Watchdog)
	defer watchdog.Stop()
	cancelled := ctx.Done()
	var overdue <-chan time.Time
	for {
		select {
		case l, ok := <-t.process.lines:
			switch {
			case !ok:
				return nil, t.process.death()
			case l.Type == "control_request":
				t.serve(ctx, l.RequestID, &l.Request)
			case l.Type == "control_cancel_request":
				t.forget(l.RequestID)
			case l.Type == "control_response" && l.Response.RequestID == initializeID:
				if l.Response.Subtype != "success" {
					return nil, fmt.Errorf("the CLI refused to initialize: %s", l.Response.Error)
				}
				t.process.initialized = true
				t.send(prompt)
			case l.Parent == "":
				if relay.take(l); l.Type == "result" {
					return &l.result, nil
				}
			}
		case id := <-t.answered:
			t.forget(id)
		case <-watchdog.C:
			if len(t.serving) == 0 { // or the CLI is waiting for a person or a tool, which have their own limits
				return nil, protocol.Errorf(protocol.CodeModelUnreachable, "the agent was silent for %v and was stopped", t.cfg.Watchdog)
			}
		case <-cancelled:
			if !t.process.initialized {
				return nil, ctx.Err()
			}
			cancelled, overdue = nil, time.After(interruptGrace)
			t.send(controlRequest("interrupt", object{"subtype": "interrupt", "cancel_queued": true}))
		case <-overdue:
			return nil, ctx.Err()
		}
		watchdog.Reset(t.cfg.Watchdog)
	}
}

// initialize lends the hub's tools to the CLI, and hooks every use of a tool.
func (t *turn) initialize() object {
	servers := slices.AppendSeq([]string{}, maps.Keys(t.process.lent))
	slices.Sort(servers) // a steady order of tools keeps the model's cache warm
	request := object{
		"subtype":       "initialize",
		"hooks":         object{"PreToolUse": []object{{"hookCallbackIds": []string{"ask"}}}},
		"sdkMcpServers": servers,
	}
	if t.process.lent[shellServer] != nil {
		request["toolAliases"] = object{shellTool: lentShell}
	}
	return controlRequest(initializeID, request)
}

// serve answers one of the CLI's requests in the background.
func (t *turn) serve(ctx context.Context, id string, r *request) {
	wanted, cancel := context.WithCancel(ctx)
	t.serving[id] = cancel
	t.tasks.Go(func() {
		response, err := t.respond(wanted, r)
		t.process.send(controlResponse(id, response, err))
		select {
		case t.answered <- id:
		case <-ctx.Done():
		}
	})
}

func (t *turn) forget(id string) {
	if cancel := t.serving[id]; cancel != nil {
		cancel()
		delete(t.serving, id)
	}
}

func (t *turn) respond(ctx context.Context, r *request) (object, error) {
	switch r.Subtype {
	case "hook_callback":
		// This turns even the calls that the CLI would allow by itself into a can_use_tool.
		return object{"hookSpecificOutput": object{"hookEventName": "PreToolUse", "permissionDecision": "ask"}}, nil
	case "can_use_tool":
		input, err := t.permit(ctx, r)
		if err != nil {
			return object{"behavior": "deny", "message": err.Error()}, nil //nolint:nilerr // a denial is an answer
		}
		t.out.ToolRun(r.ToolUse)
		return object{"behavior": "allow", "updatedInput": input}, nil
	case "mcp_message":
		return object{"mcp_response": t.process.lent[r.Server].serve(ctx, r.RPC)}, nil
	default:
		return nil, fmt.Errorf("%q is not supported", r.Subtype)
	}
}

// outcome goes by is_error, since a failed call to the model has the subtype "success".
func (r *result) outcome() (run.Result, error) {
	outcome := run.Result{Usage: protocol.Usage{
		PromptTokens: r.Usage.Input + r.Usage.CacheRead + r.Usage.CacheWrite, CompletionTokens: r.Usage.Output,
	}}
	for _, model := range r.Spent {
		outcome.Usage.CostUSD += model.CostUSD
	}
	switch {
	case r.Terminal == "max_turns":
		outcome.Reason = protocol.FinishToolCalls
	case r.Terminal == "budget_exhausted":
		return outcome, protocol.Errorf(protocol.CodeTooMany, "the run has spent its budget")
	case r.IsError:
		return outcome, protocol.Errorf(codeOf(r.APIStatus), "%.1000s", cmp.Or(r.Text, strings.Join(r.Errors, "; "), "the agent failed"))
	case r.StopReason == "max_tokens":
		outcome.Reason = protocol.FinishLength
	}
	return outcome, nil
}

func codeOf(status int) protocol.Code {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return protocol.CodeModelKey
	case status == http.StatusNotFound:
		return protocol.CodeModelNotFound
	case status == http.StatusTooManyRequests:
		return protocol.CodeModelRateLimit
	case status >= http.StatusInternalServerError:
		return protocol.CodeModelUnreachable
	case status >= http.StatusBadRequest:
		return protocol.CodeModelParameters
	default:
		return protocol.CodeModelResponse
	}
}
