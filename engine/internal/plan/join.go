package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tumble/engine/internal/expr"
	"tumble/engine/internal/function/convert"
	"tumble/engine/internal/value"
	"tumble/parser"
	"tumble/window"
)

// A JoinMethod is a way to find the rows that match.
type JoinMethod uint8

// The methods.
const (
	// AllRows keeps all of the right input, and then reads the left.
	AllRows JoinMethod = iota
	// StreamTable looks each left row up in the right table as it then is.
	StreamTable
	// StreamStream keeps both sides for as long as they can match.
	StreamStream
	// PrimaryKey joins two tables that have one key.
	PrimaryKey
	// ForeignKey joins the rows of the left table to the right table's key.
	ForeignKey
)

// A Join pairs the rows of two flows whose keys are equal. Its row holds the left
// row, the right row, the keys, and its time. A join of tables gives the changes
// to a table, as a table's topic does.
type Join struct {
	note
	Method      JoinMethod
	Left, Right *Flow
	// Number sets its state apart from that of the query's other joins.
	Number int
	Sides  [2]JoinSide
	// Rest is what else ON asks of a pair, over the joined row.
	Rest *expr.Expr
	// Timed is set if a right row's time must be from Before before a left one's to After after it.
	Timed         bool
	Before, After int64
	// Grace may be window.Never.
	Grace int64
	// Windowed is set if the windows in the two sides' keys must be the same too.
	Windowed, Sessions bool
	// Size is that of the left windows, if the right ones have another.
	Size int64
	// Identity holds the slots of the left table's key, for a ForeignKey join.
	Identity []int
	// LeftWindowed is set if that key has a window.
	LeftWindowed bool
}

// FollowsWaiting reports whether the join may be given rows that an earlier one held back for a match.
func (j *Join) FollowsWaiting() bool {
	earlier := j.Left.Join
	return earlier != nil && (earlier.Grace != window.Never && (earlier.Sides[0].Kept || earlier.Sides[1].Kept) || earlier.FollowsWaiting())
}

// A JoinSide is one of a join's two inputs.
type JoinSide struct {
	Width int
	Keys  []expr.Expr
	// Kept is set if its rows are in the result whether they match or not.
	Kept bool
	// Timeless is set if a pair takes its time from the other side alone, and not from the later of the two.
	Timeless bool
}

// An equality is a part of ON that sets one side's value against the other's.
type equality [2]parser.Expr

// A joining is one join while it is planned.
type joining struct {
	*block
	node       *parser.Join
	sides      [2]*relation
	both       *relation
	equalities []equality
	rest       parser.Expr
	plan       *Join
}

func (b *block) join(number int, with []parser.NamedQuery) error {
	node := &b.From.Joins[number]
	p := &Join{Left: new(*b.flow), Right: new(Flow), Number: number, Grace: window.Never}
	right, err := b.read(node.Right, p.Right, with)
	if err != nil {
		return err
	}
	j := &joining{block: b, node: node, sides: [2]*relation{b.input, right}, plan: p}
	p.Sides[0] = JoinSide{Width: b.input.width, Kept: node.Kind == "LEFT" || node.Kind == "FULL"}
	p.Sides[1] = JoinSide{Width: right.width, Kept: node.Kind == "RIGHT" || node.Kind == "FULL"}
	for _, step := range []func() error{j.combine, j.splitCondition, j.chooseMethod, j.checkWindows, j.compileKeys, j.compileRest} {
		if err := step(); err != nil {
			return err
		}
	}
	j.describe()
	j.addKeys()
	*b.flow, b.input = Flow{Join: p}, j.both
	return nil
}

// combine sets the two sides' columns end to end.
func (j *joining) combine() error {
	left, right := j.sides[0], j.sides[1]
	label := right.parts[0].label()
	if slices.ContainsFunc(left.parts, func(p *part) bool { return p.label() == label }) {
		return parser.Errorf(j.node.Right, "two inputs are named %s", label).WithHint("give each an alias: FROM x a JOIN x b")
	}
	j.both = &relation{name: "the join", source: left.source, width: left.width + right.width, parts: slices.Concat(left.parts, right.parts)}
	for side, r := range j.sides {
		for _, c := range r.columns {
			c.slot, c.padded = c.slot+side*left.width, c.padded || j.plan.Sides[1-side].Kept
			j.both.columns = append(j.both.columns, c)
		}
	}
	return nil
}

func (j *joining) scopeOf(r *relation) *expr.Scope {
	scope := j.env.scope(!j.kind.Continuous())
	scope.Resolve = func(node parser.Expr) (expr.Expr, bool, error) {
		ref, ok := node.(*parser.Column)
		if !ok {
			return expr.Expr{}, false, nil
		}
		e, err := r.read(ref)
		return e, true, err
	}
	return scope
}

