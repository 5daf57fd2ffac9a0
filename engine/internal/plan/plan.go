// Package plan turns a statement into a typed list of steps.
//
// Every kind of query is planned by the same code: a scan or a join, then steps, each
// of which takes the rows of the one before. Names are resolved, types checked and
// expressions compiled here, so a plan that was made can run. Plans are never
// changed once made. The package does no I/O: it asks its Env for sources.
package plan

import (
	"tumble/engine/internal/catalog"
	"tumble/engine/internal/expr"
	"tumble/engine/internal/settings"
	"tumble/engine/internal/value"
	"tumble/parser"
	"tumble/window"
)

// An Env is what a statement is planned against.
type Env struct {
	// Source finds a stream, a table or a bare topic.
	Source func(parser.Ident) (*catalog.Source, error)
	// Kept reports whether a query keeps a table's rows in state.
	Kept     func(table string) bool
	Types    map[string]value.Type
	Settings settings.Settings
	// Now is the time of a snapshot or pull query.
	Now int64
}

// Kind says what a query reads, and when it ends.
type Kind uint8

// The kinds of query.
const (
	Snapshot   Kind = iota // what a stream or topic holds now
	Pull                   // what a table holds now
	Push                   // changes, for one client
	Persistent             // changes, into a stream or table
)

// Continuous reports whether the input has no end.
func (k Kind) Continuous() bool { return k >= Push }

// A Query is a plan.
type Query struct {
	Kind Kind
	Flow
	// Columns describes the first values of each row that the last step gives.
	Columns []Column
	// Updates is set if the result of a continuous query is a table.
	Updates bool
	// Window is that of a continuous aggregate.
	Window   *window.Spec
	Final    bool
	Sink     *Sink
	Settings settings.Settings

	blocks int
}

// A Flow is where rows come from, and the steps that they then take. It has a Scan
// or a Join; with neither, as when there is no FROM, its input is one empty row.
type Flow struct {
	Scan  *Scan
	Join  *Join
	Steps []Step
}

// Scans returns the scans that feed a flow, from left to right.
func (f *Flow) Scans() []*Scan {
	switch {
	case f.Join != nil:
		return append(f.Join.Left.Scans(), f.Join.Right.Scans()...)
	case f.Scan != nil:
		return []*Scan{f.Scan}
	}
	return nil
}

// Inputs returns a query's scans in the order that settles ties in time: tables first.
func (q *Query) Inputs() []*Scan {
	var tables, streams []*Scan
	for _, scan := range q.Scans() {
		if scan.Source.Table {
			tables = append(tables, scan)
		} else {
			streams = append(streams, scan)
		}
	}
	return append(tables, streams...)
}

// Sources returns what the Inputs read.
func (q *Query) Sources() (sources []*catalog.Source) {
	for _, scan := range q.Inputs() {
		sources = append(sources, scan.Source)
	}
	return sources
}

// A Column is one column of a result.
type Column struct {
	value.Field
	Key     bool // it is part of what identifies a row of a table
	Instant bool
}

// A Step is one of the types below.
type Step interface{ explain() string }

// A note is a step's line in EXPLAIN.
type note string

func (n note) explain() string { return string(n) }

// Filter keeps the rows for which a condition is true.
type Filter struct {
	note
	Condition expr.Expr
}

// Explode gives a row for each element of the longest of some arrays. It adds the
// elements after the first Width values, and NULL for an array that has run out.
type Explode struct {
	note
	Width  int
	Arrays []expr.Expr
}

// Project makes a new row from each row.
type Project struct {
	note
	Exprs []expr.Expr
	// FromKey marks what can be worked out for a deleted row, which has only its key.
	FromKey []bool
}

// Keyed is what the steps that keep a row for each key have in common. The row is
// shown if it passes Condition, as Project makes it; either may be nil.
type Keyed struct {
	note
	Condition *expr.Expr
	Project   *Project
	// Eager gives an update for every input row.
	Eager bool
}

