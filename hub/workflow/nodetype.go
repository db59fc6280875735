package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/larkpal/larkpal/hub/schema"
	"github.com/larkpal/larkpal/protocol"
)

// nodeType is a sort of node. Its file registers it from init.
type nodeType struct {
	name, summary string
	// fields is the JSON of the properties of its config's schema, besides the common ones.
	fields   string
	required []string
	// blank returns what a config is decoded into.
	blank func() action

	// instant says that its work neither waits nor has effects, so it is done in the scheduler.
	instant bool
	// timeout is the default for one attempt. Without one the type has neither timeouts nor retries.
	timeout     time.Duration
	timeoutCode protocol.Code
	// acts says that its work begins by changing something outside, which saves it a commit to say so.
	acts bool

	rules func() *schema.Schema // without what is required, which a draft may lack
}

// action is one node's config.
type action interface {
	// check compiles the config, and tells the checker what is wrong with it.
	check(*checker)
	// bind resolves the node's references. Its work may be done several times, unless the scope has failed.
	bind(*scope) work
}

// work is one attempt at a node. That of an instant type gets no step.
type work func(context.Context, *step) (outcome, error)

// outcome is what came of a node's work.
type outcome struct {
	result    any
	outputs   map[string]any // in place of a result
	handle    string
	truncated bool
}

func immediately(o outcome) work {
	return func(context.Context, *step) (outcome, error) { return o, nil }
}

// commonConfig is the part of a config that the scheduler reads.
type commonConfig struct {
	Variable     string `json:"output_variable"`
	TimeoutMS    int    `json:"timeout_ms"`
	Retries      int    `json:"retry_count"`
	RetryDelayMS *int   `json:"retry_delay_ms"`
}

const (
	defaultRetryDelay = 500 * time.Millisecond

	variableField = `"output_variable": {"type": "string", "description": "A second name for the node's result."}`
	attemptFields = `
		"timeout_ms": {"type": "integer", "minimum": 1, "maximum": 3600000, "default": %d, "description": "Of one attempt, without the time that it waits for a person."},
		"retry_count": {"type": "integer", "minimum": 0, "maximum": 10, "default": 0, "description": "More attempts after a failure. It also lets a call that a crash cut off be repeated."},
		"retry_delay_ms": {"type": "integer", "minimum": 0, "maximum": 60000, "default": %d, "description": "Before the first retry. It doubles for each further one, up to a minute."}`
)

var nodeTypes = map[string]*nodeType{}

func register(t nodeType) {
	t.rules = sync.OnceValue(func() *schema.Schema {
		rules, err := schema.Compile(t.schema(nil))
		if err != nil {
			panic(fmt.Sprintf("workflow: the schema of %s: %v", t.name, err))
		}
		return rules
	})
	nodeTypes[t.name] = &t
}

func (t *nodeType) schema(required []string) json.RawMessage {
	fields := t.fields
	if t.timeout > 0 {
		fields += "," + fmt.Sprintf(attemptFields, t.timeout.Milliseconds(), defaultRetryDelay.Milliseconds())
	}
	return fmt.Appendf(nil, `{"type": "object", "additionalProperties": false, "required": %s, "properties": {%s}}`,
		protocol.Marshal(append([]string{}, required...)), fields)
}

// NodeType describes a sort of node to an editor.
type NodeType struct {
	Type        string          `json:"type"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"config_schema" doc:"JSON Schema. x-resource names the kind of resource whose id a field takes, and x-template marks where references work."`
}

// NodeTypes returns them all, by name.
func NodeTypes() []NodeType {
	var types []NodeType
	for t := range maps.Values(nodeTypes) {
		types = append(types, NodeType{t.name, t.summary, t.schema(t.required)})
	}
	slices.SortFunc(types, func(a, b NodeType) int { return cmp.Compare(a.Type, b.Type) })
	return types
}
