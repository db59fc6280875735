package schema

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// maxNumber and maxExponent bound a number's characters, and those after its "e". The
	// validator computes with all of the digits that it stands for, and panics if they are too many.
	maxNumber   = 400
	maxExponent = 4

	maxSteps = 2_000_000
	maxDepth = 1000
)

// findVastNumber returns the steps to a number that is out of bounds, if there is one.
func findVastNumber(value any) (steps []string, found bool) {
	switch value := value.(type) {
	case json.Number:
		e := strings.IndexAny(string(value), "eE")
		return nil, len(value) > maxNumber || e >= 0 && len(value)-e-1 > maxExponent
	case []any:
		for i, item := range value {
			if steps, found := findVastNumber(item); found {
				return slices.Insert(steps, 0, strconv.Itoa(i)), true
			}
		}
	case map[string]any:
		for name, field := range value {
			if steps, found := findVastNumber(field); found {
				return slices.Insert(steps, 0, name), true
			}
		}
	}
	return nil, false
}

// Affordable reports whether checking a value would end soon. Ask that of a schema from
// outside: with references, a short one can take exponential time, and Check cannot be stopped.
func (s *Schema) Affordable(value any) bool {
	left := budget(maxSteps)
	return left.spend(s.compiled, value, 0)
}

// budget is how many more times a part of a schema may be applied to a part of a value.
type budget int

// spend goes everywhere that the validator might. The library types some rules as any.
func (b *budget) spend(rule, value any, depth int) bool {
	s, _ := rule.(*jsonschema.Schema)
	if s == nil {
		return true
	}
	if *b--; *b < 0 || depth > maxDepth {
		return false
	}
	ok := true
	apply := func(to any, rules ...any) {
		for _, rule := range rules {
			ok = ok && b.spend(rule, to, depth+1)
		}
	}
	apply(value, s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else)
	if s.DynamicRef != nil {
		apply(value, s.DynamicRef.Ref)
	}
	for _, branch := range slices.Concat(s.AllOf, s.AnyOf, s.OneOf) {
		apply(value, branch)
	}
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			apply(value, s.Dependencies[name], s.DependentSchemas[name])
			apply(name, s.PropertyNames)
			apply(field, s.Properties[name], s.AdditionalProperties, s.UnevaluatedProperties)
			for _, rule := range s.PatternProperties {
				apply(field, rule)
			}
		}
	case []any:
		tuple, _ := s.Items.([]*jsonschema.Schema)
		tuple = slices.Concat(tuple, s.PrefixItems)
		for i, item := range value {
			apply(item, s.Items, s.AdditionalItems, s.Items2020, s.UnevaluatedItems, s.Contains)
			if i < len(tuple) {
				apply(item, tuple[i])
			}
		}
	}
	return ok
}
