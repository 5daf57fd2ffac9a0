package operator

import (
	"encoding/binary"
	"fmt"

	"tumble/engine/internal/plan"
	"tumble/engine/internal/value"
	"tumble/state"
	"tumble/window"
)

// The first byte of each key in a query's state. The query itself uses 'M'.
const (
	resultPrefix = 'R' // then the key: an entry of the query's result
	inputPrefix  = 'I' // then the key: the latest row of a table that is aggregated
	timerPrefix  = 'T' // then a time and the key: an entry that needs attention then
	newestPrefix = 'N' // then one of the first two: the latest end of a window there
)

// A stored entry is its flags, its time, the length of the next part, the row
// that a pull query reads (its width, then its values), and each accumulator.
type storedEntry struct {
	flags       flags
	time        int64
	shown, accs []byte
}

func parseEntry(src []byte) (e storedEntry, err error) {
	if len(src) == 0 {
		return e, value.ErrDamaged
	}
	e.flags = flags(src[0]) & storedFlags
	var length int64
	if e.time, src, err = value.ReadVarint(src[1:]); err == nil {
		length, src, err = value.ReadVarint(src)
	}
	if err != nil || length < 0 || length > int64(len(src)) {
		return e, value.ErrDamaged
	}
	e.shown, e.accs = src[:length], src[length:]
	return e, nil
}

func (t *table) storedKey(key []byte) []byte {
	t.key = append(append(t.key[:0], t.prefix), key...)
	return t.key
}

// write adds an entry to a delta, with its timer.
func (t *table) write(d *state.Delta, n int, shown []value.Value) {
	h, key := &t.heads[n], t.index.key(n)
	if h.flags&deleted != 0 {
		t.dropTimer(d, n)
		if h.flags&stored != 0 {
			d.Delete(t.storedKey(key))
		}
		h.flags &^= stored
		return
	}
	if due := t.due(n); due != window.Never && h.flags&timed == 0 {
		d.Put(t.timerKey(due, key), nil)
		h.flags |= timed
	}
	row := t.scratch[:0]
	if shown != nil {
		row = value.AppendRow(binary.AppendVarint(row, int64(len(shown))), shown)
	}
	entry := binary.AppendVarint(append(row, byte(h.flags&storedFlags)), h.time)
	entry = append(binary.AppendVarint(entry, int64(len(row))), row...)
	if h.flags&closed == 0 { // a closed window's row is all that will be wanted of it
		for _, acc := range t.accs {
			entry = acc.Append(entry, n)
		}
	}
	d.Put(t.storedKey(key), entry[len(row):])
	h.flags, t.scratch = h.flags|stored, entry
	if t.newest > t.newestStored {
		t.newestStored = t.newest
		d.Put([]byte{newestPrefix, t.prefix}, value.AppendIntKey(nil, t.newest))
	}
}

// restore learns what an earlier run left on disk.
func (t *table) restore() error {
	if t.space == nil {
		return nil
	}
	return t.space.Read(func(c *state.Cursor) error {
		newest, found, err := c.Get([]byte{newestPrefix, t.prefix})
		if !found {
			return err
		}
		if len(newest) != 8 {
			return value.ErrDamaged
		}
		t.newest = value.IntKey(newest)
		t.cold, t.newestStored, t.timers.cold = t.newest, t.newest, window.NoTime
		return nil
	})
}

// fetch fills an empty entry from disk, if it is there.
func (t *table) fetch(n int) error {
	return t.space.Read(func(c *state.Cursor) error {
		src, found, err := c.Get(t.storedKey(t.index.key(n)))
		if !found {
			return err
		}
		return t.load(n, src)
	})
}

func (t *table) load(n int, src []byte) error {
	e, err := parseEntry(src)
	t.heads[n] = head{time: e.time, flags: e.flags | stored}
	for i := 0; err == nil && i < len(t.accs) && e.flags&closed == 0; i++ {
		e.accs, err = t.accs[i].Load(n, e.accs)
	}
	if err != nil {
		return fmt.Errorf("cannot read the query's state: %w", err)
	}
	return nil
}

// spillIfFull moves the entries of a query that is not persistent to scratch space, if they are over the budget.
func (t *table) spillIfFull() error {
	if t.ctx.Delta != nil || !t.ctx.Full(t.size()) {
		return nil
	}
	return t.spill()
}

// spillChunk is how much of a spill is gathered before it is written.
const spillChunk = 8 << 20

func (t *table) spill() (err error) {
	if t.follows {
		err = t.publishChanged()
	}
	if err == nil && t.space == nil {
		t.space, err = t.ctx.Scratch()
	}
	d := new(state.Delta)
	for n := 0; err == nil && n < t.len(); n++ {
		if t.write(d, n, nil); d.Size() > spillChunk {
			err, d = t.space.Commit(d), new(state.Delta)
		}
	}
	if err != nil {
		return err
	}
	t.evict()
	return t.space.Commit(d)
}

func (t *table) emitSpilled() error {
	if err := t.spill(); err != nil {
		return err
	}
	return t.space.Read(func(c *state.Cursor) error {
		return c.Scan([]byte{t.prefix}, []byte{t.prefix + 1}, func(key, src []byte) error {
			t.evict()
			n := t.add(key[1:])
			t.grow(n)
			if err := t.load(n, src); err != nil {
				return err
			}
			_, err := t.emit(n, false)
			return err
		})
	})
}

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