// splitCondition parts the equalities in ON from the rest.
func (j *joining) splitCondition() error {
	if _, err := j.scopeOf(j.both).Condition(j.node.On, "ON"); err != nil {
		return err
	}
	for _, term := range conjuncts(j.node.On) {
		if e, ok := term.(*parser.Binary); ok && e.Op == "=" && j.sideOf(e.Left)+j.sideOf(e.Right) == 1 {
			var pair equality
			pair[j.sideOf(e.Left)], pair[j.sideOf(e.Right)] = e.Left, e.Right
			j.equalities = append(j.equalities, pair)
		} else {
			j.rest = and(j.rest, term)
		}
	}
	if j.equalities == nil {
		return parser.Errorf(j.node.On, "ON must set a value from %s equal to one from the inputs before it", j.sides[1].parts[0].label()).
			WithHint("such as ON a.id = b.id; other conditions may follow with AND")
	}
	return nil
}

func (j *joining) compileRest() error {
	if j.rest == nil {
		return nil
	}
	condition, err := j.scopeOf(j.both).Condition(j.rest, "ON")
	j.plan.Rest = &condition
	return err
}

func conjuncts(e parser.Expr) []parser.Expr {
	if both, ok := e.(*parser.Binary); ok && both.Op == "AND" {
		return append(conjuncts(both.Left), conjuncts(both.Right)...)
	}
	return []parser.Expr{e}
}

func and(left, right parser.Expr) parser.Expr {
	if left == nil {
		return right
	}
	return &parser.Binary{Span: right.Pos(), Op: "AND", Left: left, Right: right}
}

// sideOf returns the one side whose columns an expression reads, 0 or 1; or else 2.
func (j *joining) sideOf(e parser.Expr) int {
	width := j.sides[0].width
	left := j.both.reads(e, func(c *column) bool { return c.slot < width })
	right := j.both.reads(e, func(c *column) bool { return c.slot >= width })
	switch {
	case left == right:
		return 2
	case left:
		return 0
	}
	return 1
}

func (j *joining) chooseMethod() error {
	left, right, p, within := j.sides[0], j.sides[1], j.plan, j.node.Within
	if within != nil {
		if p.Timed, p.Before, p.After = true, within.Before, within.After; within.Grace != nil && j.kind.Continuous() {
			p.Grace = *within.Grace
		}
		needTime(p.Left)
		needTime(p.Right)
	}
	switch {
	case !j.kind.Continuous():
		j.chooseTime()
		return nil
	case left.table && !right.table:
		return parser.Errorf(j.node, "a table cannot be joined to a stream that comes after it").WithHint("put the stream first: FROM stream JOIN table")
	case !right.table && within == nil:
		return parser.Errorf(j.node, "a join of two streams must say how far apart in time their records may be").WithHint("add WITHIN 1 HOUR before ON")
	case !right.table:
		p.Method = StreamStream
		return nil
	case within != nil:
		return parser.Errorf(within, "WITHIN is for two streams: a table has one row for each key").WithHint("leave it out")
	case !left.table && p.Sides[1].Kept:
		return parser.Errorf(j.node, "a stream and a table cannot have a %s JOIN, since only the stream's records give results", j.node.Kind).
			WithHint("use LEFT JOIN, or leave out EMIT for an answer that ends")
	}
	return j.chooseTableMethod()
}

// chooseTime gives a pair without WITHIN the time of the first stream, as a continuous join to a table does.
// Otherwise an order would fall in the window in which its customer was last changed.
func (j *joining) chooseTime() {
	for side, flow := range []*Flow{j.plan.Left, j.plan.Right} {
		if !j.plan.Timed && slices.ContainsFunc(flow.Scans(), func(s *Scan) bool { return !s.Source.Table }) {
			j.plan.Sides[1-side].Timeless = true
			return
		}
	}
}

func (j *joining) chooseTableMethod() error {
	left, right, p := j.sides[0], j.sides[1], j.plan
	if err := j.orderByTableKey(); err != nil {
		return err
	}
	if p.Method = StreamTable; !left.table {
		return nil
	}
	if p.Method = PrimaryKey; j.onLeftKey() && (left.window != nil) == (right.window != nil) {
		for _, pair := range j.equalities {
			if j.padded(pair[0]) { // the key that it stands for is there even when it is NULL
				j.require(pair)
			}
		}
		if j.rest != nil && j.node.Kind == "FULL" {
			return parser.Errorf(j.rest, "in a FULL JOIN of tables, a pair that failed this condition would give two rows for one key").
				WithHint("move it to WHERE, or leave out EMIT for an answer that ends")
		}
		return nil
	}
	if p.Sides[1].Kept {
		return parser.Errorf(j.node, "a %s JOIN of tables must be on the primary keys of both", j.node.Kind).WithHint("use LEFT JOIN")
	}
	p.Method, p.LeftWindowed = ForeignKey, left.window != nil
	for _, slots := range left.keys {
		p.Identity = append(p.Identity, slots[0])
	}
	return nil
}

// keyPart returns which part of a side's key an expression is, or -1.
func (j *joining) keyPart(side int, e parser.Expr) int {
	ref, ok := e.(*parser.Column)
	if !ok {
		return -1
	}
	slot := j.both.find(ref).slot - side*j.sides[0].width
	return slices.IndexFunc(j.sides[side].keys, func(slots []int) bool { return slices.Contains(slots, slot) })
}

