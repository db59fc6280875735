package builtin

import (
	"math"
	"math/big"
	"slices"

	"github.com/larkpal/larkpal/protocol"
)

const (
	// maxBits bounds a fraction's parts, and with that the time of each step.
	maxBits = 1 << 12
	// shownDigits is how many a float64 can be trusted with.
	shownDigits = 15
	// epsilon is a relative error of a float's last two bits.
	epsilon = 4e-16
)

var (
	constants = map[string]float64{"pi": math.Pi, "e": math.E}
	functions = map[string]func(float64) float64{
		"sqrt": math.Sqrt, "exp": math.Exp, "ln": math.Log, "log10": math.Log10, "log2": math.Log2,
		"sin": sin, "cos": cos, "tan": func(x float64) float64 { return sin(x) / cos(x) },
		"asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
	}
)

func (p *parser) apply(operator string, a, b *big.Rat) *big.Rat {
	z := new(big.Rat)
	switch {
	case operator == "+":
		z.Add(a, b)
	case operator == "-":
		z.Sub(a, b)
	case operator == "*":
		z.Mul(a, b)
	case operator == "^":
		z = p.power(a, b)
	case b.Sign() == 0:
		return p.fail(protocol.Phrasef("it divides by zero"))
	case operator == "/":
		z.Quo(a, b)
	default:
		z.Sub(a, z.Mul(b, floor(z.Quo(a, b))))
	}
	return p.shorten(z)
}

// shorten rounds a fraction whose parts have grown too long.
func (p *parser) shorten(x *big.Rat) *big.Rat {
	const precision = 256
	if max(x.Num().BitLen(), x.Denom().BitLen()) <= maxBits {
		return x
	}
	rounded := new(big.Float).SetPrec(precision).SetRat(x)
	if magnitude := rounded.MantExp(nil); max(magnitude, -magnitude) > maxBits {
		return p.fail(protocol.Phrasef("a number in it is too large or too small"))
	}
	p.inexact = true
	x, _ = rounded.Rat(nil)
	return x
}

func (p *parser) power(base, exponent *big.Rat) *big.Rat {
	if !exponent.IsInt() || !exponent.Num().IsInt64() {
		return p.approximate(math.Pow(float(base), float(exponent)))
	}
	z, n := big.NewRat(1, 1), new(big.Int).Abs(exponent.Num())
	for i := n.BitLen() - 1; i >= 0; i-- {
		if z = p.apply("*", z, z); n.Bit(i) == 1 {
			z = p.apply("*", z, base)
		}
	}
	if exponent.Sign() < 0 {
		return p.apply("/", big.NewRat(1, 1), z)
	}
	return z
}

func (p *parser) call(name string, x []*big.Rat) *big.Rat {
	switch n := len(x); {
	case n == 0 && constants[name] != 0:
		return p.approximate(constants[name])
	case n == 1 && functions[name] != nil:
		return p.approximate(functions[name](float(x[0])))
	case n == 1 && name == "abs":
		return x[0].Abs(x[0])
	case n == 1 && name == "floor":
		return floor(x[0])
	case n == 1 && name == "ceil":
		return x[0].Neg(floor(x[0].Neg(x[0])))
	case n == 1 && name == "round":
		return round(x[0])
	case n == 2 && name == "round" && x[1].IsInt():
		scale := p.power(big.NewRat(10, 1), x[1])
		return p.apply("/", round(p.apply("*", x[0], scale)), scale)
	case n > 0 && name == "min":
		return slices.MinFunc(x, (*big.Rat).Cmp)
	case n > 0 && name == "max":
		return slices.MaxFunc(x, (*big.Rat).Cmp)
	}
	return p.fail(protocol.Phrasef("%.40q is not known, or does not take %d arguments", name, len(x)))
}

// approximate takes a float that only just misses a whole number as that, lest floor(log10(1000)) be 2.
func (p *parser) approximate(f float64) *big.Rat {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return p.fail(protocol.Phrasef("it has no real value, or one that is too large"))
	}
	p.inexact = true
	if whole := math.Round(f); math.Abs(f-whole) <= epsilon*math.Abs(whole) {
		f = whole
	}
	return new(big.Rat).SetFloat64(f)
}

// format gives all digits of an exact number that has an end to them, and otherwise the first 15 or all whole ones.
func (p *parser) format(x *big.Rat) string {
	const maxDecimals = 50
	if decimals, ends := x.FloatPrec(); !p.inexact && ends && decimals <= maxDecimals {
		return x.FloatString(decimals)
	}
	if !p.inexact && math.Abs(float(x)) >= 1e12 {
		return x.FloatString(3)
	}
	return new(big.Float).SetRat(x).Text('g', shownDigits)
}

func sin(x float64) float64 { return significant(math.Sin(x), x) }
func cos(x float64) float64 { return significant(math.Cos(x), x) }

// significant makes 0 of a result that is only the rounding error in x, as sin(pi) is.
func significant(result, x float64) float64 {
	if math.Abs(result) < min(epsilon*math.Abs(x), 1e-12) {
		return 0
	}
	return result
}

func floor(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom())) }

// round takes halves away from zero.
func round(x *big.Rat) *big.Rat {
	rounded, _ := new(big.Rat).SetString(x.FloatString(0))
	return rounded
}

func float(x *big.Rat) float64 {
	f, _ := x.Float64()
	return f
}
