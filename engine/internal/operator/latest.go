package operator

import (
	"encoding/binary"

	"tumble/engine/internal/function"
	"tumble/engine/internal/kafka"
	"tumble/engine/internal/plan"
	"tumble/engine/internal/value"
	"tumble/window"
)

// latest keeps the last row for each key of a table.
type latest struct {
	table
	plan   *plan.Latest
	last   *lastRows
	pushed int
	group  []byte
}

func newLatest(ctx *Context, p *plan.Latest, width int, follows bool, next Stage) (*latest, error) {
	l := &latest{plan: p, last: &lastRows{width: width}}
	l.accs, l.follows, l.windowed = []function.Accumulator{l.last}, follows && !p.Retracts, p.Windowed
	prefix := byte(resultPrefix)
	if p.Retracts {
		prefix = inputPrefix
	}
	return l, l.init(ctx, &p.Keyed, l, prefix, next)
}

func (l *latest) Push(row *Row) error {
	l.group = l.group[:0]
	for _, slot := range l.plan.KeySlots {
		l.group = value.AppendKey(l.group, row.Values[slot])
	}
	if len(l.group) > maxKey {
		l.ctx.Tally.Add(Skipped, row.At, 1, because(keyTooLong))
		return nil
	}
	if l.windowed {
		l.group = appendBounds(l.group, row.Start, row.End)
	}
	n, err := l.entry(l.group)
	if err == nil && l.plan.Retracts {
		err = l.passOn(n, row)
	}
	if err != nil {
		return err
	}
	l.last.Add(n, row.Values, nil)
	h := &l.heads[n]
	h.time, h.flags = row.Time, h.flags&^deleted
	if row.Deleted {
		h.flags |= deleted
	}
	if l.touch(n); l.follows {
		l.last.rows[n].headers = row.Headers
		if row.Deleted && l.plan.Condition == nil {
			h.flags |= visible // a reader may have the row from before this query began
		}
	}
	if l.follows && l.plan.Eager {
		err = l.publishChanged()
	}
	if l.pushed++; err == nil && l.pushed%1024 == 0 {
		return l.spillIfFull()
	}
	return err
}

// passOn gives an aggregate a change: the old row to take back, and the new one.
func (l *latest) passOn(n int, row *Row) error {
	if l.heads[n].flags&deleted == 0 && l.last.rows[n].stored != nil {
		old := *row
		old.Deleted, old.Retract = false, true
		var err error
		if old.Values, err = l.values(n, false); err != nil {
			return err
		}
		if err := l.next.Push(&old); err != nil {
			return err
		}
	}
	if !row.Deleted {
		if err := l.next.Push(row); err != nil {
			return err
		}
	}
	if l.plan.Eager {
		return l.next.Flush(function.Position{Clock: window.NoTime})
	}
	return nil
}

func (l *latest) Flush(clock function.Position) error {
	switch {
	case l.follows:
		if err := l.publishChanged(); err != nil {
			return err
		}
	case l.ctx.Delta != nil:
		for _, n := range l.changed {
			l.heads[n].flags &^= changed
			l.write(l.ctx.Delta, int(n), nil)
		}
		l.changed = l.changed[:0]
	}
	return l.next.Flush(clock)
}

func (l *latest) End() error { return l.end() }

func (l *latest) values(n int, _ bool) ([]value.Value, error) {
	row := l.last.Result(&l.ctx.Env, n).Items()
	if row == nil {
		return nil, value.ErrDamaged
	}
	return row, nil
}

// headers gives them up, since they hold a whole fetched reply in memory.
func (l *latest) headers(n int) (headers []kafka.Header) {
	headers, l.last.rows[n].headers = l.last.rows[n].headers, nil
	return headers
}

func (*latest) recall([]byte) error { return nil } // it has no timers

func (*latest) forget() {}

// lastRows is the accumulator that keeps a group's last arguments.
type lastRows struct {
	width int
	rows  []lastRow
	bytes int
}

type lastRow struct {
	stored  []byte // its width, then its values
	headers []kafka.Header
}

const lastRowsVersion = 1

func (l *lastRows) Grow()           { l.rows = append(l.rows, lastRow{}) }
func (l *lastRows) Clear(group int) { l.set(group, nil) }
func (l *lastRows) Size() int       { return l.bytes + 48*len(l.rows) }

func (l *lastRows) Reset() {
	clear(l.rows)
	l.rows, l.bytes = l.rows[:0], 0
}

func (l *lastRows) set(group int, stored []byte) {
	l.bytes += cap(stored) - cap(l.rows[group].stored)
	l.rows[group].stored = stored
}

func (l *lastRows) Add(group int, args []value.Value, _ *function.Position) {
	l.set(group, value.AppendRow(binary.AppendVarint(l.rows[group].stored[:0], int64(len(args))), args))
}

func (l *lastRows) Merge(group int, from function.Accumulator, fromGroup int) {
	l.set(group, append(l.rows[group].stored[:0], from.(*lastRows).rows[fromGroup].stored...))
}

// Result gives the row as an ARRAY, with NULL for columns that were added later, or NULL if it is damaged.
func (l *lastRows) Result(env *function.Env, group int) value.Value {
	width, src, err := value.ReadVarint(l.rows[group].stored)
	if err != nil || width < 0 || width > int64(l.width) {
		return value.Null
	}
	row := env.Values(l.width)
	if _, err := value.ReadRow(&env.Arena, src, row[:width]); err != nil {
		return value.Null
	}
	return value.Array(row)
}

// Append and Load take the rest of the entry, as a table of rows has no other accumulator.
func (l *lastRows) Append(dst []byte, group int) []byte {
	return append(append(dst, lastRowsVersion), l.rows[group].stored...)
}

func (l *lastRows) Load(group int, src []byte) (rest []byte, err error) {
	if len(src) < 2 || src[0] != lastRowsVersion {
		return nil, value.ErrDamaged
	}
	l.set(group, append([]byte(nil), src[1:]...))
	return nil, nil
}
