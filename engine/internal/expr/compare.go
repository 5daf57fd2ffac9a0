package expr

import (
	"math"
	"slices"
	"strings"

	"tumble/engine/internal/function"
	"tumble/engine/internal/function/convert"
	"tumble/engine/internal/value"
	"tumble/parser"
)

// outcomes says what a comparison gives when its left side is less than, equal
// to, greater than, or not ordered with (NaN) its right.
type outcomes struct{ less, equal, greater, unordered bool }

var comparisons = map[string]outcomes{
	"=":  {equal: true},
	"<>": {less: true, greater: true, unordered: true},
	"<":  {less: true},
	"<=": {less: true, equal: true},
	">":  {greater: true},
	">=": {greater: true, equal: true},
}

// comparison follows ksqlDB, not the standard: a comparison with a NULL is false.
func (c compiler) comparison(at parser.Node, op string, x, y Expr) (Expr, error) {
	want, plain := comparisons[op]
	if plain && (x.Type.Kind == value.KindNull || y.Type.Kind == value.KindNull) {
		return Expr{}, parser.Errorf(at, "a comparison with NULL is never true").WithHint("use IS NULL or IS NOT NULL")
	}
	t, err := c.comparedAs(at, x, y)
	if err != nil {
		return Expr{}, err
	}
	if want.less != want.greater && (t.Kind.Nested() || t.Kind == value.KindBoolean) {
		return Expr{}, parser.Errorf(at, "%s and %s have no order", x.Type, y.Type).WithHint("compare them with = or <>")
	}
	x, y = c.toCompare(x, t), c.toCompare(y, t)
	if !plain {
		return distinction(x, y, op == "IS DISTINCT FROM"), nil
	}
	return combine(value.BooleanType, x, y, value.Boolean(false), want.test(t.Kind)), nil
}

// comparedAs returns the type in which two expressions are compared.
func (c compiler) comparedAs(at parser.Node, x, y Expr) (value.Type, error) {
	if t, ok := convert.Common(x.Type, y.Type); ok {
		return t, nil
	}
	for _, pair := range [][2]Expr{{x, y}, {y, x}} {
		t, ok := c.comparedAsTime(pair[0], pair[1])
		if !ok {
			continue
		}
		if text := pair[1]; pair[0].Instant && text.constant && !c.to(text, t).constant {
			return t, parser.Errorf(at, "cannot read %.80q as a time", text.value.Str()).
				WithHint("write it as '2025-01-31T08:00:00', which may stop early or end in an offset such as +01:00")
		}
		return t, nil
	}
	return value.NullType, parser.Errorf(at, "cannot compare %s with %s", x.Type, y.Type).WithHint("%s", mismatchHint(x, y))
}

func (c compiler) comparedAsTime(x, other Expr) (value.Type, bool) {
	kind, otherKind := x.Type.Kind, other.Type.Kind
	switch {
	case otherKind == value.KindString && kind == value.KindDate && other.constant && !c.to(other, x.Type).constant:
		return value.TimestampType, true // the text may give a time of day too
	case otherKind == value.KindString && convert.Temporal(kind):
		return x.Type, true
	case x.Instant || kind == value.KindTimestamp:
		return value.TimestampType, otherKind == value.KindString || otherKind == value.KindDate || otherKind == value.KindTimestamp
	default:
		return value.NullType, false
	}
}

func mismatchHint(x, y Expr) string {
	for _, pair := range [][2]Expr{{x, y}, {y, x}} {
		switch a, b := pair[0], pair[1]; {
		case a.Type.Kind == value.KindTimestamp && whole(b.Type):
			return "FROM_UNIXTIME makes a TIMESTAMP of milliseconds, and UNIX_TIMESTAMP does the reverse"
		case a.Type.Kind == value.KindString && a.constant && (b.Type.Kind.Numeric() || b.Type.Kind == value.KindBoolean):
			return "numbers, TRUE and FALSE are written without quotes"
		case a.Type.Kind == value.KindString && b.constant && b.Type.Kind.Numeric():
			return "put the number in single quotes, or convert the text with CAST"
		}
	}
	return "convert one with CAST"
}

// toCompare converts e to t, unless it is only counted in the same way under another name.
func (c compiler) toCompare(e Expr, t value.Type) Expr {
	if whole(e.Type) && (whole(t) || t.Kind == value.KindTimestamp) {
		return e
	}
	return c.to(e, t)
}

