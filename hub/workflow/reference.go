package workflow

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/larkpal/larkpal/protocol"
)

// resultName is the field under a node's id that holds its result.
const resultName = "result"

const (
	namePattern   = `[\p{L}\p{N}_][\p{L}\p{M}\p{N}_-]*`
	stringPattern = `"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt])*"`
	stepPattern   = `\.` + namePattern + `|\[\d+\]|\[` + stringPattern + `\]`
	pathPattern   = namePattern + `(?:` + stepPattern + `)*`
	choicePattern = stringPattern + `|` + pathPattern + `|-\d+(?:\.\d+)?|\[\]`
	bodyPattern   = `\s*((?:` + stringPattern + `|` + pathPattern + `)(?:\s*\?\?\s*(?:` + choicePattern + `))*)\s*`
)

var (
	// referenceSyntax has the body as its first or second group. With neither, it has found the start of a malformed one.
	referenceSyntax = regexp.MustCompile(`\{\{` + bodyPattern + `\}\}|\$\{` + bodyPattern + `\}|(?:\{\{|\$\{)\s*[\p{L}_]`)
	choiceSyntax    = regexp.MustCompile(choicePattern)
	stepSyntax      = regexp.MustCompile(`^` + namePattern + `|` + stepPattern)
)

// reference is what stands between the braces: the first of its paths that leads to anything but null, or else its fallback.
type reference struct {
	paths       []*path
	fallback    any
	hasFallback bool
}

// path is a name and the steps from it, as in intent.items[0].
type path struct {
	name  string
	steps []string

	// Once it is linked: the nodes whose result it may begin at, the preferred one first, and the steps from there.
	// It begins at the inputs if there are none.
	nodes  []*node
	within []string
}

func (p *path) String() string { return strings.Join(append([]string{p.name}, p.steps...), ".") }

func parseReference(body string) *reference {
	r := new(reference)
	for i, choice := range choiceSyntax.FindAllString(body, -1) {
		if (i > 0 || choice[0] == '"') && json.Valid([]byte(choice)) {
			r.fallback, r.hasFallback = parseOrText(choice), true
			break
		}
		steps := stepSyntax.FindAllString(choice, -1)
		for i, step := range steps {
			if steps[i] = strings.Trim(step, ".[]"); strings.HasPrefix(step, `["`) {
				steps[i] = asText(parseOrText(steps[i]))
			}
		}
		if len(steps) > 0 {
			r.paths = append(r.paths, &path{name: steps[0], steps: steps[1:]})
		}
	}
	return r
}

// split returns the text around the references in a field, which is one piece more than they are.
func (c *checker) split(field, text string) (pieces []string, references []*reference) {
	if !strings.Contains(text, "{{") && !strings.Contains(text, "${") {
		return []string{text}, nil
	}
	done := 0
	for _, at := range referenceSyntax.FindAllStringSubmatchIndex(text, -1) {
		from, to := max(at[2], at[4]), max(at[3], at[5])
		if from < 0 {
			c.wrong(field, protocol.Phrasef(`has a malformed reference at %.40q; to keep braces as text, write {{"{{"}} or {{"${"}}`, text[at[0]:]))
			continue
		}
		r := parseReference(text[from:to])
		c.link(field, r)
		pieces, references, done = append(pieces, text[done:at[0]]), append(references, r), at[1]
	}
	return append(pieces, text[done:]), references
}

// link finds the nodes that a reference's paths begin at.
func (c *checker) link(field string, r *reference) {
	for _, p := range r.paths {
		named, writers := c.plan.byID[p.name], c.plan.variables[p.name]
		switch p.within = p.steps; {
		case p.name == inputName:
			if len(p.steps) > 0 {
				c.plan.inputs[p.steps[0]] = true
			}
			continue
		case named != nil && len(p.steps) > 0 && (p.steps[0] == resultName || writers == nil && p.steps[0] == named.common.Variable):
			writers, p.within = []*node{named}, p.steps[1:]
		case named != nil && writers == nil:
			c.unfinished(field, protocol.Phrasef("refers to %s, but a node's output is %s.result", p.String(), p.name))
			continue
		case writers == nil:
			c.unfinished(field, protocol.Phrasef("refers to %s, but %s is not input, a node or an output_variable", p.String(), p.name))
			continue
		}
		for _, writer := range slices.Backward(writers) {
			if c.node.follows(writer) {
				p.nodes = append(p.nodes, writer)
			}
		}
		if len(p.nodes) == 0 {
			c.unfinished(field, protocol.Phrasef("refers to %s, but node %s is not upstream of this one", p.String(), writers[0].ID))
		}
	}
}

// dig follows steps into a value. It returns how many it could take.
func dig(value any, steps []string) (found any, taken int) {
	for i, step := range steps {
		ok := false
		switch holder := value.(type) {
		case map[string]any:
			value, ok = holder[step]
		case []any:
			at, err := strconv.Atoi(step)
			if ok = err == nil && at >= 0 && at < len(holder); ok {
				value = holder[at]
			}
		}
		if !ok {
			return nil, i
		}
	}
	return value, len(steps)
}
