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
	b, err := planBlock(s, q, env, nil)
	if err != nil {
		return nil, err
	}
	if scan := q.Scan; scan != nil && scan.Lookup != nil && (scan.Used[SlotPartition] || scan.Used[SlotOffset]) {
		return nil, parser.Errorf(s, "the rows of %s come from its state, where they have no ROWPARTITION or ROWOFFSET", scan.Source.Name).
			WithHint("add EMIT CHANGES to read its topic")
	}
	q.Columns = b.columns
	return q, nil
}

// A block is one SELECT, while it adds its steps to a query.
type block struct {
	*parser.Select
	query *Query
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

func planBlock(s *parser.Select, q *Query, env *Env, with []parser.NamedQuery) (*block, error) {
	b := &block{Select: s, query: q, env: env, kind: q.Kind, computed: map[string]expr.Expr{}}
	b.scope = env.scope(!b.kind.Continuous())
	b.scope.Resolve = b.resolveInput
	for _, step := range []func() error{
		func() error { return b.from(slices.Concat(with, s.With)) },
		b.expandItems, b.findGroups, b.checkClauses, b.shapeSink,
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

func (b *block) add(step Step) { b.query.Steps = append(b.query.Steps, step) }

func (b *block) from(with []parser.NamedQuery) (err error) {
	if b.From == nil {
		b.input = &relation{}
		return nil
	}
	inner, name := b.From.Query, "the subquery"
	for i := len(with) - 1; inner == nil && i >= 0; i-- {
		if with[i].Name.Name == b.From.Name.Name {
			inner, name, with = with[i].Query, with[i].Name.Name, with[:i]
		}
	}
	if inner != nil {
		err = b.fromSubquery(inner, name, with)
	} else {
		err = b.fromSource()
	}
	if err != nil {
		return err
	}
	if b.From.Alias != nil {
		b.input.alias = b.From.Alias.Name
	}
	b.width = len(b.input.used)
	return nil
}

func (b *block) fromSubquery(s *parser.Select, name string, with []parser.NamedQuery) error {
	if b.kind.Continuous() || s.Emit != parser.EmitNone {
		return parser.Errorf(b.From, "subqueries and WITH are for queries that end").
			WithHint("leave out EMIT, or keep the inner query as a stream or table with CREATE ... AS SELECT")
	}
	inner, err := planBlock(s, b.query, b.env, with)
	if err != nil {
		return err
	}
	b.input = &relation{name: name, used: make([]bool, len(inner.columns)), loose: inner.input.loose}
	for i, c := range inner.columns {
		b.input.columns = append(b.input.columns, column{Field: c.Field, slot: i, instant: c.Instant})
	}
	return nil
}

func (b *block) fromSource() error {
	source, err := b.env.Source(b.From.Name)
	if err != nil {
		return err
	}
	if b.query.Scan, b.input, err = newScan(source); err != nil {
		return At(b.From, err)
	}
	if source.Table && !b.kind.Continuous() {
		b.query.Kind = Pull
	}
	return nil
}

// overTable reports whether the block reads a table's changes as they come.
func (b *block) overTable() bool {
	return b.kind.Continuous() && b.input.source != nil && b.input.source.Table
}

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
	source, scan := b.input.source, b.query.Scan
	switch {
	case source == nil:
	case !source.Table:
		scan.KeepsNull = b.kind == Persistent && b.groups == nil
		if !b.kind.Continuous() {
			scan.Seek = b.seek()
		}
	case !b.kind.Continuous() && b.env.Kept(source.Name):
		scan.Lookup = b.lookup()
	default:
		latest := b.latest()
		if b.keyed != nil && filter != nil {
			// A row that stops passing the filter has to be deleted, which takes its old state.
			latest.Condition, latest.note = &filter.Condition, latest.note+"; "+filter.note
			filter = nil
		}
	}
	if filter != nil {
		b.add(filter)
	}
	return nil
}

func (b *block) latest() *Latest {
	source := b.input.source
	latest := &Latest{Keyed: b.keyedStep("keep the latest row for each key"), Windowed: source.Window != nil}
	latest.Retracts = b.overTable() && b.groups != nil
	for i := range source.Keys {
		latest.KeySlots = append(latest.KeySlots, SlotKeys+i)
		b.input.used[SlotKeys+i] = true
	}
	if b.overTable() && !latest.Retracts {
		b.keyed = &latest.Keyed
	}
	b.query.Scan.KeepsNull = true
	b.add(latest)
	return latest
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
