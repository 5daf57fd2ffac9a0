package plan

import (
	"maps"

	"tumble/engine/internal/value"
	"tumble/parser"
)

// An interval holds the values from low to high, both included. NULL is no bound.
type interval struct{ low, high value.Value }

// A box bounds some columns, by slot.
type box map[int]interval

// maxBoxes keeps conditions such as a IN (...) AND b IN (...) from multiplying without end.
const maxBoxes = 100_000

// everything is the boxes of a condition that says nothing of use.
func everything() []box { return []box{{}} }

// boxes returns boxes that between them hold every row that passes WHERE, and perhaps
// others. They bound only the columns that are wanted.
func (b *block) boxes(wanted func(*column) bool) []box {
	if b.Where == nil {
		return everything()
	}
	return bounder{b, wanted}.of(b.Where)
}

type bounder struct {
	*block
	wanted func(*column) bool
}

// mirrored is each comparison with its sides exchanged.
var mirrored = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

func (b bounder) of(e parser.Expr) []box {
	switch e := e.(type) {
	case *parser.Binary:
		switch e.Op {
		case "AND":
			return intersect(b.of(e.Left), b.of(e.Right))
		case "OR":
			return append(b.of(e.Left), b.of(e.Right)...)
		}
		return intersect(b.compare(e.Left, e.Op, e.Right), b.compare(e.Right, mirrored[e.Op], e.Left))
	case *parser.Between:
		if !e.Not {
			return intersect(b.compare(e.X, ">=", e.Low), b.compare(e.X, "<=", e.High))
		}
	case *parser.In:
		if !e.Not {
			var all []box
			for _, choice := range e.List {
				all = append(all, b.compare(e.X, "=", choice)...)
			}
			return all
		}
	}
	return everything()
}

func (b bounder) compare(left parser.Expr, op string, right parser.Expr) []box {
	ref, ok := left.(*parser.Column)
	if !ok || mirrored[op] == "" {
		return everything()
	}
	c := b.input.find(ref)
	if c == nil || !b.wanted(c) {
		return everything()
	}
	v, ok := b.scope.Comparand(right, c.expr())
	switch {
	case !ok || v.IsNull():
		return everything()
	case op == "=":
		return []box{{c.slot: {v, v}}}
	case c.Type.Kind.Nested():
		return everything()
	case op[0] == '>':
		return []box{{c.slot: {low: v}}}
	}
	return []box{{c.slot: {high: v}}}
}

func intersect(left, right []box) []box {
	if len(left)*len(right) > maxBoxes {
		return left
	}
	var both []box
	for _, l := range left {
		for _, r := range right {
			if common, ok := l.within(r); ok {
				both = append(both, common)
			}
		}
	}
	return both
}

// within returns what two boxes share, unless that is nothing.
func (x box) within(y box) (box, bool) {
	common := maps.Clone(x)
	for slot, bound := range y {
		i := common[slot]
		if i.low.IsNull() || !bound.low.IsNull() && value.Compare(bound.low, i.low) > 0 {
			i.low = bound.low
		}
		if value.Compare(bound.high, i.high) < 0 { // NULL sorts last
			i.high = bound.high
		}
		if !i.low.IsNull() && value.Compare(i.low, i.high) > 0 {
			return nil, false
		}
		common[slot] = i
	}
	return common, true
}

// whole returns the bounds of an interval of whole numbers, or those given where it has none.
func (i interval) whole(low, high int64) (from, to int64) {
	if !i.low.IsNull() {
		low = max(low, i.low.Int())
	}
	if !i.high.IsNull() {
		high = min(high, i.high.Int())
	}
	return low, high
}
