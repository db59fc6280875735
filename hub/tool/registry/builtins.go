package registry

import (
	"slices"
	"strings"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/protocol"
)

// Builtin is something that a tool of type builtin can be.
type Builtin struct {
	// Tool gives the name, and the description and parameters of a tool that has none
	// of its own. Its arguments have been checked. Only a [protocol.Error] is shown to anyone.
	tool.Tool
	DisplayName string

	// Knowledge and Bind are set together, by a builtin that searches a tool's config.knowledge_ids.
	// Knowledge is the kind of those, and Bind makes the Call, once for each run.
	Knowledge *catalog.Kind
	Bind      func(tenant string, knowledgeIDs []string) tool.Func
}

// AddBuiltin adds a builtin, before the registry is used.
func (r *Registry) AddBuiltin(b Builtin) { r.builtins = append(r.builtins, b) }

// Builtins returns the builtins, which the caller does not modify.
func (r *Registry) Builtins() []Builtin { return r.builtins }

func (r *Registry) builtin(name string) (Builtin, error) {
	if i := slices.IndexFunc(r.builtins, func(b Builtin) bool { return b.Name == name }); i >= 0 {
		return r.builtins[i], nil
	}
	var names []string
	for _, b := range r.builtins {
		names = append(names, b.Name)
	}
	return Builtin{}, protocol.Errorf(protocol.CodeInvalid, "a builtin's name or its config.builtin must be one of: %s", strings.Join(names, ", ")).At("config.builtin", nil)
}

func (r *Registry) prepareBuiltin(s *Spec) error {
	b, err := r.builtin(s.builtinName())
	if err != nil {
		return err
	}
	if (b.Knowledge != nil) != (len(s.Config.KnowledgeIDs) > 0) {
		return protocol.Errorf(protocol.CodeInvalid, "config.knowledge_ids is required by the builtin that searches knowledge bases, and taken by no other").At("config.knowledge_ids", nil)
	}
	for _, id := range s.Config.KnowledgeIDs {
		s.uses = append(s.uses, catalog.Use{Kind: b.Knowledge, ID: id})
	}
	own := tool.OutlineOf(s.Parameters)
	for _, name := range tool.OutlineOf(b.Parameters).Required {
		if s.Parameters != nil && !own.Declares(name) {
			return badSchema(protocol.Phrasef("the builtin %s needs the parameter %q", b.Name, name))
		}
	}
	return nil
}
