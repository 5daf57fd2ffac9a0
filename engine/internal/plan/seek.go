package plan

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"tumble/engine/internal/value"
)

// A Seek is the part of a topic outside which no record passes WHERE. The zero
// Seek is the whole topic.
type Seek struct {
	narrowed bool
	boxes    []box
}

func (b *block) seek() Seek {
	// Kafka can find a record's own time, but not one in a column.
	recordTime := b.flow.Scan.Time == nil
	boxes := b.boxes(func(c *column) bool {
		return c.slot == SlotPartition || c.slot == SlotOffset || c.slot == SlotTime && recordTime
	})
	useless := func(x box) bool {
		return len(x) == 0 || len(x) == 1 && !x[SlotTime].high.IsNull() && x[SlotTime].low.IsNull()
	}
	return Seek{narrowed: !slices.ContainsFunc(boxes, useless), boxes: boxes}
}

// Offsets returns the first and last offsets worth reading in a partition. The
// first is greater if there are none.
func (s Seek) Offsets(partition int32) (first, last int64) {
	if !s.narrowed {
		return 0, math.MaxInt64
	}
	first, last = math.MaxInt64, -1
	for _, x := range s.boxes {
		if low, high := x[SlotPartition].whole(0, math.MaxInt32); low <= int64(partition) && int64(partition) <= high {
			low, high = x[SlotOffset].whole(0, math.MaxInt64)
			first, last = min(first, low), max(last, high)
		}
	}
	return first, last
}

// Since returns the earliest time worth reading, or 0 if every record is.
func (s Seek) Since() int64 {
	if !s.narrowed || len(s.boxes) == 0 {
		return 0
	}
	since := int64(math.MaxInt64)
	for _, x := range s.boxes {
		low, _ := x[SlotTime].whole(0, math.MaxInt64)
		since = min(since, low)
	}
	return since
}

func (s Seek) explain() (lines []string) {
	if s.narrowed && slices.ContainsFunc(s.boxes, func(x box) bool { _, timed := x[SlotTime]; return len(x) > 1 || !timed }) {
		lines = append(lines, "seek to the partitions and offsets that WHERE allows")
	}
	if since := s.Since(); since > 0 {
		lines = append(lines, fmt.Sprintf("seek to the first records at or after %sZ", value.AppendTimestamp(nil, since)))
	}
	return lines
}

// A Lookup is the part of a table's state outside which no row passes WHERE.
type Lookup struct {
	// Ranges are in order and apart.
	Ranges []KeyRange
	// FirstEnd and LastEnd bound the ends of the windows, if the table has them.
	FirstEnd, LastEnd int64
}

// A KeyRange is the keys in [From, To). If it is Whole, From holds every key column.
type KeyRange struct {
	From, To []byte
	Whole    bool
}

// PastKeys sorts after anything that can follow a part of a key.
const PastKeys = "\xff\xff\xff\xff\xff\xff\xff\xff\xff"

// wholeTable returns the lookup of every row.
func wholeTable() *Lookup {
	return &Lookup{Ranges: []KeyRange{{To: []byte(PastKeys)}}, FirstEnd: math.MinInt64, LastEnd: math.MaxInt64}
}

func (b *block) lookup() *Lookup {
	source := b.input.source
	l := &Lookup{FirstEnd: math.MaxInt64, LastEnd: math.MinInt64}
	for _, x := range b.boxes(func(c *column) bool { return c.key }) {
		l.Ranges = append(l.Ranges, x.keyRange(len(source.Keys)))
		first, last := x[SlotEnd].whole(math.MinInt64, math.MaxInt64)
		firstStart, lastStart := x[SlotStart].whole(math.MinInt64, math.MaxInt64)
		if w := source.Window; w != nil && !w.Session() && lastStart < math.MaxInt64/2 {
			longest := w.Size
			if w.Zone != "" {
				longest += 2 * units[0].length // more than any change of the clocks
			}
			last = min(last, lastStart+longest)
		}
		l.FirstEnd, l.LastEnd = min(l.FirstEnd, max(first, firstStart)), max(l.LastEnd, last)
	}
	slices.SortFunc(l.Ranges, func(a, b KeyRange) int { return bytes.Compare(a.From, b.From) })
	var apart []KeyRange
	for _, r := range l.Ranges {
		switch n := len(apart) - 1; {
		case n < 0 || bytes.Compare(apart[n].To, r.From) < 0:
			apart = append(apart, r)
		case bytes.Compare(apart[n].To, r.To) < 0:
			apart[n].To, apart[n].Whole = r.To, false
		}
	}
	l.Ranges = apart
	return l
}

// keyRange uses the key columns that have one value each, and the bounds of the next.
func (x box) keyRange(keys int) KeyRange {
	var prefix []byte
	for i := range keys {
		bound := x[SlotKeys+i]
		if !bound.low.IsNull() && value.Equal(bound.low, bound.high) {
			prefix = value.AppendKey(prefix, bound.low)
			continue
		}
		r := KeyRange{From: slices.Clone(prefix), To: append(value.AppendKey(slices.Clone(prefix), bound.high), PastKeys...)}
		if !bound.low.IsNull() {
			r.From = value.AppendKey(r.From, bound.low)
		}
		return r
	}
	return KeyRange{From: prefix, To: append(slices.Clone(prefix), PastKeys...), Whole: true}
}

func (l *Lookup) explain(table string) string {
	text := "scan the state of " + table
	switch {
	case !slices.ContainsFunc(l.Ranges, func(r KeyRange) bool { return !r.Whole }):
		text = fmt.Sprintf("look up %d key(s) in the state of %s", len(l.Ranges), table)
	case len(l.Ranges[0].From) > 0 || len(l.Ranges) > 1 || len(l.Ranges[0].To) > 1+len(PastKeys):
		text = "look up a range of keys in the state of " + table
	}
	if l.FirstEnd > math.MinInt64 || l.LastEnd < math.MaxInt64 {
		text += ", seeking to a range of windows"
	}
	return text
}
