package plan

import (
	"fmt"
	"slices"

	"tumble/engine/internal/expr"
	"tumble/engine/internal/function"
	"tumble/engine/internal/settings"
	"tumble/engine/internal/value"
	"tumble/parser"
)

// Select plans a snapshot, pull or push query.
func Select(s *parser.Select, env *Env) (*Query, error) {
	q := &Query{Kind: Snapshot, Settings: env.Settings}
	if s.Emit != parser.EmitNone {
		q.Kind = Push
	}
	b, err := planBlock(s, q, &q.Flow, env, nil)
	if err != nil {
		return nil, err
	}
	q.Columns = b.columns
	scans := q.Scans()
	for _, scan := range scans {
		if scan.Lookup != nil && (scan.Used[SlotPartition] || scan.Used[SlotOffset]) {
			return nil, parser.Errorf(s, "the rows of %s come from its state, where they have no ROWPARTITION or ROWOFFSET", scan.Source.Name).
				WithHint("add EMIT CHANGES to read its topic")
		}
	}
	if q.Kind == Snapshot && scans != nil && !slices.ContainsFunc(scans, func(scan *Scan) bool { return !scan.Source.Table }) {
		q.Kind = Pull
	}
	return q, nil
}

// A block is one SELECT, while it adds its steps to a query.
type block struct {
	*parser.Select
	query *Query
	flow  *Flow
	env   *Env
	kind  Kind // Snapshot stands for Pull too

	input *relation
	items []item
	names *namer
	// keys are the first items of a persistent query.
	keys int
	// groups is nil unless the block aggregates.
	groups *grouping

	// scope and width describe the rows that the last step gives.
	scope *expr.Scope
	width int
	// computed holds the calls that a step has already worked out.
	computed map[string]expr.Expr
	// keyed is the step that keeps the rows of a continuous query's table.
	keyed   *Keyed
	columns []Column
}

