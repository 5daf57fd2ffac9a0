// Package expr compiles expressions into closures over values.
//
// Types are checked and code is picked once, when a statement is planned, and
// whatever is constant is worked out then. The closures hold nothing that
// changes, so goroutines share them, each with a function.Env of its own. A
// fault in a statement is a *parser.Error; a fault in a row gives NULL and is
// noted in the Env. What a name means is for the caller to say, through Scope.
package expr

import (
	"slices"

	"tumble/engine/internal/function"
	"tumble/engine/internal/function/convert"
	"tumble/engine/internal/value"
	"tumble/parser"
)

type eval = func(*function.Env) value.Value

// An Expr is a compiled expression. To give one other code, make a new Expr.
type Expr struct {
	Type value.Type
	Eval func(*function.Env) value.Value
	// Instant marks a BIGINT that holds Unix milliseconds, such as ROWTIME.
	Instant bool
	// Volatile is set by Compile if one row may give different values, as with RANDOM.
	Volatile bool

	constant bool
	value    value.Value
	// retype, in a literal or a constructor, reads it again as something nearer to the type wanted.
	retype func(want value.Type) (Expr, bool)
}

// Constant returns the value of e, if it is the same for every row and raises no error.
func (e Expr) Constant() (value.Value, bool) { return e.value, e.constant }

// Slot returns the expression that reads one place of the Env's row.
func Slot(index int, t value.Type) Expr {
	return Expr{Type: t, Eval: func(env *function.Env) value.Value { return env.Row[index] }}
}

// Constant returns the expression that always gives v.
func Constant(v value.Value, t value.Type) Expr {
	return Expr{Type: t, Eval: func(*function.Env) value.Value { return v }, constant: true, value: v}
}

// derive returns the expression that code computes from some operands and
// nothing else. If they are constant, so is it, unless it fails: then it stays
// code, so that each row counts the error.
func derive(t value.Type, code eval, operands ...Expr) Expr {
	if !slices.ContainsFunc(operands, func(e Expr) bool { return !e.constant }) {
		var env function.Env
		if v := code(&env); env.Err == nil {
			return Constant(v, t)
		}
	}
	return Expr{Type: t, Eval: code}
}

// apply returns the expression that gives f of x, or NULL if x is NULL.
func apply(t value.Type, x Expr, f func(*function.Env, value.Value) value.Value) Expr {
	operand := x.Eval
	return derive(t, func(env *function.Env) value.Value {
		v := operand(env)
		if v.IsNull() {
			return v
		}
		return f(env, v)
	}, x)
}

// An operation computes a value from two that are not NULL.
type operation = func(env *function.Env, a, b value.Value) value.Value

// combine returns the expression that gives f of x and y, or ifNull if either is NULL.
func combine(t value.Type, x, y Expr, ifNull value.Value, f operation) Expr {
	left, right := x.Eval, y.Eval
	if b := y.value; y.constant && !b.IsNull() {
		return derive(t, func(env *function.Env) value.Value {
			if a := left(env); !a.IsNull() {
				return f(env, a, b)
			}
			return ifNull
		}, x)
	}
	return derive(t, func(env *function.Env) value.Value {
		a, b := left(env), right(env)
		if a.IsNull() || b.IsNull() {
			return ifNull
		}
		return f(env, a, b)
	}, x, y)
}

// converted returns e as type t, by way of f.
func converted(e Expr, t value.Type, f convert.Func) Expr {
	if f != nil {
		return derive(t, function.Converted(e.Eval, f), e)
	}
	e.Type, e.retype = t, nil
	return e
}

// held lets several comparisons share one evaluation of x. They use standIn in
// its place, and hold wraps the code that runs them.
func held(x Expr) (standIn Expr, hold func(eval) eval) {
	if x.constant {
		return x, func(code eval) eval { return code }
	}
	standIn = Expr{Type: x.Type, Instant: x.Instant}
	standIn.Eval = func(env *function.Env) value.Value { return env.Stack[len(env.Stack)-1] }
	return standIn, func(code eval) eval {
		return func(env *function.Env) value.Value {
			v := x.Eval(env)
			env.Stack = append(env.Stack, v)
			v = code(env)
			env.Stack = env.Stack[:len(env.Stack)-1]
			return v
		}
	}
}

func evals(list []Expr) []eval {
	code := make([]eval, len(list))
	for i, e := range list {
		code[i] = e.Eval
	}
	return code
}

// A fault is an error that an expression can raise. It is made with the plan,
// and spelled only if someone reads it.
type fault struct {
	at   parser.Expr
	what string
}

func (f *fault) Error() string { return parser.Format(f.at) + " " + f.what }
