package expr

import (
	"errors"
	"slices"
	"strings"

	"tumble/engine/internal/function"
	"tumble/engine/internal/function/convert"
	"tumble/engine/internal/value"
	"tumble/parser"
)

// An Aggregate is a compiled call of an aggregate function.
type Aggregate struct {
	Args    []Expr // what Accumulator.Add takes
	Type    value.Type
	New     func() function.Accumulator
	Instant bool
}

// Aggregate compiles a call of an aggregate function. Its FILTER and OVER are the caller's.
func (s *Scope) Aggregate(n *parser.Call) (Aggregate, error) {
	call, args, err := compiler{Scope: s}.bind(n, function.Aggregate)
	if err != nil {
		return Aggregate{}, err
	}
	a := Aggregate{Type: call.Returns, New: call.New, Instant: call.Instant}
	var types []value.Type
	for i, arg := range args {
		if !call.Args[i].Setting {
			a.Args, types = append(a.Args, arg), append(types, arg.Type)
		}
	}
	if n.Distinct {
		a.New = function.Distinct(a.New, types)
	}
	return a, checkTyped(n, a.Type)
}

// TableFunction compiles a call of a table function, as the ARRAY of its rows.
func (s *Scope) TableFunction(n *parser.Call) (Expr, error) {
	call, args, err := compiler{Scope: s}.bind(n, function.Table)
	if err != nil {
		return Expr{}, err
	}
	e := Expr{Type: value.ArrayType(call.Returns), Eval: invocation(call, args)}
	return e, checkTyped(n, e.Type)
}

func (c compiler) scalar(n *parser.Call) (Expr, error) {
	call, args, err := c.bind(n, function.Scalar)
	if err != nil {
		return Expr{}, err
	}
	e := Expr{Type: call.Returns, Eval: invocation(call, args)}
	if call.Volatile {
		c.volatileCalls++
	} else {
		e = derive(e.Type, e.Eval, args...)
	}
	e.Instant = call.Instant
	return e, nil
}

// invocation returns the code that puts a call's arguments on the stack and makes the call.
func invocation(call *function.Call, args []Expr) eval {
	code, f, lazy := evals(args), call.Eval, call.Lazy
	strict := make([]bool, len(args))
	for i, arg := range call.Args {
		strict[i] = !call.Nulls && arg.Lambda == nil
	}
	return func(env *function.Env) value.Value {
		base := len(env.Stack)
		for i, arg := range code {
			v := arg(env)
			if v.IsNull() && strict[i] {
				env.Stack = env.Stack[:base]
				return v
			}
			env.Stack = append(env.Stack, v)
			if lazy && !v.IsNull() {
				break
			}
		}
		v := f(env, slices.Clip(env.Stack[base:]))
		env.Stack = env.Stack[:base]
		return v
	}
}

// bind picks a call's overload, and returns its arguments as that takes them.
func (c compiler) bind(n *parser.Call, kind function.Kind) (*function.Call, []Expr, error) {
	f, err := lookUp(n, kind)
	if err != nil {
		return nil, nil, err
	}
	args, known := make([]Expr, len(n.Args)), make([]function.Arg, len(n.Args))
	for i, node := range n.Args {
		if args[i], known[i], err = c.argument(node, f.TakesUnit(i)); err != nil {
			return nil, nil, err
		}
	}
	call, err := f.Bind(known, c.Options)
	if err != nil {
		return nil, nil, bindError(n, f, known, err)
	}
	for i, arg := range call.Args {
		if arg.Lambda == nil {
			args[i] = c.to(args[i], arg.Type)
		}
	}
	return call, args, nil
}

func (c compiler) argument(node parser.Expr, takesUnit bool) (Expr, function.Arg, error) {
	if lambda, ok := node.(*parser.Lambda); ok {
		// Its place holds NULL, which is not marked constant since the body may read the row.
		placeholder := Expr{Eval: func(*function.Env) value.Value { return value.Null }}
		return placeholder, function.Arg{Lambda: c.lambda(lambda)}, nil
	}
	if word, ok := node.(*parser.Column); ok && takesUnit {
		unit, ok := convert.UnitNamed(word.Name.Name)
		if !ok || word.Source != nil || unit.Millis == 0 {
			return Expr{}, function.Arg{}, parser.Errorf(word, "%s is not a unit of fixed length", parser.Format(word)).
				WithHint("use MILLISECONDS, SECONDS, MINUTES, HOURS, DAYS or WEEKS, or add an INTERVAL")
		}
		e := Constant(value.Bigint(unit.Millis), value.BigintType)
		return e, function.Arg{Type: e.Type, Constant: true, Value: e.value, Unit: true}, nil
	}
	e, err := c.compile(node)
	return e, function.Arg{Type: e.Type, Constant: e.constant, Value: e.value, Instant: e.Instant}, err
}

