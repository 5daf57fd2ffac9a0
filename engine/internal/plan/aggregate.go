package plan

import (
	"fmt"
	"slices"
	"strings"

	"tumble/engine/internal/expr"
	"tumble/engine/internal/function"
	"tumble/engine/internal/value"
	"tumble/parser"
)

// A grouping is what an aggregate block groups by and works out.
type grouping struct {
	keys  []parser.Expr
	calls []*parser.Call
	// slots holds the keys and window bounds in the aggregate's row, by their spelling.
	slots map[string]expr.Expr
	// derived is set if some key is more than a column.
	derived bool
}

func isAggregate(call *parser.Call) bool {
	return call.Over == nil && kindOf(call) == function.Aggregate
}

// findGroups decides whether the block aggregates, and by what.
func (b *block) findGroups() error {
	calls := b.calls(isAggregate)
	if calls == nil && b.GroupBy == nil {
		return nil
	}
	g := &grouping{calls: calls, slots: map[string]expr.Expr{}}
	for _, e := range b.GroupBy {
		// A snapshot may say what it means to group by, though the window already does.
		if key := b.groupKey(e); !b.isBound(key) || b.kind.Continuous() {
			g.keys = append(g.keys, key)
		}
	}
	if g.keys == nil && b.kind == Persistent {
		// A record of a table needs a key.
		g.keys = []parser.Expr{&parser.Literal{Span: b.Span, Kind: parser.IntegerLiteral, Text: "1"}}
	}
	b.groups = g
	return b.checkRepeats("GROUP BY", g.keys)
}

// isBound reports whether e is a bound of the block's own window.
func (b *block) isBound(e parser.Expr) bool {
	c, ok := e.(*parser.Column)
	return ok && b.Window != nil && b.input.named(c.Source) && (c.Name.Name == "WINDOWSTART" || c.Name.Name == "WINDOWEND")
}

// groupKey returns the item that an alias or a position in GROUP BY stands for.
// As in ksqlDB, a number is a constant, unless that would leave its item with no meaning.
func (b *block) groupKey(e parser.Expr) parser.Expr {
	if c, ok := e.(*parser.Column); ok && c.Source == nil && b.input.matches(c) == nil {
		if i := b.itemNamed(c.Name.Name); i >= 0 {
			return b.items[i].expr
		}
	}
	i := b.position(e)
	if i < 0 {
		return e
	}
	perRow, aggregated := false, false
	parser.Walk(b.items[i].expr, func(node parser.Expr) bool {
		switch node := node.(type) {
		case *parser.Call:
			aggregated = aggregated || isAggregate(node)
		case *parser.Column:
			perRow = perRow || !b.isBound(node) && b.input.find(node) != nil
		}
		return true
	})
	named := slices.ContainsFunc(b.GroupBy, func(key parser.Expr) bool { return b.input.canonical(key) == b.input.canonical(b.items[i].expr) })
	if perRow && !aggregated && !named {
		return b.items[i].expr
	}
	return e
}

func (b *block) aggregate() (err error) {
	g := b.groups
	if g == nil {
		return nil
	}
	step := &Aggregate{
		Final: b.Emit == parser.EmitFinal, OverTable: b.overTable(), SkipNullKeys: b.kind == Persistent,
		Always: g.keys == nil && b.Window == nil && !b.kind.Continuous(),
	}
	if step.Keys, err = b.compileAll(g.keys); err != nil {
		return err
	}
	if b.Window != nil {
		if step.Window, err = b.window(); err != nil {
			return err
		}
		needTime(b.flow)
	}
	for _, node := range g.calls {
		call, err := b.compileCall(node)
		if err == nil && !b.kind.Continuous() && (b.Window == nil || step.Window.Advance == step.Window.Size) {
			call, err = b.withoutDistinct(node, call, step)
		}
		if err != nil {
			return err
		}
		step.Calls = append(step.Calls, call)
	}
	step.shape = b.describeGroups()
	step.Keyed = b.keyedStep(step.shape)
	b.add(step)
	if b.kind.Continuous() {
		b.keyed, b.query.Window, b.query.Final = &step.Keyed, step.Window, step.Final
	}
	b.enterGroups(step)
	if b.Having != nil {
		having, err := b.withAliases().Condition(b.Having, "HAVING")
		step.Condition, step.note = &having, step.note+note("; keep groups where "+parser.Format(b.Having))
		return err
	}
	return nil
}