// orderByTableKey keeps one equality for each part of the right table's key, in its order.
func (j *joining) orderByTableKey() error {
	right, left := j.sides[1], j.equalities
	j.equalities = nil
	for part, slots := range right.keys {
		i := slices.IndexFunc(left, func(pair equality) bool { return j.keyPart(1, pair[1]) == part })
		if i < 0 {
			key := parser.Format(j.both.ref(j.node, right.at(slots[0])))
			return parser.Errorf(j.node.On, "a table is joined by its whole primary key, and ON has no ... = %s", key).
				WithHint("first make a table with the key that you need, by GROUP BY; or leave out EMIT for an answer that ends")
		}
		j.equalities, left = append(j.equalities, left[i]), slices.Delete(left, i, i+1)
	}
	for _, pair := range left {
		j.require(pair)
	}
	return nil
}

// require tests an equality on each pair that the keys have matched.
func (j *joining) require(pair equality) {
	j.rest = and(j.rest, &parser.Binary{Span: pair[0].Pos(), Op: "=", Left: pair[0], Right: pair[1]})
}

// padded reports whether an earlier outer join may have put NULL in a column that an expression reads.
func (j *joining) padded(e parser.Expr) bool {
	return j.sides[0].reads(e, func(c *column) bool { return c.padded })
}

// onLeftKey reports whether the equalities hold each part of the left key once, and nothing else.
func (j *joining) onLeftKey() bool {
	seen := map[int]bool{}
	for _, pair := range j.equalities {
		seen[j.keyPart(0, pair[0])] = true
	}
	return !seen[-1] && len(seen) == len(j.equalities) && len(seen) == len(j.sides[0].keys)
}

// checkWindows decides whether windows are part of the key, as they are in ksqlDB.
func (j *joining) checkWindows() error {
	left, right := j.sides[0].window, j.sides[1].window
	switch {
	case !j.kind.Continuous() || right == nil && (left == nil || j.sides[1].table):
		return nil
	case left == nil || right == nil || left.Session() != right.Session() || j.plan.Method == ForeignKey:
		return parser.Errorf(j.node, "the windows in the keys of these inputs are not of one kind, so no keys could be equal").
			WithHint("both must have sessions, or both tumbling or hopping windows; or leave out EMIT, and compare WINDOWSTART in ON")
	}
	j.plan.Windowed, j.plan.Sessions = true, left.Session()
	if left.Size != right.Size {
		j.plan.Size = left.Size
	}
	return nil
}

func (j *joining) compileKeys() error {
	for _, pair := range j.equalities {
		keys, err := j.compilePair(pair, nil)
		if err != nil {
			return err
		}
		if !keys[0].Type.Equal(keys[1].Type) {
			common, ok := convert.Common(keys[0].Type, keys[1].Type)
			if !ok || j.kind.Continuous() && keys[0].Type.Kind != keys[1].Type.Kind {
				return parser.Errorf(pair[0], "a join cannot match %s with %s", keys[0].Type, keys[1].Type).
					WithHint("write CAST(%s AS %s)", parser.Format(pair[0]), keys[1].Type)
			}
			if keys, err = j.compilePair(pair, &common); err != nil {
				return err
			}
		}
		for side, key := range keys {
			j.plan.Sides[side].Keys = append(j.plan.Sides[side].Keys, key)
		}
	}
	return nil
}

// compilePair compiles each half of an equality over its own side's rows, perhaps widened to a type.
func (j *joining) compilePair(pair equality, to *value.Type) (keys [2]expr.Expr, err error) {
	for side, node := range pair {
		scope := j.scopeOf(j.sides[side])
		// A deleted row has only its key, which a column that a join matched to it does not hold.
		if part := j.keyPart(side, node); j.plan.Method == PrimaryKey && part >= 0 {
			node = j.sides[side].ref(node, j.sides[side].at(j.sides[side].keys[part][0]))
		}
		if to != nil {
			scope.Types = map[string]value.Type{"": *to}
			maps.Copy(scope.Types, j.env.Types)
			node = &parser.Cast{Span: node.Pos(), X: node, Type: &parser.Type{}}
		}
		if keys[side], err = scope.Compile(node); err != nil {
			return keys, err
		}
	}
	return keys, nil
}

func (j *joining) describe() {
	keys := make([]string, len(j.equalities))
	for i, pair := range j.equalities {
		keys[i] = j.both.canonical(pair[0]) + " = " + j.both.canonical(pair[1])
	}
	p := j.plan
	method := [...]string{"all rows", "stream to table", "stream to stream", "tables by primary key", "tables by foreign key"}[p.Method]
	text := fmt.Sprintf("%s join (%s) on the key %s", strings.ToLower(j.node.Kind), method, strings.Join(keys, " AND "))
	if p.Windowed {
		text += " and its window"
	}
	if p.Rest != nil {
		text += ", where " + j.both.canonical(j.rest)
	}
	if p.Timed {
		text += fmt.Sprintf(", from %s before to %s after", describeLength(p.Before), describeLength(p.After))
	}
	if p.Grace != window.Never {
		text += ", with a grace of " + describeLength(p.Grace)
	}
	p.note = note(text)
}