func (o outcomes) test(kind value.Kind) operation {
	switch kind {
	case value.KindDouble:
		return func(_ *function.Env, a, b value.Value) value.Value { return outcome(o, a.Float(), b.Float()) }
	case value.KindString, value.KindBytes:
		if o.less == o.greater {
			return func(_ *function.Env, a, b value.Value) value.Value {
				return value.Boolean((a.Str() == b.Str()) == o.equal)
			}
		}
		return func(_ *function.Env, a, b value.Value) value.Value {
			return outcome(o, strings.Compare(a.Str(), b.Str()), 0)
		}
	case value.KindDecimal, value.KindArray, value.KindMap, value.KindStruct:
		return func(_ *function.Env, a, b value.Value) value.Value { return outcome(o, value.Compare(a, b), 0) }
	default:
		return func(_ *function.Env, a, b value.Value) value.Value { return outcome(o, a.Int(), b.Int()) }
	}
}

func outcome[T int | int64 | float64](o outcomes, a, b T) value.Value {
	switch {
	case a < b:
		return value.Boolean(o.less)
	case a > b:
		return value.Boolean(o.greater)
	case a == b:
		return value.Boolean(o.equal)
	default:
		return value.Boolean(o.unordered)
	}
}

func distinction(x, y Expr, distinct bool) Expr {
	left, right := x.Eval, y.Eval
	return derive(value.BooleanType, func(env *function.Env) value.Value {
		return value.Boolean(value.Equal(left(env), right(env)) != distinct)
	}, x, y)
}

func (c compiler) between(n *parser.Between) (Expr, error) {
	operands, err := c.compileAll(n.X, n.Low, n.High)
	if err != nil {
		return Expr{}, err
	}
	x, hold := held(operands[0])
	low, err := c.comparison(n, ">=", x, operands[1])
	if err != nil {
		return Expr{}, err
	}
	high, err := c.comparison(n, "<=", x, operands[2])
	if err != nil {
		return Expr{}, err
	}
	return negated(derive(value.BooleanType, hold(junction(low, high, false).Eval), operands...), n.Not), nil
}

func (c compiler) in(n *parser.In) (Expr, error) {
	if len(n.List) == 0 {
		return Expr{}, parser.Errorf(n, "IN needs at least one value")
	}
	nodes := append([]parser.Expr{n.X}, n.List...)
	list, err := c.compileAll(nodes...)
	if err != nil {
		return Expr{}, err
	}
	if list, _, err = c.unify(c.listSeed(list), list, nodes, "the two sides of IN"); err != nil {
		return Expr{}, err
	}
	var constants []value.Value
	var others []eval
	for _, item := range list[1:] {
		if item.constant {
			constants = append(constants, item.value)
		} else {
			others = append(others, item.Eval)
		}
	}
	slices.SortFunc(constants, value.Compare)
	x := list[0].Eval
	return negated(derive(value.BooleanType, func(env *function.Env) value.Value {
		v := x(env)
		if v.IsNull() {
			return value.Boolean(false)
		}
		_, found := slices.BinarySearchFunc(constants, v, value.Compare)
		for i := 0; i < len(others) && !found; i++ {
			found = value.Equal(v, others[i](env))
		}
		return value.Boolean(found)
	}, list...), n.Not), nil
}

// listSeed returns TIMESTAMP if an Instant is looked for among times.
func (c compiler) listSeed(list []Expr) value.Type {
	isTime := func(e Expr) bool {
		return e.Type.Kind == value.KindTimestamp || e.Type.Kind == value.KindString && c.to(e, value.TimestampType).constant
	}
	if list[0].Instant && slices.ContainsFunc(list[1:], isTime) {
		return value.TimestampType
	}
	return value.NullType
}

// Comparand returns a constant as a value of a column's type, if comparing the
// column with that value means the same as comparing it with the constant.
func (s *Scope) Comparand(node parser.Expr, column Expr) (v value.Value, ok bool) {
	c := compiler{Scope: &Scope{Types: s.Types, Options: s.Options}}
	e, err := c.compile(node)
	if err != nil {
		return value.Null, false
	}
	t, err := c.comparedAs(node, column, e)
	if err != nil {
		return value.Null, false
	}
	common := c.to(e, t)
	own := c.to(common, column.Type)
	back := c.to(own, t)
	if !back.constant || back.value.IsNull() || !value.Equal(back.value, common.value) || !keepsOrder(column.Type, t, common.value) {
		return value.Null, false
	}
	return own.value, true
}

// keepsOrder reports whether values of one type stay apart and in order, near v, when converted to another.
func keepsOrder(from, to value.Type, v value.Value) bool {
	switch {
	case to.Kind == value.KindDouble && whole(from):
		return math.Abs(v.Float()) < 1<<53
	case to.Kind == value.KindDouble:
		return from.Kind == to.Kind && !math.IsNaN(v.Float())
	case from.Kind.Nested():
		return from.Equal(to) || !to.Contains(value.KindDouble)
	default:
		return from.Kind != value.KindString || to.Kind == value.KindString
	}
}
