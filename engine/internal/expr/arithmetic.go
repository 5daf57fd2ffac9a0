package expr

import (
	"math"
	"math/bits"

	"tumble/engine/internal/function"
	"tumble/engine/internal/function/convert"
	"tumble/engine/internal/value"
	"tumble/parser"
)

func (c compiler) arithmetic(n *parser.Binary, x, y Expr) (Expr, error) {
	t, ok := convert.Common(x.Type, y.Type)
	if ok && c.strict && t.Kind.Numeric() {
		x, y = required(n, x), required(n, y)
	}
	switch {
	case !ok:
	case x.Type.Kind == value.KindNull || y.Type.Kind == value.KindNull:
		return Expr{}, parser.Errorf(n, "arithmetic with NULL always gives NULL").WithHint("for a NULL of some type, use CAST(NULL AS INT)")
	case t.Kind == value.KindString && n.Op == "+":
		return combine(t, x, y, value.Null, joining(n, t)), nil
	case t.Kind == value.KindDouble:
		return combine(t, c.to(x, t), c.to(y, t), value.Null, doubleOperations[n.Op]), nil
	case t.Kind == value.KindDecimal:
		t = decimalResult(n.Op, convert.AsDecimal(x.Type), convert.AsDecimal(y.Type))
		return combine(t, x, y, value.Null, decimalOperation(n, n.Op, t)), nil
	case whole(t):
		return combine(t, x, y, value.Null, wholeOperation(n, n.Op, t)), nil
	}
	hint := mismatchHint(x, y)
	if convert.Temporal(x.Type.Kind) || convert.Temporal(y.Type.Kind) {
		hint = "move a time with INTERVAL '1' HOUR; for a difference, subtract the UNIX_TIMESTAMP or UNIX_DATE of each"
	}
	return Expr{}, parser.Errorf(n, "cannot work out %s %s %s", x.Type, n.Op, y.Type).WithHint("%s", hint)
}

// required makes it an error for an operand to be NULL.
func required(at parser.Expr, x Expr) Expr {
	operand, missing := x.Eval, &fault{at, "met a NULL inside a lambda: give it a value with IFNULL"}
	return derive(x.Type, func(env *function.Env) value.Value {
		if v := operand(env); !v.IsNull() {
			return v
		}
		return env.Fail(missing)
	}, x)
}

// Doubles follow IEEE 754, as in ksqlDB: dividing by zero gives an infinity or NaN.
var doubleOperations = map[string]operation{
	"+": func(_ *function.Env, a, b value.Value) value.Value { return value.Double(a.Float() + b.Float()) },
	"-": func(_ *function.Env, a, b value.Value) value.Value { return value.Double(a.Float() - b.Float()) },
	"*": func(_ *function.Env, a, b value.Value) value.Value { return value.Double(a.Float() * b.Float()) },
	"/": func(_ *function.Env, a, b value.Value) value.Value { return value.Double(a.Float() / b.Float()) },
	"%": func(_ *function.Env, a, b value.Value) value.Value {
		return value.Double(math.Mod(a.Float(), b.Float()))
	},
}

// checked holds the operations on 64 bits, which report whether there is a result and it fits.
var checked = map[string]func(a, b int64) (int64, bool){
	"+": func(a, b int64) (int64, bool) { return a + b, (a+b > a) == (b > 0) },
	"-": func(a, b int64) (int64, bool) { return a - b, (a-b < a) == (b > 0) },
	"*": func(a, b int64) (int64, bool) {
		high, low := bits.Mul64(uint64(a), uint64(b))
		signedHigh := int64(high) - a>>63&b - b>>63&a
		return int64(low), signedHigh == int64(low)>>63
	},
	"/": func(a, b int64) (int64, bool) {
		if b == 0 {
			return 0, false
		}
		return a / b, a != math.MinInt64 || b != -1
	},
	"%": func(a, b int64) (int64, bool) {
		if b == 0 {
			return 0, false
		}
		return a % b, true
	},
}

func divisionByZero(at parser.Expr) error { return &fault{at, "divides by zero"} }

func overflow(at parser.Expr, t value.Type) error { return &fault{at, "does not fit " + t.String()} }

func wholeOperation(at parser.Expr, op string, t value.Type) operation {
	f, wide := checked[op], t.Kind == value.KindBigint
	byZero, tooLarge := divisionByZero(at), overflow(at, t)
	return func(env *function.Env, a, b value.Value) value.Value {
		switch n, ok := f(a.Int(), b.Int()); {
		case ok && wide:
			return value.Bigint(n)
		case ok && n == int64(int32(n)):
			return value.Int(int32(n))
		case b.Int() == 0:
			return env.Fail(byZero)
		default:
			return env.Fail(tooLarge)
		}
	}
}

func (c compiler) sign(n *parser.Unary) (Expr, error) {
	x, err := c.compile(n.X)
	if err != nil {
		return Expr{}, err
	}
	zero := integerConstant(0)
	switch t := x.Type; {
	case !t.Kind.Numeric() && t.Kind != value.KindNull:
		return Expr{}, parser.Errorf(n, "a sign needs a number, not %s", t).WithHint("convert it with CAST")
	case n.Op == "+" || t.Kind == value.KindNull:
		return x, nil
	case t.Kind == value.KindDouble:
		return apply(t, x, func(_ *function.Env, v value.Value) value.Value { return value.Double(-v.Float()) }), nil
	case t.Kind == value.KindDecimal:
		return combine(t, zero, x, value.Null, decimalOperation(n, "-", t)), nil
	default:
		return combine(t, zero, x, value.Null, wholeOperation(n, "-", t)), nil
	}
}

// concatenation compiles ||, which like CONCAT passes over a NULL.
func concatenation(n *parser.Binary, x, y Expr) (Expr, error) {
	t, ok := convert.Common(x.Type, y.Type)
	if ok && t.Kind == value.KindNull {
		t = value.StringType
	}
	if t.Kind != value.KindString && t.Kind != value.KindBytes {
		return Expr{}, parser.Errorf(n, "|| joins text or bytes, not %s and %s", x.Type, y.Type).WithHint("use CAST(... AS STRING)")
	}
	left, right, join := x.Eval, y.Eval, joining(n, t)
	return derive(t, func(env *function.Env) value.Value { return join(env, left(env), right(env)) }, x, y), nil
}

// maxJoined keeps a lambda that doubles some text from taking all memory.
const maxJoined = 64 << 20

func joining(at parser.Expr, t value.Type) operation {
	wrap, tooLong := value.StringOf, &fault{at, "is longer than 64 MiB"}
	if t.Kind == value.KindBytes {
		wrap = value.Bytes
	}
	return func(env *function.Env, a, b value.Value) value.Value {
		size := len(a.Str()) + len(b.Str())
		if size > maxJoined {
			return env.Fail(tooLong)
		}
		joined := env.Bytes(size)
		copy(joined[copy(joined, a.Str()):], b.Str())
		return wrap(joined)
	}
}
