package plan

import (
	"slices"

	"tumble/engine/internal/expr"
	"tumble/engine/internal/value"
)

// A Split is a persistent query cut into the stages of a cluster. Rows change
// nodes between stages, so that those with one key meet in one shard:
//
//  1. The first stage reads the sources. If Routes is nil it also runs Head.
//  2. With Routes, the next runs Head, which joins or keeps a table's rows.
//  3. The last runs Tail. For a stream it has no steps, and only writes the records
//     of each partition in the order that one machine would. A table without a Tail ends at Head.
type Split struct {
	Head   Flow
	Routes map[*Scan]Route
	// Tail begins with the aggregate, if there is one.
	Tail   []Step
	Stages int
	// ByKey is set if a row of the result is in the shard that its key's bytes give.
	ByKey bool
	// Whole is set if it can have only one shard: a key that is worked out again may not be the one that chose the shard.
	Whole bool
}

// A Route says which shards a row goes to: the one that its keys give, or all.
type Route struct {
	Keys []expr.Expr
	All  bool
}

// Split cuts a persistent query into stages. Stored queries depend on it to cut them the same way for ever.
func (q *Query) Split() *Split {
	s := &Split{Head: q.Flow, Stages: 1, ByKey: q.Updates && q.Join == nil}
	if i := slices.IndexFunc(q.Steps, func(step Step) bool { _, ok := step.(*Aggregate); return ok }); i >= 0 {
		s.Head.Steps, s.Tail, s.ByKey = q.Steps[:i], q.Steps[i:], true
	}
	if q.Join != nil {
		s.Routes = q.Join.routes()
	} else if latest, ok := q.Steps[0].(*Latest); ok {
		s.Routes = map[*Scan]Route{q.Scan: {Keys: slots(latest.KeySlots)}}
	}
	if s.Tail != nil {
		s.Whole = volatile(s.Tail[0].(*Aggregate).Keys)
	}
	for _, route := range s.Routes {
		s.Whole = s.Whole || volatile(route.Keys)
	}
	if s.Routes != nil {
		s.Stages++
	}
	if s.Tail != nil || !q.Updates {
		s.Stages++
	}
	return s
}

// routes deals out the first two inputs by their key, and copies each later table to every shard.
// So all of a query's joins run together, and see rows in the order that one machine would.
func (j *Join) routes() map[*Scan]Route {
	left, right := Route{Keys: j.Sides[0].Keys}, Route{Keys: j.Sides[1].Keys}
	if j.Method == ForeignKey {
		left.Keys, right.All = slots(j.Identity), true
	}
	if j.Left.Join == nil {
		return map[*Scan]Route{j.Left.Scan: left, j.Right.Scan: right}
	}
	routes := j.Left.Join.routes()
	right.All = true
	routes[j.Right.Scan] = right
	// Each copy of a row that waits for a match would be given out alone, or counted as late.
	// So such a join has one shard, which is what no keys give.
	if alone := routes[j.Left.Scans()[0]].Keys == nil; alone || j.Method == StreamStream || j.Sides[1].Kept {
		for scan := range routes {
			routes[scan] = Route{}
		}
	}
	return routes
}

func volatile(keys []expr.Expr) bool {
	return slices.ContainsFunc(keys, func(key expr.Expr) bool { return key.Volatile })
}

func slots(numbers []int) (exprs []expr.Expr) {
	for _, n := range numbers {
		exprs = append(exprs, expr.Slot(n, value.Type{}))
	}
	return exprs
}
