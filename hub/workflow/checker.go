package workflow

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/larkpal/larkpal/hub/catalog"
	"github.com/larkpal/larkpal/hub/schema"
	"github.com/larkpal/larkpal/protocol"
)

// checker compiles the config of one node. Its fields are paths within that config.
type checker struct {
	plan *plan
	node *node
}

func (c *checker) fault(field string, problem protocol.Phrase) Fault {
	return nodeFault(protocol.CodeWorkflowNode, c.node.ID, strings.TrimSuffix("config."+field, "."), problem)
}

// wrong reports what no draft may have.
func (c *checker) wrong(field string, problem protocol.Phrase) { c.plan.blame(c.fault(field, problem)) }

// unfinished reports what only keeps a draft from being published.
func (c *checker) unfinished(field string, problem protocol.Phrase) {
	c.plan.blame(c.fault(field, problem).unfinished())
}

// require reports a field that is absent or blank, and returns whether it is there.
func (c *checker) require(field string, value any) bool {
	text, isText := value.(string)
	items, isList := value.([]any)
	blank := value == nil || isText && strings.TrimSpace(text) == "" || isList && len(items) == 0
	if blank {
		c.unfinished(field, protocol.Phrasef("is required"))
	}
	return !blank
}

// readConfig gives the node its action, if the config fits the schema of its type.
func (c *checker) readConfig() {
	n := c.node
	if n.kind == nil {
		known := strings.Join(slices.Sorted(maps.Keys(nodeTypes)), ", ")
		c.plan.blame(nodeFault(protocol.CodeWorkflowNode, n.ID, "type", protocol.Phrasef("must be one of %s", known)))
		return
	}
	config := map[string]any{}
	for name, raw := range n.Config {
		if value, _ := schema.Parse(raw); value != nil { // it was JSON when it came
			config[name] = value
		}
	}
	if _, refusal := measure(config, MaxValue); refusal != nil {
		c.wrong("", protocol.Phrasef("is too large: %v", refusal))
		return
	}
	if err := n.kind.rules().Check(config); err != nil {
		for _, f := range protocol.Public(err).Fields {
			c.wrong(f.Field, f.Problem)
		}
		return
	}
	action, text := n.kind.blank(), protocol.Marshal(config)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if misfit, ok := errors.AsType[*json.UnmarshalTypeError](errors.Join(decoder.Decode(action), json.Unmarshal(text, &n.common))); ok {
		c.wrong(misfit.Field, protocol.Phrasef("must be written as a plain whole number")) // such as 1e3, which the schema takes
		return
	}
	if n.action = action; n.common.Variable != "" && !isName(n.common.Variable) {
		c.wrong("output_variable", protocol.Phrasef("must be up to 128 bytes of letters, digits, _ and -, and not %q", inputName))
	}
	for _, field := range n.kind.required {
		c.require(field, config[field])
	}
}

// lookup finds out whether a resource that a node names is there.
type lookup struct {
	kind    *catalog.Kind
	find    func(context.Context, *Parts, catalog.Scope) error
	missing Fault
}

// use says that a field names a resource, which then cannot be deleted. find returns the kind's NotFound if it will not do.
func (c *checker) use(field string, kind *catalog.Kind, id string, find func(context.Context, *Parts, catalog.Scope) error) {
	if strings.TrimSpace(id) == "" {
		return
	}
	missing := c.fault(field, protocol.Phrasef("names no %v that this node can use: %.128q", kind.Noun, id))
	c.plan.uses = append(c.plan.uses, catalog.Use{Kind: kind, ID: id, Missing: missing.error()})
	c.plan.lookups = append(c.plan.lookups, lookup{kind, find, missing})
}
