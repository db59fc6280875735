package workflow

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/larkpal/larkpal/protocol"
)

const (
	// expressionTime bounds the loops of all the expressions of one node.
	expressionTime = time.Second
	// placeholder begins the name that stands for a reference in braces.
	placeholder = "reference__"
)

// functions are those of expr-lang whose results are not much larger than their arguments.
var functions = strings.Fields(`len all any none one count filter find sum mean min max abs ceil floor round int float string type
	lower upper trim trimPrefix trimSuffix hasPrefix hasSuffix indexOf split first last get keys values now date duration`)

// expression is a condition in expr-lang. Its names are references, which the
// scope resolves as they are reached. So no value is ever part of the source.
type expression struct {
	program    *vm.Program
	references []*reference
}

// environment is all that a program can call.
type environment struct {
	Resolve func(int) (any, error)
	Tick    func() (bool, error)
}

// expression returns nil after a fault.
func (c *checker) expression(field, source string) *expression {
	pieces, braced := c.split(field, source)
	source = pieces[0]
	for i, piece := range pieces[1:] {
		source += placeholder + strconv.Itoa(i) + " " + piece
	}
	r := &rewriter{references: braced, braced: len(braced), calls: map[ast.Node]int{}}
	program, err := expr.Compile(source, expr.Env(environment{}), expr.Patch(r), expr.AsBool())
	if r.problem != nil {
		c.wrong(field, *r.problem)
		return nil
	}
	if err != nil {
		c.wrong(field, protocol.Phrasef("is not a valid condition: %.200s", reason(err)))
		return nil
	}
	for _, named := range r.references[r.braced:] {
		c.link(field, named)
	}
	return &expression{program, r.references}
}

// reason leaves out the excerpt of the source, which is no longer what was written.
func reason(err error) string {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return located.Message
	}
	return err.Error()
}

// rewriter turns each name and the constant steps after it into a call of Resolve. It meets children before their parents.
type rewriter struct {
	references []*reference
	braced     int              // how many of those came in braces
	calls      map[ast.Node]int // the reference of each call that it has made
	problem    *protocol.Phrase
}

func (r *rewriter) Visit(at *ast.Node) {
	switch n := (*at).(type) {
	case *ast.IdentifierNode:
		i, err := strconv.Atoi(strings.TrimPrefix(n.Value, placeholder))
		if err != nil || i >= r.braced {
			i, r.references = len(r.references), append(r.references, &reference{paths: []*path{{name: n.Value}}})
		}
		ast.Patch(at, &ast.CallNode{Callee: &ast.IdentifierNode{Value: "Resolve"}, Arguments: []ast.Node{&ast.IntegerNode{Value: i}}})
		r.calls[*at] = i
	case *ast.MemberNode:
		r.extend(at, n)
	case *ast.ChainNode:
		if _, whole := r.calls[n.Node]; whole {
			*at = n.Node
		}
	case *ast.BinaryNode:
		_, leftNil := n.Left.(*ast.NilNode)
		if _, rightNil := n.Right.(*ast.NilNode); n.Operator == "??" || leftNil || rightNil {
			r.allowAbsence(n.Left)
		}
		if leftNil {
			r.allowAbsence(n.Right)
		}
	case *ast.PredicateNode:
		n.Node = &ast.SequenceNode{Nodes: []ast.Node{&ast.CallNode{Callee: &ast.IdentifierNode{Value: "Tick"}}, n.Node}}
	case *ast.StringNode:
		if strings.Contains(n.Value, placeholder) {
			r.problem = new(protocol.Phrasef("has a reference inside quotes: write it without them"))
		}
	case *ast.BuiltinNode:
		if !slices.Contains(functions, n.Name) {
			r.refuseFunction()
		}
	case *ast.CallNode, *ast.VariableDeclaratorNode:
		r.refuseFunction()
	}
}

func (r *rewriter) refuseFunction() {
	r.problem = new(protocol.Phrasef("can use no let, and only these functions: %s", strings.Join(functions, ", ")))
}

func (r *rewriter) extend(at *ast.Node, member *ast.MemberNode) {
	i, ours := r.calls[member.Node]
	if !ours || i < r.braced {
		return
	}
	p := r.references[i].paths[0]
	switch step := member.Property.(type) {
	case *ast.StringNode:
		p.steps = append(p.steps, step.Value)
	case *ast.IntegerNode:
		p.steps = append(p.steps, strconv.Itoa(step.Value))
	default:
		return
	}
	if *at = member.Node; member.Optional {
		r.allowAbsence(*at)
	}
}

// allowAbsence makes a reference null where it would fail.
func (r *rewriter) allowAbsence(n ast.Node) {
	if i, ours := r.calls[n]; ours {
		r.references[i].hasFallback = true
	}
}

// holds evaluates an expression, which must be done by the deadline.
func (s *scope) holds(e *expression, deadline time.Time) (bool, error) {
	native := make(map[int]any, len(e.references)) // since a loop may ask again and again
	verdict, err := expr.Run(e.program, environment{
		Resolve: func(i int) (any, error) {
			if _, known := native[i]; !known {
				native[i] = withNativeNumbers(s.resolve(e.references[i]))
			}
			if s.err != nil {
				return nil, s.err
			}
			return native[i], nil
		},
		Tick: func() (bool, error) {
			if time.Now().After(deadline) {
				return false, errors.New("it took more than " + expressionTime.String())
			}
			return true, nil
		},
	})
	return verdict == true, err
}

func withNativeNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		if whole, err := strconv.Atoi(string(value)); err == nil {
			return whole
		}
		fraction, _ := value.Float64() // infinite if it is out of range
		return fraction
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = withNativeNumbers(item)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(value))
		for name, field := range value {
			fields[name] = withNativeNumbers(field)
		}
		return fields
	default:
		return value
	}
}
