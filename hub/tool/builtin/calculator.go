package builtin

import (
	"context"
	"encoding/json"
	"math/big"
	"regexp"
	"strings"

	"golang.org/x/text/width"

	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/registry"
	"github.com/larkpal/larkpal/protocol"
)

// Calculator does arithmetic on fractions, so that 0.1 + 0.2 is 0.3 and whole numbers do not overflow.
var Calculator = registry.Builtin{DisplayName: "Calculator", Tool: tool.Tool{
	Name: "calculator",
	Description: "Evaluates arithmetic: + - * / % (remainder) ^ and parentheses, pi and e, abs, floor, ceil, round(x, digits), " +
		"min, max, sqrt, exp, ln, log10, log2, and in radians sin, cos, tan, asin, acos, atan.",
	Parameters: json.RawMessage(`{"type":"object","required":["expression"],"properties":{
		"expression":{"type":"string","maxLength":2000,"description":"Such as (1200 * 1.05^3) / 12, without thousands separators."}}}`),
	Repeatable: true, Call: tool.Typed(calculate),
}}

var (
	token = regexp.MustCompile(`(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?|[a-z]\w*|\S`)
	signs = strings.NewReplacer("**", "^", "×", "*", "÷", "/", "−", "-", "π", "pi")
)

type calculation struct {
	Result json.Number `json:"result"`
}

func calculate(_ context.Context, args struct{ Expression string }) (calculation, error) {
	p := parser{tokens: token.FindAllString(signs.Replace(strings.ToLower(width.Narrow.String(args.Expression))), -1)}
	value := p.sum()
	if len(p.tokens) > 0 {
		p.unexpected()
	}
	if p.fault != nil {
		return calculation{}, protocol.Errorf(protocol.CodeToolFailed, "the expression cannot be evaluated: %v", *p.fault)
	}
	return calculation{json.Number(p.format(value))}, nil
}

// parser evaluates as it reads. After a fault it has no more tokens, and its values mean nothing.
type parser struct {
	tokens  []string
	fault   *protocol.Phrase
	inexact bool // a float has had a part in the result
}

func (p *parser) fail(problem protocol.Phrase) *big.Rat {
	if p.fault == nil {
		p.fault, p.tokens = &problem, nil
	}
	return new(big.Rat)
}

func (p *parser) unexpected() *big.Rat {
	if len(p.tokens) == 0 {
		return p.fail(protocol.Phrasef("it ends too soon"))
	}
	return p.fail(protocol.Phrasef("%.40q is not expected there", p.tokens[0]))
}

// take returns the next token if it is one of some characters, and otherwise "".
func (p *parser) take(characters string) string {
	if len(p.tokens) == 0 || len(p.tokens[0]) != 1 || !strings.Contains(characters, p.tokens[0]) {
		return ""
	}
	next := p.tokens[0]
	p.tokens = p.tokens[1:]
	return next
}

func (p *parser) sum() *big.Rat     { return p.chain("+-", p.product) }
func (p *parser) product() *big.Rat { return p.chain("*/%", p.signed) }

func (p *parser) chain(operators string, operand func() *big.Rat) *big.Rat {
	value := operand()
	for operator := p.take(operators); operator != ""; operator = p.take(operators) {
		value = p.apply(operator, value, operand())
	}
	return value
}

// signed binds a power more tightly than a sign, and to the right.
func (p *parser) signed() *big.Rat {
	if sign := p.take("+-"); sign != "" {
		return p.apply(sign, new(big.Rat), p.signed())
	}
	value := p.atom()
	if p.take("^") != "" {
		return p.apply("^", value, p.signed())
	}
	return value
}

func (p *parser) atom() *big.Rat {
	if p.take("(") != "" {
		return p.closed(p.sum())
	}
	if len(p.tokens) == 0 {
		return p.unexpected()
	}
	word := p.tokens[0]
	number, isNumber := new(big.Rat).SetString(word)
	if !isNumber && (word[0] < 'a' || word[0] > 'z') {
		return p.unexpected()
	}
	if p.tokens = p.tokens[1:]; isNumber {
		return number
	}
	if p.take("(") == "" {
		return p.call(word, nil)
	}
	arguments := []*big.Rat{p.sum()}
	for p.take(",") != "" {
		arguments = append(arguments, p.sum())
	}
	return p.closed(p.call(word, arguments))
}

func (p *parser) closed(value *big.Rat) *big.Rat {
	if p.take(")") == "" {
		return p.unexpected()
	}
	return value
}
