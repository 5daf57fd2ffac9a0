package plan

import (
	"maps"
	"slices"

	"tumble/engine/internal/function"
	"tumble/engine/internal/value"
	"tumble/parser"
)

const neighbourParams = "x T, [rows INTEGER], [default T]"

// analyticFunctions are those that exist only with OVER.
var analyticFunctions = map[string]struct{ params, returns, doc string }{
	"ROW_NUMBER": {"", "BIGINT", "Numbers the rows of each partition from 1."},
	"RANK":       {"", "BIGINT", "Gives 1 more than the number of rows that come before this one and its equals."},
	"DENSE_RANK": {"", "BIGINT", "Numbers the rows of each partition from 1, with one number for rows that are equal in order."},
	"LAG":        {neighbourParams, "T", "Gives x from the row before, or from so many rows before; if there is none, the default or NULL."},
	"LEAD":       {neighbourParams, "T", "Gives x from the row after, or from so many rows after; if there is none, the default or NULL."},
}

// DescribeAnalytic returns the help for a function that exists only with OVER, or nil.
func DescribeAnalytic(name string) []string {
	f, ok := analyticFunctions[name]
	if !ok {
		return nil
	}
	return []string{name + "(" + f.params + ") OVER ([PARTITION BY ...] [ORDER BY ...]) -> " + f.returns, "", f.doc}
}

// AnalyticFunctions returns the names of the functions that exist only with OVER.
func AnalyticFunctions() []string { return slices.Sorted(maps.Keys(analyticFunctions)) }

func (b *block) analyse() error {
	for _, call := range b.calls(func(call *parser.Call) bool { return call.Over != nil }) {
		if b.kind.Continuous() {
			return parser.Errorf(call, "OVER needs all the rows, so it is for queries that end").WithHint("leave out EMIT")
		}
		if err := b.analytic(call); err != nil {
			return err
		}
	}
	return nil
}

func (b *block) analytic(call *parser.Call) (err error) {
	step := &Analytic{note: note("work out " + parser.Format(call)), Width: b.width, Function: call.Name.Name}
	if step.Partition, err = b.compileAll(call.Over.PartitionBy); err != nil {
		return err
	}
	for _, o := range call.Over.OrderBy {
		e, err := b.withAliases().Compile(o.Expr)
		if err != nil {
			return err
		}
		step.Order = append(step.Order, Order{e, o.Descending, o.NullsFirst})
	}
	result, instant := value.BigintType, false
	switch f, known := analyticFunctions[step.Function]; {
	case kindOf(call) == function.Aggregate:
		plain := *call
		plain.Over = nil
		step.Function = ""
		step.Call, err = b.compileCall(&plain)
		result, instant = step.Call.Type, step.Call.Instant
	case !known:
		err = parser.Errorf(call, "%s cannot have OVER", step.Function).WithHint("aggregates can, and %s", listed(AnalyticFunctions()))
	case call.Filter != nil || call.Distinct || call.Star:
		err = parser.Errorf(call, "FILTER, DISTINCT and * are for aggregates, and %s is not one", step.Function)
	case f.params == neighbourParams:
		if err = b.neighbour(call, step); err == nil {
			result, instant = step.Args[0].Type, step.Args[0].Instant
		}
	case len(call.Args) > 0:
		err = parser.Errorf(call, "%s takes no arguments", step.Function)
	}
	b.add(step)
	b.compute(call, result, instant)
	return err
}

// neighbour compiles the arguments of LAG or LEAD: a value, how far away, and a default.
func (b *block) neighbour(call *parser.Call, step *Analytic) (err error) {
	if len(call.Args) == 0 || len(call.Args) > 3 {
		return parser.Errorf(call, "%s takes a value, and perhaps a number of rows and a default", step.Function)
	}
	step.Offset = 1
	if len(call.Args) > 1 {
		n, err := b.scope.Assign(call.Args[1], value.IntType)
		if err != nil || n.IsNull() || n.Int() < 0 {
			return parser.Errorf(call.Args[1], "the number of rows must be a constant, 0 or more")
		}
		step.Offset = int(n.Int())
	}
	if step.Function == "LAG" {
		step.Offset = -step.Offset
	}
	choices := []parser.Expr{call.Args[0], &parser.Literal{Span: call.Span}}
	if len(call.Args) == 3 {
		choices[1] = call.Args[2]
	}
	// As branches of a CASE, the value and the default get one type.
	for _, pick := range []string{"true", "false"} {
		when := parser.When{If: &parser.Literal{Span: call.Span, Kind: parser.BooleanLiteral, Text: pick}, Then: choices[0]}
		e, err := b.scope.Compile(&parser.Case{Span: call.Span, Whens: []parser.When{when}, Else: choices[1]})
		if err != nil {
			return err
		}
		step.Args = append(step.Args, e)
	}
	plain, err := b.scope.Compile(call.Args[0])
	step.Args[0].Instant = plain.Instant
	return err
}
