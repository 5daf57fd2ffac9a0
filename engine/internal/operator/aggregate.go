package operator

import (
	"cmp"
	"slices"

	"tumble/engine/internal/function"
	"tumble/engine/internal/kafka"
	"tumble/engine/internal/plan"
	"tumble/engine/internal/value"
	"tumble/window"
)

// pendingLimit is how many groups an aggregate's own partial may reach, and how
// many rows it takes between looks at its size.
const pendingLimit = 1 << 16

// An aggregate merges partials into its table.
type aggregate struct {
	table
	plan   *plan.Aggregate
	window *window.Spec
	// fold takes the rows that come one by one. Its partial also gathers the panes of
	// hopping windows, so that each is merged into its many windows only once.
	fold     *Fold
	sessions *sessions
	pushed   int
	// lastHeaders are those of the row that an eager aggregate is taking.
	lastHeaders []kafka.Header
	out         []value.Value
	group       []byte
}

func newAggregate(ctx *Context, p *plan.Aggregate, follows bool, next Stage) (*aggregate, error) {
	a := &aggregate{plan: p, fold: NewFold(ctx, p), out: make([]value.Value, plan.GroupKeys+len(p.Keys)+len(p.Calls))}
	a.fold.Into = NewPartial(p)
	a.accs, a.follows, a.window, a.windowed, a.final = accumulators(p), follows, p.Window, p.Window != nil, p.Final
	if a.windowed && a.window.Session() {
		a.sessions, a.listed = &sessions{table: &a.table, fold: a.fold, window: a.window}, true
	}
	if a.windowed && a.sessions == nil {
		a.newAccs = func() []function.Accumulator { return accumulators(p) }
	}
	if a.windowed && a.window.Grace != window.Never {
		a.life = a.window
	}
	return a, a.init(ctx, &p.Keyed, a, resultPrefix, next)
}

func (a *aggregate) Push(row *Row) (err error) {
	if a.plan.Eager {
		a.lastHeaders = row.Headers
	}
	switch {
	case a.sessions != nil:
		err = a.sessions.push(row)
	case a.plan.OverTable:
		err = a.change(row)
	default:
		err = a.fold.Push(row)
	}
	a.pushed++
	switch {
	case err != nil:
		return err
	case a.plan.Eager && !a.plan.OverTable: // a table's change is two rows, after which its stage flushes
		if err := a.settle(); err != nil {
			return err
		}
		return a.publishChanged()
	case a.pushed%pendingLimit == 0:
		return a.settle()
	}
	return nil
}

// change adds a row of a table to its group, or takes it back.
func (a *aggregate) change(row *Row) error {
	if !a.fold.findKey(row) {
		return nil
	}
	n, err := a.entry(a.fold.key)
	if err != nil {
		return err
	}
	a.fold.add(a.accs, n, row)
	a.heads[n].time = max(a.heads[n].time, row.Time)
	a.touch(n)
	return nil
}

// take merges a partial that another goroutine made.
func (a *aggregate) take(p *Partial) error {
	if !a.windowed || a.window.Advance == a.window.Size {
		return a.merge(p)
	}
	if a.fold.Into.merge(p); a.fold.Into.len() >= pendingLimit {
		return a.settle()
	}
	return nil
}

// settle merges the aggregate's own partial.
func (a *aggregate) settle() error {
	err := a.merge(a.fold.Into)
	a.fold.Into.Reset()
	return err
}

func (a *aggregate) merge(p *Partial) (err error) {
	order := a.byGroup(p)
	for next := 0; err == nil && next < len(p.panes); next++ {
		i, n := next, 0
		if order != nil {
			i = int(order[next])
		}
		if a.windowed {
			err = a.mergePane(p, i)
		} else if n, err = a.entry(p.key(i)); err == nil {
			a.mergeInto(n, p, i)
		}
	}
	if err != nil {
		return err
	}
	return a.spillIfFull()
}

// byGroup returns, for hopping windows, an order of a partial in which a group's panes
// come together. They share most of their windows, which then stay in the processor's cache.
func (a *aggregate) byGroup(p *Partial) []int32 {
	if !a.windowed || a.window.Advance == a.window.Size || p.len() < 1024 {
		return nil
	}
	var groups index
	numbers, order := make([]int, p.len()), make([]int32, p.len())
	for i := range order {
		key := p.key(i)
		numbers[i], _ = groups.find(key[:len(key)-boundsSize])
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(x, y int32) int { return cmp.Or(numbers[x]-numbers[y], int(x-y)) })
	return order
}

// mergePane merges one group of a partial into each of its windows that is open.
func (a *aggregate) mergePane(p *Partial, from int) (err error) {
	key := p.key(from)
	group := key[:len(key)-boundsSize]
	first, last := value.IntKey(key[len(group):]), value.IntKey(key[len(key)-8:])
	// Windows close without a partition while it is idle.
	open := firstOpen(a.window, first, last, a.clock.Clock)
	if pane := &p.panes[from]; open > first {
		a.ctx.Tally.Add(Late, pane.first, pane.rows, func() string { return lateReason(pane.time, a.clock) })
	}
	for n := -1; open <= last; open++ {
		if before := n; before >= 0 && a.heads[before].next > 0 {
			n = int(a.heads[before].next - 1)
		} else {
			start, end := a.window.Bounds(open)
			if start == end {
				n = -1
				continue
			}
			a.group = appendBounds(append(a.group[:0], group...), start, end)
			if n, err = a.entry(a.group); err != nil {
				return err
			}
			if before >= 0 {
				a.heads[before].next = int32(n + 1)
			}
		}
		a.mergeInto(n, p, from)
	}
	return nil
}

func (a *aggregate) mergeInto(n int, p *Partial, from int) {
	for j, acc := range a.accs {
		acc.Merge(n, p.accs[j], from)
	}
	a.heads[n].time = max(a.heads[n].time, p.panes[from].time)
	a.touch(n)
}

func (a *aggregate) Flush(clock function.Position) error {
	if a.follows {
		if err := a.settle(); err != nil {
			return err
		}
		if err := a.flush(clock); err != nil {
			return err
		}
	}
	return a.next.Flush(clock)
}

func (a *aggregate) End() error {
	if err := a.settle(); err != nil {
		return err
	}
	if a.plan.Always {
		if _, err := a.entry(nil); err != nil {
			return err
		}
	}
	return a.end()
}

func (a *aggregate) values(n int, keysOnly bool) (row []value.Value, err error) {
	key := a.index.key(n)
	start, end := a.bounds(key)
	a.out[plan.GroupStart], a.out[plan.GroupEnd] = value.Bigint(start), value.Bigint(end)
	for i := range a.plan.Keys {
		if a.out[plan.GroupKeys+i], key, err = value.ReadKey(&a.ctx.Arena, key, &a.plan.Keys[i].Type); err != nil {
			return nil, err
		}
	}
	results := a.out[plan.GroupKeys+len(a.plan.Keys):]
	for i, acc := range a.accs {
		if results[i] = value.Null; !keysOnly {
			results[i] = acc.Result(&a.ctx.Env, n)
		}
	}
	return a.out, nil
}

func (a *aggregate) headers(int) []kafka.Header { return a.lastHeaders }
