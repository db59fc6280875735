package skill

import (
	"cmp"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/larkpal/larkpal/protocol"
)

const (
	maxManifest    = 1 << 20
	maxFrontMatter = 16 << 10
	maxDescription = 1024 // characters
)

var (
	validName   = regexp.MustCompile(`^[\pL\pN][\pL\pN_-]{0,59}$`) // short enough to name a folder in any script
	frontMatter = regexp.MustCompile(`(?s)\A\s*(---[ \t]*\n(?:.*?\n)??)---[ \t]*(?:\n|\z)`)
)

// split parts a SKILL.md. The front matter keeps its opening line, so that YAML counts lines as the file does.
func split(manifest string) (front, body string) {
	at := frontMatter.FindStringSubmatchIndex(manifest)
	if at == nil {
		return "", manifest
	}
	return manifest[at[2]:at[3]], manifest[at[1]:]
}

func checkManifestSize(manifest string) error {
	if len(manifest) > maxManifest {
		return protocol.TooLarge(manifestName, maxManifest)
	}
	return nil
}

func decodeFrontMatter(front string, into any) error {
	if len(front) > maxFrontMatter {
		return protocol.TooLarge("the front matter of SKILL.md", maxFrontMatter)
	}
	if err := yaml.Unmarshal([]byte(front), into); err != nil {
		return invalid("%s: %.200v (a value that has a colon in it needs quotes)", manifestName, err)
	}
	return nil
}

// describe returns what a SKILL.md says of its skill.
func describe(manifest string) (name, description string, err error) {
	if err := checkManifestSize(manifest); err != nil {
		return "", "", err
	}
	front, _ := split(manifest)
	var fields struct{ Name, Description string }
	if err := decodeFrontMatter(front, &fields); err != nil {
		return "", "", err
	}
	name, description = fields.Name, strings.TrimSpace(fields.Description)
	switch {
	case name == "" || description == "":
		err = invalid("%s must begin with a name and a description, as YAML between two lines of ---", manifestName)
	case !validName.MatchString(name):
		err = invalid("a skill's name is 1 to 60 letters, digits, - and _, which %.80q is not", name).At("name", nil)
	case utf8.RuneCountInString(description) > maxDescription || strings.ContainsRune(description, 0) || !utf8.ValidString(description):
		err = invalid("a skill's description must be text of at most %d characters", maxDescription).At("description", nil)
	}
	return name, description, err
}

// Draft is a new skill, or a change to one. What is left empty stays as it was.
type Draft struct {
	// Content is SKILL.md, or only what follows its front matter.
	Content string
	// Name and Description are written into the front matter.
	Name, Description string
	// Files, unless it is nil, replaces the other files.
	Files []File
}

// Skill makes a skill of the draft alone.
func (d Draft) Skill() (*Skill, error) { return d.over(new(Skill)) }

func (d Draft) over(old *Skill) (*Skill, error) {
	if err := checkManifestSize(d.Content); err != nil {
		return nil, err
	}
	oldFront, _ := split(old.Manifest)
	front, body := split(lineEnds.Replace(strings.TrimPrefix(cmp.Or(d.Content, old.Manifest), "\ufeff")))
	front = cmp.Or(front, oldFront)
	if d.Name != "" || d.Description != "" {
		var err error
		if front, err = withFields(front, map[string]string{"name": d.Name, "description": d.Description}); err != nil {
			return nil, err
		}
	}
	if d.Files == nil {
		d.Files = old.Files
	}
	return New(append([]File{{Path: manifestName, Data: []byte(front + "---\n" + body)}}, d.Files...))
}

// withFields sets the values that are not empty. Front matter that has them already is returned as it was written.
func withFields(front string, values map[string]string) (string, error) {
	fields := map[string]any{}
	if strings.Trim(front, "- \t\n") != "" {
		if err := decodeFrontMatter(front, fields); err != nil {
			return "", err
		}
	}
	changed := false
	for key, value := range values {
		if value != "" && fields[key] != value {
			fields[key], changed = value, true
		}
	}
	if !changed {
		return front, nil
	}
	text, err := yaml.Marshal(fields)
	return "---\n" + string(text), err
}
