package claudecode

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/larkpal/larkpal/adapters/sandbox"
	"github.com/larkpal/larkpal/hub/run"
)

// project names the transcript's folder, which would otherwise be named after the working directory.
const project = "conversation"

var fixedFlags = []string{
	"--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json", "--include-partial-messages",
	"--permission-mode=default", "--permission-prompt-tool=stdio",
	// Nothing in the working directory is configuration, and a skill is only text.
	"--setting-sources=user", "--strict-mcp-config", `--settings={"disableSkillShellExecution":true,"disableAllHooks":true}`,
	// A resumed conversation gets today's persona and scenario.
	"--system-prompt-snapshot=off", "--thinking-display=summarized",
}

var fixedEnvironment = []string{
	"CLAUDE_CODE_PROJECT_DIR_NAME=" + project,
	"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
	"CLAUDE_CODE_DISABLE_BUNDLED_SKILLS=1",
	"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", // one prompt, one result
	"CLAUDE_CODE_EAGER_FLUSH=1",              // the transcript is written before the result
	"CLAUDE_CODE_MAX_RETRIES=2",              // or even a wrong key is tried for minutes
	"CLAUDE_CODE_NO_MODEL_FALLBACK=1",
	"ENABLE_TOOL_SEARCH=false",
	// A repository's configuration can name commands, and the model can write one.
	"CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS=1", "GIT_DIR=" + os.DevNull,
}

// folder is a process's private folder, which lasts as long as the process.
type folder string

func (f folder) join(names ...string) string {
	return filepath.Join(string(f), filepath.Join(names...))
}

func (f folder) cliHome() string      { return f.join("cli") }
func (f folder) config() string       { return f.join("cli", "config") }
func (f folder) systemPrompt() string { return f.join("cli", "system-prompt.md") }
func (f folder) skills() string       { return f.join("cli", "config", "skills") }
func (f folder) project() string      { return f.join("cli", "config", "projects", project) }
func (f folder) shellHome() string    { return f.join("shell") }
func (f folder) serverHome() string   { return f.join("mcp") }

// furnish returns the real paths of the skills, to which it has made links.
func (f folder) furnish(s settings) (skills []string, _ error) {
	var errs []error
	for _, dir := range []string{f.skills(), f.project(), f.shellHome(), f.serverHome()} {
		errs = append(errs, os.MkdirAll(dir, 0o700))
	}
	for _, skill := range s.kit.Skills {
		dir, err := realPath(skill.Dir)
		skills, errs = append(skills, dir), append(errs, err, os.Symlink(dir, filepath.Join(f.skills(), skill.Name)))
	}
	return skills, errors.Join(append(errs, os.WriteFile(f.systemPrompt(), []byte(s.systemPrompt), 0o600))...)
}

// launch starts a process with the conversation's stored transcript.
func (r *Runtime) launch(ctx context.Context, req run.Request, s settings) (_ *process, err error) {
	dir, err := os.MkdirTemp(r.state.path, "")
	if err != nil {
		return nil, err
	}
	f, session := folder(dir), uuid.NewSHA1(uuid.NameSpaceURL, []byte(req.Conversation)).String()
	p := &process{
		settings: s, folder: f, token: rand.Text(), started: time.Now(),
		transcript: transcript{path: filepath.Join(f.project(), session+".jsonl")},
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			p.close()
			err = fmt.Errorf("start Claude Code: %w", err)
		}
	}()
	skills, err := f.furnish(s)
	if err != nil {
		return nil, err
	}
	resume, err := p.transcript.restore(ctx, req.Blobs)
	if err != nil {
		return nil, err
	}
	sessionFlag := "--session-id="
	if resume {
		sessionFlag = "--resume="
	}

	// The CLI puts a long tool result beside the transcript, for the model to read in parts.
	p.bounds = bounds{dir: s.dir, skills: f.skills(), readable: append([]string{filepath.Join(f.project(), session)}, skills...)}
	skills = append(skills, f.skills())

	cmd := r.cfg.Sandbox.Command(p.ctx,
		sandbox.Policy{Read: append([]string{r.cfg.Path}, skills...), Write: []string{s.dir, f.cliHome()}, Network: true}, s.dir,
		slices.Concat([]string{r.cfg.Path, sessionFlag + session, "--append-system-prompt-file=" + f.systemPrompt()}, fixedFlags, s.flags())...)
	cmd.Env = slices.Concat(sandbox.Environment(f.cliHome(), sandbox.Path), fixedEnvironment, []string{
		"CLAUDE_CONFIG_DIR=" + f.config(), "TMPDIR=" + f.cliHome(), "ANTHROPIC_BASE_URL=" + r.proxy.url, "ANTHROPIC_API_KEY=" + p.token,
	})
	if err := p.start(cmd); err != nil {
		return nil, err
	}

	p.lent = r.connect(ctx, p)
	if sh := r.shellFor(req.User, p, skills); sh != nil && s.offers(shellTool) {
		p.lent[shellServer] = toolbox{shellTool: sh.tool()}
	}
	return p, ctx.Err()
}