func (b *block) compileCall(node *parser.Call) (call Call, err error) {
	if call.Aggregate, err = b.scope.Aggregate(node); err != nil {
		return call, err
	}
	if _, ok := call.New().(function.Retracter); !ok && b.overTable() {
		return call, parser.Errorf(node, "%s cannot take back a row, so it cannot follow a table's changes", node.Name.Name).
			WithHint("leave out EMIT for an answer that ends, or read the topic as a stream")
	}
	if node.Filter != nil {
		filter, err := b.scope.Condition(node.Filter, "FILTER")
		call.Filter = &filter
		return call, err
	}
	return call, nil
}

// withoutDistinct turns a call over distinct values into a plain one over the first row
// with each. An accumulator has to fit in memory, and a step does not.
func (b *block) withoutDistinct(node *parser.Call, call Call, step *Aggregate) (Call, error) {
	plain := *node
	if plain.Distinct, plain.Filter = false, nil; node.Name.Name == "COUNT_DISTINCT" {
		plain.Name.Name = "COUNT"
	} else if !node.Distinct {
		return call, nil
	}
	b.add(&FirstSeen{note("find the distinct values for " + parser.Format(node)), b.width, slices.Concat(step.Keys, call.Args), call.Filter, step.Window})
	call, err := b.compileCall(&plain)
	call.Filter = new(expr.Slot(b.width, value.BooleanType))
	b.width++
	return call, err
}

// enterGroups makes names mean what they do in the rows of an aggregate.
func (b *block) enterGroups(step *Aggregate) {
	g := b.groups
	b.computed, b.width = map[string]expr.Expr{}, GroupKeys
	for i, key := range g.keys {
		e := expr.Slot(b.width, step.Keys[i].Type)
		e.Instant = step.Keys[i].Instant
		g.slots[b.input.canonical(key)] = e
		_, plain := key.(*parser.Column)
		g.derived = g.derived || !plain
		b.width++
	}
	for i, call := range g.calls {
		b.compute(call, step.Calls[i].Type, step.Calls[i].Instant)
	}
	b.scope.Resolve = b.resolveGroup
}

func (b *block) resolveGroup(node parser.Expr) (expr.Expr, bool, error) {
	c, isColumn := node.(*parser.Column)
	if _, isLiteral := node.(*parser.Literal); !isLiteral && (isColumn || b.groups.derived) {
		if e, ok := b.groups.slots[b.input.canonical(node)]; ok && !b.isBound(node) {
			return e, true, nil
		}
	}
	switch call, isCall := node.(*parser.Call); {
	case isCall:
		return b.resolveCall(call)
	case !isColumn:
		return expr.Expr{}, false, nil
	case b.isBound(c):
		bounds := boundColumns(GroupStart)
		return bounds[slices.Index(namesOf(bounds), c.Name.Name)].expr(), true, nil
	case b.input.find(c) == nil:
		return expr.Expr{}, false, b.input.unknown(c)
	}
	name := parser.Format(c)
	return expr.Expr{}, false, parser.Errorf(c, "%s has many values in a group", name).
		WithHint("add it to GROUP BY, or pick one, as with LATEST_BY_OFFSET(%s)", name)
}

// isGroupKey reports whether e is one of the things that identify a group.
func (b *block) isGroupKey(e parser.Expr) bool {
	_, ok := b.groups.slots[b.input.canonical(e)]
	return ok || b.isBound(e)
}

func (b *block) describeGroups() string {
	spell := func(nodes ...parser.Expr) string {
		texts := make([]string, len(nodes))
		for i, node := range nodes {
			texts[i] = b.input.canonical(node)
		}
		return strings.Join(texts, ", ")
	}
	text := "aggregate"
	for i, call := range b.groups.calls {
		if i > 0 {
			text += ","
		}
		text += " " + spell(call)
	}
	if b.groups.keys != nil {
		text += " by " + spell(b.groups.keys...)
	}
	if b.Window != nil {
		text += fmt.Sprintf(" in %s", describeWindow(b.Window))
	}
	if b.Emit == parser.EmitFinal {
		text += ", each shown when it closes"
	}
	return text
}
