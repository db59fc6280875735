// Package claudecode answers prompts with the Claude Code CLI, one long-lived
// process per conversation.
//
// The CLI is given nothing worth taking. The model's key stays behind a proxy,
// the shell and the MCP servers are run by this package and lent to the CLI as
// tools, and each use of a tool is put to this package first.
package claudecode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/larkpal/larkpal/adapters/sandbox"
	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/protocol"
)

// Version is the release of the CLI that the tests use, and the oldest that is accepted.
const Version = "2.1.358"

const startTimeout = 30 * time.Second

// Config describes a Runtime. Its lists of models and tools hold [path.Match] patterns.
type Config struct {
	// Path is the CLI, or its name on the PATH.
	Path    string
	APIKey  string
	BaseURL *url.URL
	// StateDir takes the processes' private folders.
	StateDir string
	// PersonaFile, if it exists, is added to the system prompt. It is read for each run.
	PersonaFile string

	// Model is empty for the CLI's default. Models are the others that a prompt may ask for.
	Model  string
	Models []string
	// MaxTurns and MaxBudgetUSD limit each run, unless they are 0.
	MaxTurns     int
	MaxBudgetUSD float64

	// MaxProcesses must be positive.
	MaxProcesses int
	// IdleTimeout is how long an unused process is kept; 0 is for ever.
	IdleTimeout time.Duration
	// Watchdog is how long a run waits for a process, or for a word from it. It must be positive.
	Watchdog time.Duration

	// Sandbox confines the CLI, the shell and MCP servers. If it is nil, only ShellUsers have a shell.
	Sandbox *sandbox.Sandbox
	// ShellNetwork lets the sandboxed shell use the host's network.
	ShellNetwork bool
	// ShellUsers have a shell outside the sandbox.
	ShellUsers []protocol.User
	// Ask lists the tools that need the user's approval.
	Ask []string

	Log *slog.Logger
}

// Runtime is a [run.Runtime]. StopAll releases it.
type Runtime struct {
	*pool
	cfg   Config
	state *stateDir
	proxy *proxy
}

// New checks that the CLI runs and is recent enough.
func New(ctx context.Context, cfg Config) (_ *Runtime, err error) {
	if cfg.Path, err = locate(cfg.Path); err != nil {
		return nil, err
	}
	r := &Runtime{cfg: cfg, pool: newPool(cfg.MaxProcesses, cfg.IdleTimeout)}
	if r.state, err = openStateDir(cfg.StateDir); err != nil {
		return nil, err
	}
	if err = r.checkVersion(ctx); err == nil {
		r.proxy, err = newProxy(cfg.BaseURL, cfg.APIKey, cfg.Log)
	}
	if err != nil {
		return nil, errors.Join(err, r.state.close())
	}
	return r, nil
}

func locate(program string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", err
	}
	return realPath(path)
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func (r *Runtime) checkVersion(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	cmd := r.cfg.Sandbox.Command(ctx, sandbox.Policy{Read: []string{r.cfg.Path}}, "/", r.cfg.Path, "--version")
	cmd.Env = sandbox.Environment(r.state.path, sandbox.Path)
	output, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s --version: %w: %.300s", r.cfg.Path, err, output)
	}
	if slices.Compare(parseVersion(string(output)), parseVersion(Version)) < 0 {
		return fmt.Errorf("%s says it is %.40q, and Claude Code %s or later is needed", r.cfg.Path, output, Version)
	}
	return nil
}

// parseVersion gives zeros for what is not a version.
func parseVersion(text string) []int {
	v := make([]int, 3)
	_, _ = fmt.Sscanf(text, "%d.%d.%d", &v[0], &v[1], &v[2])
	return v
}

// Name implements [run.Runtime].
func (*Runtime) Name() string { return "claude-code" }

// Model names the default model in answers.
func (r *Runtime) Model() string { return cmp.Or(r.cfg.Model, r.Name()) }

// Execute implements [run.Runtime].
func (r *Runtime) Execute(ctx context.Context, req run.Request, out run.Output) (run.Result, error) {
	want, err := r.settingsFor(req)
	if err != nil {
		return run.Result{}, err
	}
	prompt, err := promptMessage(req.Prompt, want.dir)
	if err != nil {
		return run.Result{}, err
	}
	stored, err := req.Blobs.Size(ctx, transcriptBlob)
	if err != nil {
		return run.Result{}, err
	}
	seat, err := r.take(ctx, req.User, req.Conversation, r.cfg.Watchdog)
	if err != nil {
		return run.Result{}, err
	}
	defer r.release(seat)

	p := seat.process
	if !p.fits(want, stored) {
		r.fill(seat, nil)
		if p, err = r.launch(ctx, req, want); err != nil {
			return run.Result{}, err
		}
		r.fill(seat, p)
	}
	revoke := r.proxy.admit(p.token)
	result, err := newTurn(&r.cfg, p, req, out).play(ctx, prompt)
	revoke()
	if unsaved := p.transcript.save(ctx, req.Blobs); unsaved != nil {
		p.kill() // or it would remember a turn that other nodes do not
		err = errors.Join(err, fmt.Errorf("save the transcript: %w", unsaved))
	}
	return result, err
}

// StopAll implements [run.Runtime].
func (r *Runtime) StopAll(context.Context) error {
	if !r.drain() {
		return nil
	}
	return errors.Join(r.proxy.close(), r.state.close())
}