// maxLambdaParams bounds how deep lambdas nest, since each may have its body compiled twice.
const maxLambdaParams = 32

func (c compiler) lambda(n *parser.Lambda) *function.Lambda {
	compile := func(types []value.Type) (eval, value.Type, error) {
		inner := compiler{Scope: c.Scope, params: slices.Clone(c.params), strict: true}
		for i, name := range n.Params {
			if inner.param(&parser.Column{Name: name}) >= 0 {
				return nil, value.NullType, parser.Errorf(name, "there are two parameters named %s", parser.Quote(name.Name)).
					WithHint("a lambda's names must differ from each other, and from those of the lambdas around it")
			}
			inner.params = append(inner.params, value.Field{Name: name.Name, Type: types[i]})
		}
		if len(inner.params) > maxLambdaParams {
			return nil, value.NullType, parser.Errorf(n, "lambdas are nested too deeply: together they may have %d parameters", maxLambdaParams)
		}
		body, err := inner.compile(n.Body)
		return body.Eval, body.Type, err
	}
	return &function.Lambda{Arity: len(n.Params), Compile: compile}
}

// lookUp returns the function that a call names, if it may be called in this way.
func lookUp(n *parser.Call, kind function.Kind) (*function.Function, error) {
	f := function.Lookup(n.Name.Name)
	switch {
	case f == nil:
		return nil, unknownFunction(n.Name)
	case f.Kind == function.Aggregate && kind != f.Kind:
		return nil, parser.Errorf(n, "the aggregate %s cannot be used here", f.Name).
			WithHint("an aggregate goes in SELECT, HAVING or ORDER BY, and not inside another")
	case f.Kind == function.Table && kind != f.Kind:
		return nil, parser.Errorf(n, "the table function %s cannot be used here", f.Name).
			WithHint("a table function goes in SELECT, and not inside another or beside an aggregate")
	case f.Kind != kind, kind != function.Aggregate && (n.Distinct || n.Filter != nil || n.Over != nil):
		return nil, parser.Errorf(n, "%s is a %s function", f.Name, strings.ToLower(f.Kind.String())).
			WithHint("DISTINCT, FILTER and OVER go with aggregates such as COUNT")
	case n.Star && f.Name != "COUNT":
		return nil, parser.Errorf(n, "%s does not take *", f.Name).WithHint("name the columns")
	case n.Distinct && len(n.Args) == 0:
		return nil, parser.Errorf(n, "DISTINCT needs an expression").WithHint("as in COUNT(DISTINCT name)")
	}
	return f, nil
}

func unknownFunction(name parser.Ident) error {
	err := parser.Errorf(name, "there is no function %s", name.Name)
	var names []string
	for _, f := range function.All() {
		names = append(names, f.Name)
	}
	if near, ok := parser.Suggest(name.Name, names); ok {
		return err.WithHint("did you mean %s?", near)
	}
	return err.WithHint("SHOW FUNCTIONS lists them; tumble does not support Java UDFs")
}

func bindError(n *parser.Call, f *function.Function, args []function.Arg, err error) error {
	if inLambda, ok := errors.AsType[*parser.Error](err); ok {
		return inLambda
	}
	if !errors.Is(err, function.ErrNoOverload) {
		return parser.Errorf(n, "%s: %v", f.Name, err)
	}
	types := make([]string, len(args))
	for i, arg := range args {
		switch {
		case arg.Lambda != nil:
			types[i] = "a lambda"
		case arg.Unit:
			types[i] = "UNIT"
		default:
			types[i] = arg.Type.String()
		}
	}
	return parser.Errorf(n, "%s does not take (%s)", f.Name, strings.Join(types, ", ")).
		WithHint("use %s", strings.Join(f.Signatures(), " or "))
}
