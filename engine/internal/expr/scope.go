package expr

import (
	"slices"

	"tumble/engine/internal/function"
	"tumble/engine/internal/function/convert"
	"tumble/engine/internal/value"
	"tumble/parser"
)

// A Scope says what the names in an expression mean. The zero Scope has no columns.
type Scope struct {
	// Resolve is asked about every node, outermost first, but for those that
	// use a parameter of a lambda around them. It must answer, or refuse, every
	// *parser.Column; ok=false lets the compiler go on.
	Resolve func(parser.Expr) (e Expr, ok bool, err error)
	// Types holds the names that CREATE TYPE made.
	Types map[string]value.Type
	function.Options

	volatileCalls int
}

// Compile checks an expression and makes its code. Only a bare NULL has no type.
func (s *Scope) Compile(node parser.Expr) (Expr, error) {
	before := s.volatileCalls
	e, err := compiler{Scope: s}.compile(node)
	if err != nil {
		return Expr{}, err
	}
	e.Volatile = s.volatileCalls > before
	return e, checkTyped(node, e.Type)
}

// Condition compiles the BOOLEAN expression of a clause such as WHERE.
func (s *Scope) Condition(node parser.Expr, clause string) (Expr, error) {
	if literal, ok := node.(*parser.Literal); ok && literal.Kind == parser.NullLiteral {
		return Expr{}, parser.Errorf(node, "%s needs a BOOLEAN, not NULL", clause)
	}
	return compiler{Scope: s}.condition(node, clause)
}

func checkTyped(at parser.Node, t value.Type) error {
	if t.Kind.Nested() && t.Contains(value.KindNull) {
		return parser.Errorf(at, "nothing says what type this %s holds", t.Kind).
			WithHint("give it one with CAST, as in ARRAY[CAST(NULL AS INT)] or CAST(ARRAY[] AS ARRAY<INT>)")
	}
	return nil
}

// A compiler is a Scope at one place in an expression.
type compiler struct {
	*Scope
	params []value.Field // of the lambdas around that place, the innermost last
	// strict makes arithmetic on a NULL an error, and so the call around the
	// lambda NULL, as in ksqlDB. It holds in a lambda's body, but not in the
	// arguments and constructors there: x => IFNULL(x + 1, 0) raises nothing.
	strict bool
}

func (c compiler) lenient() compiler {
	c.strict = false
	return c
}

func (c compiler) compile(node parser.Expr) (Expr, error) {
	if c.Resolve != nil && !c.usesParam(node) {
		if e, ok, err := c.Resolve(node); ok || err != nil {
			return e, err
		}
	}
	switch n := node.(type) {
	case *parser.Column:
		return c.column(n)
	case *parser.Literal:
		return c.literal(n)
	case *parser.Unary:
		return c.unary(n)
	case *parser.Binary:
		return c.binary(n)
	case *parser.IsNull:
		return c.lenient().isNull(n)
	case *parser.Between:
		return c.between(n)
	case *parser.In:
		return c.in(n)
	case *parser.Like:
		return c.like(n)
	case *parser.Case:
		return c.choice(n)
	case *parser.Cast:
		return c.cast(n)
	case *parser.Call:
		return c.lenient().scalar(n)
	case *parser.Index:
		return c.index(n)
	case *parser.Field:
		return c.field(n)
	case *parser.AtTimeZone:
		return c.atTimeZone(n)
	case *parser.Array:
		return c.lenient().array(n)
	case *parser.Map:
		return c.lenient().mapping(n)
	case *parser.Struct:
		return c.lenient().structure(n)
	case *parser.Interval:
		return Expr{}, parser.Errorf(n, "an INTERVAL can only be added to a time, or taken from one").
			WithHint("as in NOW() - INTERVAL '1' HOUR")
	case *parser.Lambda:
		return Expr{}, parser.Errorf(n, "a lambda can only be an argument of a function such as TRANSFORM")
	default:
		return Expr{}, parser.Errorf(n, "* can only be a whole item of a SELECT list")
	}
}

func (c compiler) compileAll(nodes ...parser.Expr) ([]Expr, error) {
	list := make([]Expr, len(nodes))
	for i, node := range nodes {
		var err error
		if list[i], err = c.compile(node); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// operand compiles an expression that must be of one kind, or NULL.
func (c compiler) operand(node parser.Expr, kind value.Kind, user, hint string) (Expr, error) {
	e, err := c.compile(node)
	if err != nil {
		return Expr{}, err
	}
	if e.Type.Kind != kind && e.Type.Kind != value.KindNull {
		return Expr{}, parser.Errorf(node, "%s needs a %s, not %s", user, kind, e.Type).WithHint("%s", hint)
	}
	return converted(e, value.Type{Kind: kind}, nil), nil
}

func (c compiler) condition(node parser.Expr, clause string) (Expr, error) {
	return c.operand(node, value.KindBoolean, clause, "compare it with something, or use IS NOT NULL")
}

func (c compiler) column(n *parser.Column) (Expr, error) {
	i := c.param(n)
	if i < 0 {
		return Expr{}, parser.Errorf(n, "there is no column %s here", parser.Format(n)).
			WithHint("text goes in single quotes")
	}
	depth := len(c.params) - i
	return Expr{Type: c.params[i].Type, Eval: func(env *function.Env) value.Value { return env.Params[len(env.Params)-depth] }}, nil
}

// param returns the place of the innermost lambda parameter that n names, or -1.
func (c compiler) param(n *parser.Column) int {
	for i, p := range slices.Backward(c.params) {
		if n.Source == nil && p.Name == n.Name.Name {
			return i
		}
	}
	return -1
}

func (c compiler) usesParam(node parser.Expr) (found bool) {
	if len(c.params) == 0 {
		return false
	}
	parser.Walk(node, func(e parser.Expr) bool {
		if column, ok := e.(*parser.Column); ok && c.param(column) >= 0 {
			found = true
		}
		return !found
	})
	return found
}

func (c compiler) caster() convert.Caster { return convert.Caster{Zone: c.Location()} }

// to converts e to a type that it is known to have a conversion to.
func (c compiler) to(e Expr, t value.Type) Expr {
	f, _ := c.caster().Cast(e.Type, t)
	return converted(e, t, f)
}