func planBlock(s *parser.Select, q *Query, flow *Flow, env *Env, with []parser.NamedQuery) (*block, error) {
	b := &block{Select: s, query: q, flow: flow, env: env, kind: q.Kind, computed: map[string]expr.Expr{}}
	b.scope = env.scope(!b.kind.Continuous())
	b.scope.Resolve = b.resolveInput
	for _, step := range []func() error{
		func() error { return b.from(slices.Concat(with, s.With)) },
		b.expandItems, b.findGroups, b.checkClauses, b.useJoinKeys, b.shapeSink,
		b.where, b.explode, b.aggregate, b.analyse, b.project,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (env *Env) scope(finite bool) *expr.Scope {
	s := &expr.Scope{Types: env.Types, Options: function.Options{Zone: env.Settings.Zone(), Widen: finite, Settings: env.Settings}}
	if finite {
		s.Now = env.Now
	}
	return s
}

func (b *block) add(step Step) { b.flow.Steps = append(b.flow.Steps, step) }

// overTable reports whether the block reads a table's changes as they come.
func (b *block) overTable() bool { return b.kind.Continuous() && b.input.table }

func (b *block) keyedStep(text string) Keyed {
	return Keyed{note: note(text), Eager: b.kind.Continuous() && b.env.Settings.Get(settings.Cache) == "0"}
}

// where adds the steps up to the filter.
func (b *block) where() error {
	var filter *Filter
	if b.Where != nil {
		condition, err := b.scope.Condition(b.Where, "WHERE")
		if err != nil {
			return err
		}
		filter = &Filter{note("keep rows where " + parser.Format(b.Where)), condition}
	}
	switch scan := b.flow.Scan; {
	case b.overTable():
		latest := b.latest(b.flow, b.input)
		if latest.Retracts = b.groups != nil; !latest.Retracts {
			b.keyed = &latest.Keyed
		}
		if b.keyed != nil && filter != nil {
			// A row that stops passing the filter has to be deleted, which takes its old state.
			latest.Condition, latest.note = &filter.Condition, latest.note+"; "+filter.note
			filter = nil
		}
	case scan == nil || b.input.source == nil:
	case b.kind.Continuous():
		scan.KeepsNull = b.kind == Persistent && b.groups == nil
	case scan.Lookup != nil:
		scan.Lookup = b.lookup()
	case !b.input.table:
		scan.Seek = b.seek()
	}
	if filter != nil {
		b.add(filter)
	}
	return nil
}

// resolveInput gives meaning to the names in an expression over input rows.
func (b *block) resolveInput(node parser.Expr) (expr.Expr, bool, error) {
	switch node := node.(type) {
	case *parser.Column:
		e, err := b.input.read(node)
		return e, true, err
	case *parser.Call:
		return b.resolveCall(node)
	}
	return expr.Expr{}, false, nil
}

func (b *block) resolveCall(call *parser.Call) (expr.Expr, bool, error) {
	if call.Over == nil && kindOf(call) == function.Scalar {
		if _, ok := analyticFunctions[call.Name.Name]; ok {
			return expr.Expr{}, false, parser.Errorf(call, "%s needs an OVER clause", call.Name.Name).
				WithHint("for example: OVER (PARTITION BY ... ORDER BY ...)")
		}
		return expr.Expr{}, false, nil
	}
	e, ok := b.computed[b.input.canonical(call)]
	if !ok && call.Over != nil {
		return e, false, parser.Errorf(call, "a function with OVER can stand only in SELECT and ORDER BY").
			WithHint("work it out in a subquery")
	}
	return e, ok, nil
}

// resolveUnexploded is resolveInput for an expression that will not be run.
func (b *block) resolveUnexploded(node parser.Expr) (expr.Expr, bool, error) {
	call, ok := node.(*parser.Call)
	if !ok || kindOf(call) != function.Table {
		return b.resolveInput(node)
	}
	array, err := b.scope.TableFunction(call)
	if err != nil {
		return array, false, err
	}
	return expr.Slot(0, *array.Type.Elem), true, nil
}

func kindOf(call *parser.Call) function.Kind {
	if f := function.Lookup(call.Name.Name); f != nil {
		return f.Kind
	}
	return function.Scalar
}

// calls returns the different calls in the block's results that pass a test, but not those inside them.
func (b *block) calls(test func(*parser.Call) bool) []*parser.Call {
	var found []*parser.Call
	seen := map[string]bool{}
	visit := func(node parser.Expr) bool {
		call, ok := node.(*parser.Call)
		if !ok || !test(call) {
			return true
		}
		if text := b.input.canonical(call); !seen[text] {
			seen[text], found = true, append(found, call)
		}
		return false
	}
	for _, it := range b.items {
		parser.Walk(it.expr, visit)
	}
	for _, e := range b.GroupBy {
		parser.Walk(e, visit)
	}
	if b.Having != nil {
		parser.Walk(b.Having, visit)
	}
	for _, o := range b.OrderBy {
		parser.Walk(o.Expr, visit)
	}
	return found
}

// compute notes that a step adds the value of a call to each row.
func (b *block) compute(call *parser.Call, t value.Type, instant bool) {
	e := expr.Slot(b.width, t)
	e.Instant = instant
	b.computed[b.input.canonical(call)] = e
	b.width++
}

func (b *block) explode() error {
	calls := b.calls(func(call *parser.Call) bool { return kindOf(call) == function.Table })
	if calls == nil {
		return nil
	}
	if b.overTable() {
		return parser.Errorf(calls[0], "%s gives many rows for one key, so it cannot follow a table's changes", calls[0].Name.Name).
			WithHint("read the topic as a stream, or leave out EMIT")
	}
	if err := b.checkUnconditional(); err != nil {
		return err
	}
	step := &Explode{note: note("give a row for each of " + formatAll(calls)), Width: b.width}
	for _, call := range calls {
		array, err := b.scope.TableFunction(call)
		if err != nil {
			return err
		}
		step.Arrays = append(step.Arrays, array)
	}
	for i, call := range calls {
		b.compute(call, *step.Arrays[i].Type.Elem, false)
	}
	b.add(step)
	return nil
}

// checkUnconditional refuses a table function in a CASE, whose rows would come whichever branch was taken.
func (b *block) checkUnconditional() (err error) {
	refuse := func(node parser.Expr) bool {
		if call, ok := node.(*parser.Call); ok && kindOf(call) == function.Table {
			err = parser.Errorf(call, "the table function %s cannot be used in a CASE", call.Name.Name).WithHint("put the CASE inside its brackets")
		}
		return err == nil
	}
	for _, it := range b.items {
		parser.Walk(it.expr, func(node parser.Expr) bool {
			_, choice := node.(*parser.Case)
			if choice {
				parser.Walk(node, refuse)
			}
			return !choice
		})
	}
	return err
}

func (b *block) compileAll(nodes []parser.Expr) ([]expr.Expr, error) {
	exprs := make([]expr.Expr, len(nodes))
	for i, node := range nodes {
		var err error
		if exprs[i], err = b.scope.Compile(node); err != nil {
			return nil, err
		}
	}
	return exprs, nil
}

func formatAll[E parser.Expr](nodes []E) (text string) {
	for i, node := range nodes {
		if i > 0 {
			text += ", "
		}
		text += parser.Format(node)
	}
	return text
}

// position returns the item that a whole number in GROUP BY or ORDER BY counts to, or -1.
func (b *block) position(e parser.Expr) int {
	n := 0
	if literal, ok := e.(*parser.Literal); ok && literal.Kind == parser.IntegerLiteral {
		if _, err := fmt.Sscan(literal.Text, &n); err != nil || n < 0 || n > len(b.items) {
			return -1
		}
	}
	return n - 1
}
