package workflow

import (
	"strings"

	"github.com/larkpal/larkpal/protocol"
)

// scope resolves the references of one node. After its first failure they are all null.
type scope struct {
	input  any
	result func(*node) (value any, completed bool)

	err      *protocol.Error
	inserted int // bytes
	// shown is what the execution's record has as the node's inputs: what it has read, unless it sets something else.
	shown   map[string]any
	shownAs map[string]string // the path behind each of those
}

func (s *scope) fail(err *protocol.Error) {
	if s.err == nil {
		s.err = err
	}
}

// insert is resolve for a value that goes into another, which must stay within bounds.
func (s *scope) insert(r *reference) any {
	value := s.resolve(r)
	size, err := measure(value, MaxValue-s.inserted)
	if s.inserted += size; err != nil {
		s.fail(err)
		return nil
	}
	return value
}

func (s *scope) resolve(r *reference) any {
	for i, p := range r.paths {
		if s.err != nil {
			return nil
		}
		value, problem := s.follow(p)
		last := i == len(r.paths)-1 && !r.hasFallback
		switch {
		case problem != nil && last:
			s.fail(protocol.Errorf(protocol.CodeWorkflowNode, "the reference %s cannot be resolved: %v", p.String(), *problem))
		case value != nil || last:
			s.show(p, value)
			return value
		}
	}
	return r.fallback
}

func (s *scope) follow(p *path) (value any, problem *protocol.Phrase) {
	value, completed := s.input, len(p.nodes) == 0
	for i := 0; !completed && i < len(p.nodes); i++ {
		value, completed = s.result(p.nodes[i])
	}
	if !completed {
		return nil, new(protocol.Phrasef("node %s was skipped", p.nodes[0].ID))
	}
	value, taken := dig(value, p.within)
	if left := len(p.within) - taken; left > 0 {
		reached := append([]string{p.name}, p.steps[:len(p.steps)-left]...)
		return nil, new(protocol.Phrasef("%s has no %q", strings.Join(reached, "."), p.within[taken]))
	}
	return value, nil
}

// show notes a value under its path, and a field of the inputs under its own name.
func (s *scope) show(p *path, value any) {
	if s.shown == nil {
		s.shown, s.shownAs = map[string]any{}, map[string]string{}
	}
	whole := p.String()
	name := whole
	if len(p.nodes) == 0 && len(p.steps) == 1 {
		name = p.steps[0]
	}
	if other, taken := s.shownAs[name]; taken && other != whole {
		name = "{{" + whole + "}}"
	}
	s.shown[name], s.shownAs[name] = value, whole
}
