package operator

import (
	"tumble/engine/internal/plan"
	"tumble/engine/internal/value"
	"tumble/state"
)

// ReadTable pushes the rows that a scan looks up in the state of a table's query.
func ReadTable(ctx *Context, c *state.Cursor, scan *plan.Scan, next Stage) error {
	r := tableReader{ctx: ctx, cursor: c, scan: scan, next: next, row: Row{Values: make([]value.Value, len(scan.Used)), At: Nowhere}}
	for _, keys := range scan.Lookup.Ranges {
		from := append([]byte{resultPrefix}, keys.From...)
		var err error
		switch {
		case !keys.Whole:
			err = c.Scan(from, append([]byte{resultPrefix}, keys.To...), r.visit)
		case scan.Source.Window != nil:
			first := value.AppendIntKey(from[:len(from):len(from)], scan.Lookup.FirstEnd)
			err = c.Scan(first, append(value.AppendIntKey(from, scan.Lookup.LastEnd), plan.PastKeys...), r.visit)
		default:
			err = r.get(from)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type tableReader struct {
	ctx    *Context
	cursor *state.Cursor
	scan   *plan.Scan
	next   Stage
	row    Row
}

func (r *tableReader) get(key []byte) error {
	src, found, err := r.cursor.Get(key)
	if !found {
		return err
	}
	return r.visit(key, src)
}

func (r *tableReader) visit(key, src []byte) error {
	row := &r.row
	if r.scan.Source.Window != nil && !r.inWindows(key) {
		return nil
	}
	e, err := parseEntry(src)
	if err != nil || e.flags&visible == 0 {
		return err
	}
	if err := r.readRow(e.shown); err != nil {
		return err
	}
	if row.Time = e.time; r.scan.Time != nil {
		if row.Time, err = r.scan.Time.Of(row.Values); err != nil {
			row.Time = -1
		}
	}
	r.ctx.Tally.Read++
	if row.Values[plan.SlotTime] = value.Null; row.Time >= 0 {
		row.Values[plan.SlotTime] = value.Bigint(row.Time)
	} else if r.scan.NeedsTime {
		r.ctx.Tally.Add(Skipped, Nowhere, 1, because("a row has no timestamp, so it is in no window"))
		return nil
	}
	return r.next.Push(row)
}

// inWindows reads a key's window. If that is not wanted, it moves the cursor on to one that may be.
func (r *tableReader) inWindows(key []byte) bool {
	group, lookup := key[:max(len(key)-boundsSize, 0)], r.scan.Lookup
	if len(group) == 0 {
		return false
	}
	start, end := value.IntKey(key[len(key)-8:]), value.IntKey(key[len(group):])
	r.row.Values[plan.SlotStart], r.row.Values[plan.SlotEnd] = value.Bigint(start), value.Bigint(end)
	switch {
	case end < lookup.FirstEnd:
		r.cursor.Skip(value.AppendIntKey(group, lookup.FirstEnd))
	case end > lookup.LastEnd:
		r.cursor.Skip(append(group, plan.PastKeys...))
	default:
		return true
	}
	return false
}

// readRow reads keys, values and headers. A row from before CREATE OR REPLACE may lack the last values.
func (r *tableReader) readRow(src []byte) error {
	width, src, err := value.ReadVarint(src)
	values := r.row.Values
	for _, part := range [][]value.Value{values[plan.SlotKeys:r.scan.HeaderSlot()], values[r.scan.ValueSlot():], values[r.scan.HeaderSlot():r.scan.ValueSlot()]} {
		n := int(max(min(width, int64(len(part))), 0))
		clear(part[n:])
		if width -= int64(n); err == nil {
			src, err = value.ReadRow(&r.ctx.Arena, src, part[:n])
		}
	}
	return err
}
