// Package plan turns a statement into a typed list of steps.
//
// Every kind of query is planned by the same code: a scan, then steps, each of
// which takes the rows of the one before. Names are resolved, types checked and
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
	// Scan is nil if there is no FROM: then the input is one empty row.
	Scan  *Scan
	Steps []Step
	// Columns describes the first values of each row that the last step gives.
	Columns []Column
	// Updates is set if the result of a continuous query is a table.
	Updates bool
	// Window is that of a continuous aggregate.
	Window   *window.Spec
	Final    bool
	Sink     *Sink
	Settings settings.Settings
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
	lines := []string{[...]string{"snapshot", "pull", "push", "persistent"}[q.Kind] + " query"}
	if q.Scan != nil {
		lines = append(lines, q.Scan.explain()...)
	}
	for _, step := range q.Steps {
		lines = append(lines, step.explain())
	}
	if q.Sink != nil && !q.Sink.Local {
		lines = append(lines, "write topic "+q.Sink.Source.Topic+" as "+formatsOf(q.Sink.Source))
	}
	for i := range lines[1:] {
		lines[i+1] = "  " + lines[i+1]
	}
	return lines
}

func formatsOf(s *catalog.Source) string {
	if len(s.Keys) == 0 || s.Bare != nil {
		return s.ValueFormat.Name
	}
	return s.ValueFormat.Name + " with " + s.KeyFormat.Name + " keys"
}
