package claudecode

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/larkpal/larkpal/hub/run"
	"github.com/larkpal/larkpal/hub/textfile"
	"github.com/larkpal/larkpal/protocol"
)

// builtins are the CLI's tools that may be offered. The others fetch URLs, run
// commands, or start work that no limit of the run would hold.
var builtins = []string{"Read", "Write", "Edit", "NotebookEdit", "Glob", "Grep", skillTool, questionTool}

const (
	skillTool    = "Skill"
	questionTool = "AskUserQuestion"

	maxPersona = 1 << 20
)

// settings are what is fixed when a process starts. A run that needs others needs a new process.
type settings struct {
	dir          string
	model        string
	maxTurns     int
	budget       float64
	systemPrompt string
	kit          run.Kit
}

func (r *Runtime) settingsFor(req run.Request) (settings, error) {
	options := req.Prompt.Options
	s := settings{
		model:    cmp.Or(options.Model, r.cfg.Model),
		maxTurns: lowest(r.cfg.MaxTurns, req.Kit.MaxTurns, options.MaxTurns),
		budget:   lowest(r.cfg.MaxBudgetUSD, options.MaxBudgetUSD),
		kit:      req.Kit,
	}
	if s.model != r.cfg.Model && !matches(r.cfg.Models, s.model) {
		return s, protocol.Errorf(protocol.CodeModelNotFound, "the model %q is not offered here", s.model)
	}
	persona, err := textfile.Read(r.cfg.PersonaFile, maxPersona)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	s.systemPrompt = strings.TrimSpace(persona + "\n\n" + req.Kit.SystemPrompt)
	if s.dir, err = req.Dir(); err == nil {
		s.dir, err = realPath(s.dir)
	}
	return s, err
}

// lowest returns the strictest of some limits, of which 0 is none.
func lowest[T int | float64](limits ...T) (least T) {
	for _, limit := range limits {
		if limit > 0 && (least == 0 || limit < least) {
			least = limit
		}
	}
	return least
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// offers reports whether the scenario allows a tool.
func (s *settings) offers(tool string) bool { return s.kit.Tools == nil || matches(s.kit.Tools, tool) }

func (s *settings) builtins() []string {
	return slices.DeleteFunc(slices.Clone(builtins), func(tool string) bool {
		return !s.offers(tool) || tool == skillTool && len(s.kit.Skills) == 0
	})
}

// flags joins each value to its flag, so that none can be read as a flag itself.
func (s *settings) flags() []string {
	flags := []string{"--tools=" + strings.Join(s.builtins(), ",")}
	if s.model != "" {
		flags = append(flags, "--model="+s.model)
	}
	if s.maxTurns > 0 {
		flags = append(flags, "--max-turns="+strconv.Itoa(s.maxTurns))
	}
	if s.budget > 0 {
		flags = append(flags, "--max-budget-usd="+strconv.FormatFloat(s.budget, 'f', -1, 64))
	}
	return flags
}
