package expr

import (
	"strings"

	"tumble/engine/internal/function"
	"tumble/engine/internal/function/convert"
	"tumble/engine/internal/value"
	"tumble/parser"
)

func (c compiler) index(n *parser.Index) (Expr, error) {
	operands, err := c.compileAll(n.X, n.Index)
	if err != nil {
		return Expr{}, err
	}
	x, index := operands[0], operands[1]
	switch x.Type.Kind {
	case value.KindArray:
		if !whole(index.Type) && index.Type.Kind != value.KindNull {
			return Expr{}, parser.Errorf(n.Index, "an ARRAY's index must be a whole number, not %s", index.Type).
				WithHint("1 is the first element, and -1 the last")
		}
		return combine(*x.Type.Elem, x, index, value.Null, element), nil
	case value.KindMap:
		key, ok := c.assigned(index, *x.Type.Key)
		if !ok {
			return Expr{}, parser.Errorf(n.Index, "this MAP's keys are %s, not %s", x.Type.Key, index.Type).
				WithHint("convert it with CAST")
		}
		return combine(*x.Type.Elem, x, key, value.Null, entry), nil
	}
	return Expr{}, parser.Errorf(n, "[ ] needs an ARRAY or a MAP, not %s", x.Type).WithHint("%s", accessHints[x.Type.Kind])
}

var accessHints = map[value.Kind]string{
	value.KindString: "read JSON text with EXTRACTJSONFIELD, and other text with SUBSTRING",
	value.KindArray:  "pick an element with [1]",
	value.KindMap:    "pick a value with ['key']",
	value.KindStruct: "pick a field with ->name",
}

func whole(t value.Type) bool { return t.Kind == value.KindInt || t.Kind == value.KindBigint }

// element counts from 1, or back from -1.
func element(_ *function.Env, array, index value.Value) value.Value {
	items, i := array.Items(), index.Int()
	if i < 0 {
		i += int64(len(items)) + 1
	}
	if i < 1 || i > int64(len(items)) {
		return value.Null
	}
	return items[i-1]
}

func entry(_ *function.Env, mapping, key value.Value) value.Value {
	for i, pairs := 0, mapping.Items(); i < len(pairs); i += 2 {
		if value.Equal(pairs[i], key) {
			return pairs[i+1]
		}
	}
	return value.Null
}

func (c compiler) field(n *parser.Field) (Expr, error) {
	x, err := c.compile(n.X)
	if err != nil {
		return Expr{}, err
	}
	if x.Type.Kind != value.KindStruct {
		return Expr{}, parser.Errorf(n, "-> needs a STRUCT, not %s", x.Type).WithHint("%s", accessHints[x.Type.Kind])
	}
	i, err := findField(x.Type, n.Name)
	if err != nil {
		return Expr{}, err
	}
	return apply(x.Type.Fields[i].Type, x, func(_ *function.Env, v value.Value) value.Value { return v.Items()[i] }), nil
}

// findField lets a name without quotes match in any case, since inferred fields
// are spelled as in the data.
func findField(t value.Type, name parser.Ident) (int, error) {
	if i := convert.FieldIndex(t, name.Name); i >= 0 {
		return i, nil
	}
	var names []string
	var matches []int
	for i, f := range t.Fields {
		names = append(names, f.Name)
		if !name.Quoted && strings.EqualFold(f.Name, name.Name) {
			matches = append(matches, i)
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return 0, parser.Errorf(name, "%s could be %s or %s", name.Raw, parser.Quote(names[matches[0]]), parser.Quote(names[matches[1]])).
			WithHint("put the name in backticks")
	}
	err := parser.Errorf(name, "%s has no field %s", t, parser.Quote(name.Name))
	if near, ok := parser.Suggest(name.Name, names); ok {
		return 0, err.WithHint("did you mean %s?", parser.Quote(near))
	}
	return 0, err
}
