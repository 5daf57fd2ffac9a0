package expr

import (
	"slices"

	"tumble/engine/internal/function"
	"tumble/engine/internal/function/convert"
	"tumble/engine/internal/value"
	"tumble/parser"
)

// toward returns e as near to a type as its literals can be read.
func toward(e Expr, want value.Type) (Expr, bool) {
	if e.retype == nil || want.Kind == value.KindNull {
		return e, true
	}
	return e.retype(want)
}

// unify converts a list to one type: that of seed, or else of the first item
// that has one, widened to hold the rest. Its error points into nodes.
func (c compiler) unify(seed value.Type, items []Expr, nodes []parser.Expr, what string) ([]Expr, value.Type, error) {
	items, t := slices.Clone(items), seed
	for i, item := range items {
		item, ok := toward(item, t)
		if item.Instant && t.Kind == value.KindTimestamp {
			item = c.to(item, t)
		}
		wider, related := convert.Common(t, item.Type)
		if !ok || !related {
			return nil, t, parser.Errorf(nodes[i], "%s must have one type, and this %s does not go with %s", what, items[i].Type, t).
				WithHint("convert one with CAST")
		}
		items[i], t = item, wider
	}
	for i, item := range items {
		items[i] = c.to(item, t)
	}
	return items, t, nil
}

// constructor builds a nested value, and can build it again for a wanted type of the same kind.
func constructor(blank value.Type, build func(want value.Type) (Expr, error)) (Expr, error) {
	e, err := build(blank)
	e.retype = func(want value.Type) (Expr, bool) {
		if want.Kind != blank.Kind {
			return Expr{}, false
		}
		again, err := build(want)
		return again, err == nil
	}
	return e, err
}

// gather returns the expression that wraps the values of some parts.
func gather(t value.Type, parts []Expr, wrap func([]value.Value) value.Value) Expr {
	code := evals(parts)
	return derive(t, func(env *function.Env) value.Value {
		values := env.Values(len(code))
		for i, part := range code {
			values[i] = part(env)
		}
		return wrap(values)
	}, parts...)
}

func (c compiler) array(n *parser.Array) (Expr, error) {
	items, err := c.compileAll(n.Items...)
	if err != nil {
		return Expr{}, err
	}
	return constructor(value.ArrayType(value.NullType), func(want value.Type) (Expr, error) {
		items, elem, err := c.unify(*want.Elem, items, n.Items, "the elements of an ARRAY")
		if err != nil {
			return Expr{}, err
		}
		return gather(value.ArrayType(elem), items, value.Array), nil
	})
}

func (c compiler) mapping(n *parser.Map) (Expr, error) {
	parts, err := c.compileAll(slices.Concat(n.Keys, n.Values)...)
	if err != nil {
		return Expr{}, err
	}
	return constructor(value.MapType(value.NullType, value.NullType), func(want value.Type) (Expr, error) {
		keys, key, err := c.unify(*want.Key, parts[:len(n.Keys)], n.Keys, "the keys of a MAP")
		if err != nil {
			return Expr{}, err
		}
		items, elem, err := c.unify(*want.Elem, parts[len(n.Keys):], n.Values, "the values of a MAP")
		if err != nil {
			return Expr{}, err
		}
		var pairs []Expr
		for i := range keys {
			pairs = append(pairs, keys[i], items[i])
		}
		return gather(value.MapType(key, elem), pairs, mapOf), nil
	})
}

// mapOf keeps the last value of a key that repeats.
func mapOf(pairs []value.Value) value.Value {
	kept := pairs[:0]
	for i := 0; i < len(pairs); i += 2 {
		kept = convert.Put(kept, pairs[i], pairs[i+1])
	}
	return value.Map(kept)
}

func (c compiler) structure(n *parser.Struct) (Expr, error) {
	parts, err := c.compileAll(n.Values...)
	if err != nil {
		return Expr{}, err
	}
	return constructor(value.StructType(), func(want value.Type) (Expr, error) {
		t, fields := value.StructType(), slices.Clone(parts)
		for i, name := range n.Names {
			if j := convert.FieldIndex(want, name.Name); j >= 0 {
				if near, ok := toward(fields[i], want.Fields[j].Type); ok {
					fields[i] = near
				}
			}
			if err := addField(&t, name, fields[i].Type); err != nil {
				return Expr{}, err
			}
		}
		return gather(t, fields, value.Struct), nil
	})
}
