package claudecode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/larkpal/larkpal/adapters/sandbox"
	"github.com/larkpal/larkpal/hub/tool/mcpserver"
	"github.com/larkpal/larkpal/protocol"
)

// The shell is lent to the CLI in place of its own Bash tool, whose commands
// would share the CLI's network and could read its environment.
const (
	shellTool   = "Bash"
	shellServer = "larkpal"
	lentShell   = "mcp__" + shellServer + "__" + shellTool

	defaultShellTime = 2 * time.Minute
	maxShellOutput   = 30_000
)

// publicName returns the name by which users and operators know a tool.
func publicName(tool string) string {
	if tool == lentShell {
		return shellTool
	}
	return tool
}

type shell struct {
	sandbox *sandbox.Sandbox // nil for a trusted user
	policy  sandbox.Policy
	dir     string
	env     []string
}

// shellFor returns nil if the user may have no shell.
func (r *Runtime) shellFor(user protocol.User, p *process, skills []string) *shell {
	dir, home := p.settings.dir, p.folder.shellHome()
	switch {
	case slices.Contains(r.cfg.ShellUsers, user):
		return &shell{dir: dir, env: sandbox.Environment(home, os.Getenv("PATH"))}
	case r.cfg.Sandbox != nil:
		policy := sandbox.Policy{Read: skills, Write: []string{dir, home}, Network: r.cfg.ShellNetwork}
		return &shell{sandbox: r.cfg.Sandbox, policy: policy, dir: dir, env: sandbox.Environment(home, sandbox.Path)}
	default:
		return nil
	}
}

func (s *shell) tool() lentTool {
	description := "Runs a bash command and returns its output. Each command starts afresh in the working directory, " +
		"and whatever it leaves running is stopped when it ends."
	if s.sandbox != nil {
		description += " It runs in a sandbox: keep files in the working directory, since /tmp is emptied after each command."
		if !s.policy.Network {
			description += " There is no network."
		}
	}
	return lentTool{call: s.run, Tool: mcpserver.Tool{Name: shellTool, Description: description, Parameters: protocol.Marshal(object{
		"type": "object", "required": []string{"command"},
		"properties": object{
			"command":     object{"type": "string"},
			"description": object{"type": "string", "description": "What the command does, in a few words for the user"},
			"timeout": object{"type": "number", "description": fmt.Sprintf(
				"In milliseconds; %d by default, and at most %d", defaultShellTime.Milliseconds(), maxToolTime.Milliseconds())},
		},
	})}}
}

func (s *shell) run(ctx context.Context, arguments json.RawMessage) (mcpserver.Result, error) {
	// By exact name: a struct would also take "COMMAND", which is not what the user approved.
	var fields map[string]json.RawMessage
	var command string
	var timeout float64
	if json.Unmarshal(arguments, &fields) != nil || json.Unmarshal(fields["command"], &command) != nil {
		return mcpserver.Result{}, errors.New("command must be a string")
	}
	_ = json.Unmarshal(fields["timeout"], &timeout) // it is optional
	limit := cmp.Or(time.Duration(min(max(timeout, 0), float64(maxToolTime.Milliseconds())))*time.Millisecond, defaultShellTime)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("stopped after %v", limit))
	defer cancel()

	output := &sandbox.Clip{Limit: maxShellOutput}
	cmd := s.sandbox.Command(ctx, s.policy, s.dir, "bash", "-c", command)
	cmd.Env, cmd.Stdout, cmd.Stderr = s.env, output, output
	if err := sandbox.Run(cmd); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return textResult(strings.TrimSpace(fmt.Sprintf("%s\n[%v]", output, cmp.Or(context.Cause(ctx), err))), true), nil
	}
	return textResult(cmp.Or(output.String(), "[no output]"), false), nil
}
