package tool

import (
	"fmt"
	"path"
	"slices"
)

// Patterns picks tools by name, in the syntax of [path.Match].
type Patterns []string

// Check refuses a malformed pattern, which would match nothing.
func (p Patterns) Check() error {
	for _, pattern := range p {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q: %w", pattern, err)
		}
	}
	return nil
}

// Match reports whether any pattern matches either of a tool's names.
func (p Patterns) Match(t Tool) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		byName, _ := path.Match(pattern, t.Name)
		byOriginal, _ := path.Match(pattern, t.OriginalName)
		return byName || byOriginal && t.OriginalName != ""
	})
}
