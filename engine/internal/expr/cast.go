package expr

import (
	"slices"

	"tumble/engine/internal/function"
	"tumble/engine/internal/function/convert"
	"tumble/engine/internal/value"
	"tumble/parser"
)

func (c compiler) cast(n *parser.Cast) (Expr, error) {
	x, err := c.compile(n.X)
	if err != nil {
		return Expr{}, err
	}
	t, err := c.Type(n.Type)
	if err != nil {
		return Expr{}, err
	}
	caster := c.caster()
	caster.Wrap = true
	if x.Instant && convert.Temporal(t.Kind) {
		x = c.to(x, value.TimestampType)
	}
	f, ok := caster.Cast(x.Type, t)
	if !ok {
		return Expr{}, parser.Errorf(n, "cannot cast %s to %s", x.Type, t).WithHint("%s", castHint(x.Type.Kind, t.Kind))
	}
	x.Instant = false
	return converted(x, t, f), nil
}

func castHint(from, to value.Kind) string {
	switch {
	case from == value.KindBytes:
		return "use FROM_BYTES or INT_FROM_BYTES"
	case to == value.KindBytes:
		return "use TO_BYTES"
	case from == value.KindBoolean && to.Numeric():
		return "use CASE WHEN ... THEN 1 ELSE 0 END"
	case from.Numeric() && to == value.KindBoolean:
		return "compare it with 0"
	case from.Numeric() && to == value.KindDate:
		return "use FROM_DAYS"
	case from == value.KindDate && to.Numeric():
		return "use UNIX_DATE"
	case from == value.KindString && to.Nested():
		return "take text apart with SPLIT, SPLIT_TO_MAP or the JSON functions"
	default:
		return ""
	}
}

// Assign works out an expression without columns, as a value for a column of some type.
func (s *Scope) Assign(node parser.Expr, to value.Type) (value.Value, error) {
	c := compiler{Scope: &Scope{Types: s.Types, Options: s.Options}}
	e, err := c.compile(node)
	if err != nil {
		return value.Null, err
	}
	fitted, ok := c.assigned(e, to)
	if !ok {
		return value.Null, parser.Errorf(node, "this is %s, but the column is %s", e.Type, to).WithHint("convert it with CAST")
	}
	var env function.Env
	v := fitted.Eval(&env)
	if env.Err != nil {
		return value.Null, parser.Errorf(node, "%v", env.Err)
	}
	return v, nil
}

// assigned converts e to a type by rules under which no digit or field is lost.
func (c compiler) assigned(e Expr, to value.Type) (Expr, bool) {
	f, ok := convert.Caster{Zone: c.Location(), Exact: true, Base64: true}.Cast(e.Type, to)
	if !ok || !assignable(e.Type, to) {
		return Expr{}, false
	}
	return converted(e, to, f), true
}

func assignable(from, to value.Type) bool {
	switch {
	case from.Kind == value.KindNull, from.Kind.Numeric() && to.Kind.Numeric():
		return true
	case from.Kind == value.KindString && (convert.Temporal(to.Kind) || to.Kind == value.KindBytes):
		return true
	case from.Kind != to.Kind:
		return from.Kind == value.KindDate && to.Kind == value.KindTimestamp
	case from.Kind == value.KindArray:
		return assignable(*from.Elem, *to.Elem)
	case from.Kind == value.KindMap:
		return assignable(*from.Key, *to.Key) && assignable(*from.Elem, *to.Elem)
	}
	return !slices.ContainsFunc(from.Fields, func(f value.Field) bool {
		i := convert.FieldIndex(to, f.Name)
		return i < 0 || !assignable(f.Type, to.Fields[i].Type)
	})
}
