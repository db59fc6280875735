package kit

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/larkpal/larkpal/hub/kit/skill"
	"github.com/larkpal/larkpal/hub/textfile"
)

const (
	// PluginManifest is the file that describes a plugin. It may hold secrets.
	PluginManifest    = "larkpal-plugin.json"
	pluginDirVariable = "${pluginDir}"
)

// contributions is what is read once, at the start, from plugins and folders of scenarios.
type contributions struct {
	skills    map[string]*skill.Skill
	servers   map[string]server
	scenarios map[string]*Scenario
	sources   map[[2]string]string // kind and name → the file that gave it
}

func loadContributions(plugins, scenarioDirs []string) (*contributions, error) {
	c := &contributions{map[string]*skill.Skill{}, map[string]server{}, map[string]*Scenario{}, map[[2]string]string{}}
	for _, dir := range plugins {
		if err := c.addPlugin(dir); err != nil {
			return nil, fmt.Errorf("plugin %s: %w", filepath.Base(dir), err)
		}
	}
	for _, dir := range scenarioDirs {
		if err := c.addScenarios(dir); err != nil {
			return nil, fmt.Errorf("scenarios: %w", err)
		}
	}
	return c, nil
}

// claim refuses a name that is taken, so that nothing is hidden by accident.
func (c *contributions) claim(kind, name, source string) error {
	key := [2]string{kind, name}
	if first, taken := c.sources[key]; taken {
		return fmt.Errorf("the %s %q is also in %s", kind, name, first)
	}
	c.sources[key] = source
	return nil
}

func (c *contributions) addPlugin(dir string) error {
	path, err := filepath.Abs(filepath.Join(dir, PluginManifest))
	if err != nil {
		return err
	}
	text, err := textfile.Read(path, MaxDocument)
	if err != nil {
		return err
	}
	p := plugin{path: path, text: document(text)}
	if err = p.text.decodeStrictly(&p); err == nil {
		err = cmp.Or(p.addSkills(c), p.addServers(c), p.addScenarios(c))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// plugin is a manifest.
type plugin struct {
	path string
	text document

	// These three are for the people who read the file.
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description"`

	Skills    []string            `json:"skills"`
	Servers   map[string]server   `json:"mcpServers"`
	Scenarios map[string]Scenario `json:"scenarios"`
}

func (p *plugin) addSkills(to *contributions) error {
	for _, folder := range p.Skills {
		if !filepath.IsLocal(folder) {
			return p.text.fault(fmt.Sprintf("%q is not a folder inside the plugin", folder), "skills")
		}
		s, err := skill.FromDir(filepath.Join(filepath.Dir(p.path), folder), PluginManifest)
		if err == nil {
			err = to.claim("skill", s.Name, p.path)
		}
		if err != nil {
			return p.text.fault(fmt.Sprintf("%s: %v", folder, err), "skills")
		}
		to.skills[s.Name] = s
	}
	return nil
}

func (p *plugin) addServers(to *contributions) error {
	locate := strings.NewReplacer(pluginDirVariable, filepath.Dir(p.path)).Replace
	for name, s := range p.Servers {
		if err := to.claim("MCP server", name, p.path); err != nil {
			return p.text.fault(err.Error(), "mcpServers", name)
		}
		p.Servers[name] = server{s.mapped(locate), s.Disabled}
	}
	err := settleServers(p.text, p.Servers)
	maps.Copy(to.servers, p.Servers)
	return err
}

func (p *plugin) addScenarios(to *contributions) error {
	for _, name := range slices.Sorted(maps.Keys(p.Scenarios)) {
		s := p.Scenarios[name]
		s.Name = name
		if _, problem := s.problem(); problem != "" {
			return p.text.fault(problem, "scenarios", name)
		}
		if err := to.claim("scenario", name, p.path); err != nil {
			return p.text.fault(err.Error(), "scenarios", name)
		}
		to.scenarios[name] = &s
	}
	return nil
}
