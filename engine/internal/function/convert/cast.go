package convert

import (
	"slices"
	"time"

	"tumble/engine/internal/value"
)

// A Func converts values. The nil Func changes nothing.
type Func func(a *value.Arena, v value.Value) (value.Value, error)

// Apply converts v, which may be NULL.
func (f Func) Apply(a *value.Arena, v value.Value) (value.Value, error) {
	if f == nil || v.IsNull() {
		return v, nil
	}
	return f(a, v)
}

// A Caster picks conversions.
type Caster struct {
	// Zone is the zone of dates, times of day, and text that names none.
	Zone *time.Location
	// Exact makes it an error to drop digits after the point.
	Exact bool
}

// Cast returns the conversion that CAST makes between two types, if there is one.
func (c Caster) Cast(from, to value.Type) (Func, bool) {
	switch {
	case from.Kind == value.KindNull || from.Equal(to):
		return nil, true
	case from.Kind.Numeric() && to.Kind.Numeric():
		return c.number(from, to), true
	case to.Kind == value.KindString && from.Kind != value.KindBytes:
		return c.toText(from), true
	case from.Kind == value.KindString:
		f := c.fromText(to)
		return f, f != nil
	case from.Kind == to.Kind && to.Kind == value.KindArray:
		return c.array(from, to)
	case from.Kind == to.Kind && to.Kind == value.KindMap:
		return c.mapping(from, to)
	case from.Kind == to.Kind && to.Kind == value.KindStruct:
		return c.structure(from, to)
	default:
		f := c.temporal(from.Kind, to.Kind)
		return f, f != nil
	}
}

func (c Caster) temporal(from, to value.Kind) Func {
	var f func(n int64) value.Value
	switch [2]value.Kind{from, to} {
	case [2]value.Kind{value.KindBigint, value.KindTimestamp}, [2]value.Kind{value.KindInt, value.KindTimestamp}:
		f = value.Timestamp
	case [2]value.Kind{value.KindTimestamp, value.KindBigint}:
		f = value.Bigint
	case [2]value.Kind{value.KindDate, value.KindTimestamp}:
		f = func(days int64) value.Value { return value.Timestamp(FromWall(days*value.DayMillis, c.Zone)) }
	case [2]value.Kind{value.KindTimestamp, value.KindDate}:
		f = func(ms int64) value.Value {
			days, _ := SplitDay(ToWall(ms, c.Zone))
			return value.Date(days)
		}
	case [2]value.Kind{value.KindTimestamp, value.KindTime}:
		f = func(ms int64) value.Value {
			_, clock := SplitDay(ToWall(ms, c.Zone))
			return value.Time(clock)
		}
	default:
		return nil
	}
	return func(_ *value.Arena, v value.Value) (value.Value, error) { return f(v.Int()), nil }
}

func (c Caster) array(from, to value.Type) (Func, bool) {
	elem, ok := c.Cast(*from.Elem, *to.Elem)
	return func(a *value.Arena, v value.Value) (_ value.Value, err error) {
		items := a.Values(len(v.Items()))
		for i, item := range v.Items() {
			if items[i], err = elem.Apply(a, item); err != nil {
				return value.Null, err
			}
		}
		return value.Array(items), nil
	}, ok
}

func (c Caster) mapping(from, to value.Type) (Func, bool) {
	key, keysOK := c.Cast(*from.Key, *to.Key)
	elem, ok := c.Cast(*from.Elem, *to.Elem)
	return func(a *value.Arena, v value.Value) (value.Value, error) {
		pairs := a.Values(len(v.Items()))[:0]
		for pair := range slices.Chunk(v.Items(), 2) {
			k, err := key.Apply(a, pair[0])
			if err != nil {
				return value.Null, err
			}
			item, err := elem.Apply(a, pair[1])
			if err != nil {
				return value.Null, err
			}
			if key == nil {
				pairs = append(pairs, k, item)
			} else { // '1' and '01' become one key
				pairs = Put(pairs, k, item)
			}
		}
		return value.Map(pairs), nil
	}, keysOK && ok
}

// Put sets a key in the pairs of a MAP that is being built.
func Put(pairs []value.Value, key, item value.Value) []value.Value {
	for i := 0; i < len(pairs); i += 2 {
		if value.Equal(pairs[i], key) {
			pairs[i+1] = item
			return pairs
		}
	}
	return append(pairs, key, item)
}

// structure matches fields by name: one that the source lacks is NULL.
func (c Caster) structure(from, to value.Type) (Func, bool) {
	type move struct {
		from, to int
		convert  Func
	}
	var moves []move
	for i, field := range to.Fields {
		if j := FieldIndex(from, field.Name); j >= 0 {
			f, ok := c.Cast(from.Fields[j].Type, field.Type)
			if !ok {
				return nil, false
			}
			moves = append(moves, move{j, i, f})
		}
	}
	return func(a *value.Arena, v value.Value) (_ value.Value, err error) {
		fields := a.Values(len(to.Fields))
		for _, m := range moves {
			if fields[m.to], err = m.convert.Apply(a, v.Items()[m.from]); err != nil {
				return value.Null, err
			}
		}
		return value.Struct(fields), nil
	}, true
}
