package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"tumble/engine/internal/expr"
	"tumble/engine/internal/value"
	"tumble/parser"
)

// project adds the steps that make the result: its columns, DISTINCT, ORDER BY and LIMIT.
func (b *block) project() error {
	if err := checkUnique(b.items); err != nil {
		return err
	}
	step := &Project{Exprs: make([]expr.Expr, 0, len(b.items))}
	b.columns = make([]Column, 0, len(b.items))
	var names []string
	for _, it := range b.items {
		e, err := b.scope.Compile(it.expr)
		if err != nil {
			return err
		}
		if e.Type.Kind == value.KindNull {
			if b.kind == Persistent {
				return parser.Errorf(it.expr, "a NULL on its own has no type").WithHint("give it one: CAST(NULL AS STRING)")
			}
			e = expr.Constant(value.Null, value.StringType)
		}
		key := b.identifies(it.expr)
		step.Exprs = append(step.Exprs, e)
		step.FromKey = append(step.FromKey, key || len(names) < b.keys && !b.input.reads(it.expr, func(c *column) bool { return !c.key }))
		b.columns = append(b.columns, Column{Field: value.Field{Name: it.name, Type: e.Type}, Key: key, Instant: e.Instant})
		names = append(names, parser.Quote(it.name))
	}
	step.note = note("select " + strings.Join(names, ", "))
	order, err := b.orderBy(step)
	if err != nil {
		return err
	}
	if b.keyed != nil {
		b.keyed.Project, b.keyed.note, b.query.Updates = step, b.keyed.note+"; "+step.note, true
	} else {
		b.add(step)
	}
	if b.Distinct {
		b.distinct()
	}
	b.sortAndLimit(order)
	return nil
}

// identifies reports whether e is part of what identifies a row of the result.
func (b *block) identifies(e parser.Expr) bool {
	if b.groups != nil {
		return b.isGroupKey(e)
	}
	ref, ok := e.(*parser.Column)
	if !ok || !b.input.table {
		return false
	}
	c := b.input.find(ref)
	return c.key && (len(b.input.parts) == 1 || b.input.isKey(c))
}

// withAliases returns the scope in which a name that is no column may be that of a select item.
func (b *block) withAliases() *expr.Scope {
	scope := *b.scope
	scope.Resolve = func(node parser.Expr) (expr.Expr, bool, error) {
		e, ok, err := b.scope.Resolve(node)
		if c, isColumn := node.(*parser.Column); err != nil && isColumn && c.Source == nil && b.itemNamed(c.Name.Name) >= 0 {
			e, err = b.scope.Compile(b.items[b.itemNamed(c.Name.Name)].expr)
			return e, true, err
		}
		return e, ok, err
	}
	return &scope
}

// orderBy returns the keys of ORDER BY over the projected row, to which it adds any that are missing.
func (b *block) orderBy(step *Project) ([]Order, error) {
	var order []Order
	for _, o := range b.OrderBy {
		i := b.orderItem(o.Expr)
		if i < 0 {
			if _, ok := o.Expr.(*parser.Literal); ok {
				return nil, parser.Errorf(o.Expr, "ORDER BY takes a column, an expression, or a position from 1 to %d", len(b.items)).
					WithHint("a name that needs quotes goes in double ones")
			}
			e, err := b.withAliases().Compile(o.Expr)
			if err != nil {
				return nil, err
			}
			if b.Distinct {
				return nil, parser.Errorf(o.Expr, "with DISTINCT, ORDER BY can use only what is selected")
			}
			i, step.Exprs, step.FromKey = len(step.Exprs), append(step.Exprs, e), append(step.FromKey, false)
		}
		order = append(order, Order{expr.Slot(i, step.Exprs[i].Type), o.Descending, o.NullsFirst})
	}
	return order, nil
}

func (b *block) orderItem(e parser.Expr) int {
	if c, ok := e.(*parser.Column); ok && c.Source == nil && b.itemNamed(c.Name.Name) >= 0 {
		return b.itemNamed(c.Name.Name)
	}
	if _, ok := e.(*parser.Literal); ok {
		return b.position(e)
	}
	text := b.input.canonical(e)
	return slices.IndexFunc(b.items, func(it item) bool { return b.input.canonical(it.expr) == text })
}

// distinct groups by every column.
func (b *block) distinct() {
	step := &Aggregate{Keyed: b.keyedStep("keep distinct rows")}
	step.Project = &Project{FromKey: make([]bool, len(b.columns))}
	for i, c := range b.columns {
		step.Keys = append(step.Keys, expr.Slot(i, c.Type))
		step.Project.Exprs = append(step.Project.Exprs, expr.Slot(GroupKeys+i, c.Type))
	}
	b.add(step)
}

func (b *block) sortAndLimit(order []Order) {
	count := int64(NoLimit)
	if b.Limit != nil {
		count = *b.Limit
	}
	if order != nil {
		keys := make([]string, len(order))
		for i, o := range b.OrderBy {
			if keys[i] = parser.Format(o.Expr); o.Descending {
				keys[i] += " DESC"
			}
		}
		sort := &Sort{note: note("sort by " + strings.Join(keys, ", ")), Order: order, Count: NoLimit}
		if count != NoLimit && count < math.MaxInt64-b.Offset {
			sort.Count = count + b.Offset
			sort.note += note(fmt.Sprintf(", keeping the first %d", sort.Count))
		}
		if b.add(sort); b.kind == Push {
			return // the first rows keep changing
		}
	}
	switch {
	case count != NoLimit && b.Offset == 0:
		b.add(&Limit{note(fmt.Sprintf("stop after %d rows", count)), 0, count})
	case count != NoLimit:
		b.add(&Limit{note(fmt.Sprintf("pass over %d rows, and stop after %d more", b.Offset, count)), b.Offset, count})
	case b.Offset > 0:
		b.add(&Limit{note(fmt.Sprintf("pass over %d rows", b.Offset)), b.Offset, NoLimit})
	}
}
