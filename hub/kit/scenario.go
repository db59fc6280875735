package kit

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/larkpal/larkpal/hub/textfile"
	"github.com/larkpal/larkpal/protocol"
)

const scenarioNameRule = "a scenario's name is 1 to 64 letters, digits, dots, - and _, beginning with a letter or a digit"

var validScenarioName = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]{0,63}$`)

// Scenario is a named way to run the agent. Its limits mean what they do in a [run.Kit].
type Scenario struct {
	Name string `json:"name"`
	// Description is for the people who read the file.
	Description  string   `json:"description"`
	SystemPrompt string   `json:"systemPrompt"`
	Tools        []string `json:"tools"`
	MaxTurns     int      `json:"maxTurns"`
}

// ScenarioProvider finds scenarios that are kept elsewhere.
type ScenarioProvider interface {
	// Scenario returns nil if there is none of that name, which is safe in a URL's path.
	Scenario(ctx context.Context, name string) (*Scenario, error)
}

// ParseScenario reads a scenario's JSON, and gives it the name if it has none.
func ParseScenario(name, text string) (*Scenario, error) {
	var s Scenario
	d := document(text)
	if err := d.decodeStrictly(&s); err != nil {
		return nil, err
	}
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return nil, d.fault("a scenario must be an object")
	}
	s.Name = cmp.Or(s.Name, name)
	if field, problem := s.problem(); problem != "" {
		return nil, d.fault(problem, field)
	}
	return &s, nil
}

func (s *Scenario) problem() (field, problem string) {
	if !validScenarioName.MatchString(s.Name) {
		return "name", scenarioNameRule
	}
	if s.MaxTurns < 0 {
		return "maxTurns", "the turn limit is negative"
	}
	for _, pattern := range s.Tools {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return "tools", "each tool must be a name, or a pattern such as mcp__wiki__*"
		}
	}
	return "", ""
}

// addScenarios reads the .json files of a folder.
func (c *contributions) addScenarios(dir string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		extension, path := filepath.Ext(file.Name()), filepath.Join(dir, file.Name())
		if !strings.EqualFold(extension, ".json") || strings.HasPrefix(file.Name(), ".") {
			continue
		}
		text, err := textfile.Read(path, MaxDocument)
		if err != nil {
			return err
		}
		s, err := ParseScenario(strings.TrimSuffix(file.Name(), extension), text)
		if err == nil {
			err = c.claim("scenario", s.Name, path)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		c.scenarios[s.Name] = s
	}
	return nil
}

// scenario returns the one that options name. If they name none, it is one that changes nothing.
func (o *Outfitter) scenario(ctx context.Context, options protocol.Options) (*Scenario, error) {
	name := options.Scenario
	if name == "" {
		return new(Scenario), nil
	}
	s := o.local.scenarios[name]
	if s == nil && o.cfg.Scenarios != nil && validScenarioName.MatchString(name) {
		var err error
		if s, err = o.cfg.Scenarios.Scenario(ctx, name); err != nil {
			return nil, fmt.Errorf("%w: %w", protocol.Errorf(protocol.CodeUnavailable, "the scenario %q cannot be had from its provider", name), err)
		}
	}
	if s == nil {
		return nil, protocol.Errorf(protocol.CodeInvalid, "there is no scenario named %q", name)
	}
	return s, nil
}
