package expr

import (
	"tumble/engine/internal/function"
	"tumble/engine/internal/function/convert"
	"tumble/engine/internal/value"
	"tumble/parser"
)

func (c compiler) unary(n *parser.Unary) (Expr, error) {
	if n.Op != "NOT" {
		return c.sign(n)
	}
	x, err := c.condition(n.X, n.Op)
	if err != nil {
		return Expr{}, err
	}
	return negated(x, true), nil
}

func (c compiler) binary(n *parser.Binary) (Expr, error) {
	if n.Op == "AND" || n.Op == "OR" {
		return c.logical(n)
	}
	if x, interval, ok := intervalOperands(n); ok {
		return c.shift(n, x, interval)
	}
	operands, err := c.compileAll(n.Left, n.Right)
	if err != nil {
		return Expr{}, err
	}
	switch x, y := operands[0], operands[1]; n.Op {
	case "+", "-", "*", "/", "%":
		return c.arithmetic(n, x, y)
	case "||":
		return concatenation(n, x, y)
	default:
		return c.comparison(n, n.Op, x, y)
	}
}

func negated(x Expr, not bool) Expr {
	if !not {
		return x
	}
	return apply(value.BooleanType, x, func(_ *function.Env, v value.Value) value.Value { return value.Boolean(!v.Bool()) })
}

func (c compiler) logical(n *parser.Binary) (Expr, error) {
	x, err := c.condition(n.Left, n.Op)
	if err != nil {
		return Expr{}, err
	}
	y, err := c.condition(n.Right, n.Op)
	if err != nil {
		return Expr{}, err
	}
	return junction(x, y, n.Op == "OR"), nil
}

// junction is OR if decisive is true, and AND if it is false. A decisive
// operand settles the result even if the other is NULL.
func junction(x, y Expr, decisive bool) Expr {
	left, right := x.Eval, y.Eval
	return derive(value.BooleanType, func(env *function.Env) value.Value {
		a := left(env)
		if a.Bool() == decisive && !a.IsNull() {
			return a
		}
		b := right(env)
		if a.IsNull() && b.Bool() != decisive {
			return a
		}
		return b
	}, x, y)
}

func (c compiler) isNull(n *parser.IsNull) (Expr, error) {
	x, err := c.compile(n.X)
	if err != nil {
		return Expr{}, err
	}
	operand, not := x.Eval, n.Not
	return derive(value.BooleanType, func(env *function.Env) value.Value { return value.Boolean(operand(env).IsNull() != not) }, x), nil
}

// choice compiles CASE, which evaluates only the branch that it takes.
func (c compiler) choice(n *parser.Case) (Expr, error) {
	tests, hold, operands, err := c.caseTests(n)
	if err != nil {
		return Expr{}, err
	}
	results, err := c.caseResults(n)
	if err != nil {
		return Expr{}, err
	}
	ifs, thens := evals(tests), evals(results)
	e := derive(results[0].Type, hold(func(env *function.Env) value.Value {
		for i, test := range ifs {
			if test(env).Bool() {
				return thens[i](env)
			}
		}
		return thens[len(ifs)](env)
	}), append(operands, results...)...)
	e.Instant = true
	for _, result := range results {
		e.Instant = e.Instant && (result.Instant || result.constant && result.value.IsNull())
	}
	e.Instant = e.Instant && e.Type.Kind == value.KindBigint && !e.constant
	return e, nil
}

// caseTests returns the test of each branch, the wrapper of the code that runs them, and what they read.
func (c compiler) caseTests(n *parser.Case) (tests []Expr, hold func(eval) eval, operands []Expr, err error) {
	x := Constant(value.Null, value.NullType)
	if n.Operand != nil {
		if x, err = c.compile(n.Operand); err != nil {
			return nil, nil, nil, err
		}
	}
	standIn, hold := held(x)
	for _, when := range n.Whens {
		var test Expr
		if n.Operand == nil {
			test, err = c.condition(when.If, "WHEN")
		} else if test, err = c.compile(when.If); err == nil {
			test, err = c.comparison(when.If, "=", standIn, test)
		}
		if err != nil {
			return nil, nil, nil, err
		}
		tests = append(tests, test)
	}
	return tests, hold, append([]Expr{x}, tests...), nil
}

// caseResults returns the result of each branch and then that of ELSE, all of one type.
func (c compiler) caseResults(n *parser.Case) ([]Expr, error) {
	var nodes []parser.Expr
	for _, when := range n.Whens {
		nodes = append(nodes, when.Then)
	}
	otherwise := n.Else
	if otherwise == nil {
		otherwise = &parser.Literal{Span: n.Span, Kind: parser.NullLiteral}
	}
	nodes = append(nodes, otherwise)
	results, err := c.compileAll(nodes...)
	if err != nil {
		return nil, err
	}
	// Of a list's looser rules for literals, only text that spells a time is kept: 1 and 'one' do not go together.
	seed := value.NullType
	for _, result := range results {
		if convert.Temporal(result.Type.Kind) {
			seed = result.Type
		}
	}
	for i := range results {
		if seed.Kind == value.KindNull {
			results[i].retype = nil
		}
	}
	results, t, err := c.unify(seed, results, nodes, "the results of a CASE")
	if err == nil && t.Kind == value.KindNull {
		return nil, parser.Errorf(n, "every result of this CASE is NULL, so it has no type").WithHint("give one a type, as in CAST(NULL AS INT)")
	}
	return results, err
}