// Latest keeps the last row for each key of a table.
type Latest struct {
	Keyed
	// Width is that of the rows.
	Width    int
	KeySlots []int
	Windowed bool
	// Retracts makes it pass on each change at once, as the old row retracted and the new one added.
	Retracts bool
}

// The row of an Aggregate holds its window's bounds, its keys, then its calls.
const (
	GroupStart = iota
	GroupEnd
	GroupKeys
)

// Aggregate folds rows into groups.
type Aggregate struct {
	Keyed
	Keys   []expr.Expr
	Calls  []Call
	Window *window.Spec
	// Final shows a window only once it has closed.
	Final bool
	// OverTable is set if the input rows may be retractions.
	OverTable bool
	// SkipNullKeys leaves out rows with a NULL in any key.
	SkipNullKeys bool
	// Always gives a row even for no input.
	Always bool
	// shape is the same for two aggregates whose state means the same.
	shape string
}

// Folds reports whether rows may be gathered into partials, in any order.
func (a *Aggregate) Folds() bool {
	return !a.Eager && !a.OverTable && (a.Window == nil || !a.Window.Session())
}

// FirstSeen adds, after the first Width values, whether a row passes a filter and is
// the first to do so with its keys in its window. It lets DISTINCT outgrow memory.
type FirstSeen struct {
	note
	Width  int
	Keys   []expr.Expr
	Filter *expr.Expr
	Window *window.Spec // tumbling, if there is one
}

// A Call is one aggregate function.
type Call struct {
	expr.Aggregate
	Filter *expr.Expr
}

// Analytic adds, after the first Width values, one that depends on a row's neighbours.
type Analytic struct {
	note
	Width     int
	Function  string // a key of analyticFunctions, or empty for an aggregate
	Args      []expr.Expr
	Offset    int // for LAG and LEAD
	Call      Call
	Partition []expr.Expr
	Order     []Order
}

// An Order is one key of a sort.
type Order struct {
	expr.Expr
	Descending, NullsFirst bool
}

// NoLimit is the count of a Sort or Limit that keeps every row.
const NoLimit = -1

// Sort orders rows and keeps the first Count. In a push query it keeps doing so.
type Sort struct {
	note
	Order []Order
	Count int64
}

// Limit passes over Skip rows, and ends the query after Count more.
type Limit struct {
	note
	Skip, Count int64
}

// Sink says how rows, whose keys come first, become records.
type Sink struct {
	Source *catalog.Source
	// Local keeps the table and writes no topic.
	Local bool
	// SameKey is set if a record without a key gives one without a key.
	SameKey bool
	// Time is set if a column gives each record's time.
	Time *TimeColumn
}

// Explain describes the plan, a line for each step in the order that rows take.
func (q *Query) Explain() []string {
	lines := q.explain()
	if q.Sink != nil && !q.Sink.Local {
		lines = append(lines, "write topic "+q.Sink.Source.Topic+" as "+formatsOf(q.Sink.Source))
	}
	return append([]string{[...]string{"snapshot", "pull", "push", "persistent"}[q.Kind] + " query"}, indented(lines)...)
}

func (f *Flow) explain() (lines []string) {
	switch {
	case f.Scan != nil:
		lines = f.Scan.explain()
	case f.Join != nil:
		lines = append(append(f.Join.Left.explain(), f.Join.explain()+", with:"), indented(f.Join.Right.explain())...)
	}
	for _, step := range f.Steps {
		lines = append(lines, step.explain())
	}
	return lines
}

func indented(lines []string) []string {
	for i := range lines {
		lines[i] = "  " + lines[i]
	}
	return lines
}

func formatsOf(s *catalog.Source) string {
	if len(s.Keys) == 0 || s.Bare != nil {
		return s.ValueFormat.Name
	}
	return s.ValueFormat.Name + " with " + s.KeyFormat.Name + " keys"
}
