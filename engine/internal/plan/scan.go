package plan

import (
	"fmt"
	"strings"

	"tumble/engine/internal/catalog"
	"tumble/engine/internal/value"
	"tumble/parser"
)

// A scanned row holds these, then the source's keys, headers and values. Rows of
// tables are stored in this order, in which ALTER only adds to the end.
const (
	SlotTime = iota
	SlotPartition
	SlotOffset
	SlotStart
	SlotEnd
	SlotRaw
	SlotHeaders
	SlotKeys
)

// A Scan reads a source.
type Scan struct {
	Source *catalog.Source
	// Used marks the slots that the query reads. The others stay NULL.
	Used []bool
	Time *TimeColumn
	// NeedsTime skips records that have no time.
	NeedsTime bool
	// KeepsNull gives a deleted row for a record with a null value.
	KeepsNull bool
	// Seek narrows what a snapshot reads.
	Seek Seek
	// Lookup is set if the rows come from state, and not from the topic.
	Lookup *Lookup
}

// HeaderSlot returns the slot of the first header column.
func (s *Scan) HeaderSlot() int { return SlotKeys + len(s.Source.Keys) }

// ValueSlot returns the slot of the first value column.
func (s *Scan) ValueSlot() int { return s.HeaderSlot() + len(s.Source.Headers) }

// HeadersType is that of a HEADERS column.
var HeadersType = value.ArrayType(value.StructType(
	value.Field{Name: "KEY", Type: value.StringType}, value.Field{Name: "VALUE", Type: value.BytesType}))

// newScan returns the scan of a source, and the columns that it gives.
func newScan(source *catalog.Source) (*Scan, *relation, error) {
	scan := &Scan{Source: source}
	scan.Used = make([]bool, scan.ValueSlot()+len(source.Values))
	r := &relation{name: source.Name, source: source, width: len(scan.Used), table: source.Table, window: source.Window}
	r.columns = make([]column, 0, len(scan.Used))
	r.parts = []*part{{name: source.Name, loose: source.Inferred(), bare: source.Bare != nil}}
	for i, f := range source.Keys {
		r.keys = append(r.keys, []int{SlotKeys + i})
		r.columns = append(r.columns, column{Field: f, slot: SlotKeys + i, key: true, hidden: source.Bare != nil && !source.Bare.Keyed})
	}
	if source.Window != nil {
		r.columns = append(r.columns, boundColumns(SlotStart)...)
	}
	for i, f := range source.Values {
		r.columns = append(r.columns, column{Field: f, slot: scan.ValueSlot() + i})
	}
	for i, h := range source.Headers {
		r.columns = append(r.columns, column{Field: h.Field, slot: scan.HeaderSlot() + i})
	}
	pseudo := func(name string, t value.Type, slot int) {
		shown := slot == SlotRaw && len(source.Values) == 0
		r.columns = append(r.columns, column{Field: value.Field{Name: name, Type: t}, slot: slot, hidden: !shown, instant: slot == SlotTime})
	}
	if source.Bare != nil {
		pseudo("ROWVALUE", source.Bare.Raw, SlotRaw)
		pseudo("ROWHEADERS", value.MapType(value.StringType, value.StringType), SlotHeaders)
	}
	pseudo("ROWTIME", value.BigintType, SlotTime)
	pseudo("ROWPARTITION", value.IntType, SlotPartition)
	pseudo("ROWOFFSET", value.BigintType, SlotOffset)
	for i := range r.columns {
		r.columns[i].part, r.columns[i].used = r.parts[0], &scan.Used[r.columns[i].slot]
	}

	var err error
	if scan.Time, err = timeColumn(source, r.columns); scan.Time != nil {
		scan.Used[scan.Time.Slot] = true
	}
	return scan, r, err
}

// Columns returns every column that a query can read from a source: those of
// SELECT *, then those that must be named.
func Columns(source *catalog.Source) (shown, hidden []Column) {
	_, r, _ := newScan(source) // a fault in the TIMESTAMP property leaves the columns as they are
	for _, c := range r.columns {
		if c.hidden {
			hidden = append(hidden, Column{Field: c.Field, Instant: c.instant})
		} else {
			shown = append(shown, Column{Field: c.Field, Key: c.key, Instant: c.instant})
		}
	}
	return shown, hidden
}

func boundColumns(slot int) []column {
	return []column{
		{Field: value.Field{Name: "WINDOWSTART", Type: value.BigintType}, slot: slot, key: true, instant: true},
		{Field: value.Field{Name: "WINDOWEND", Type: value.BigintType}, slot: slot + 1, key: true, instant: true},
	}
}

func (s *Scan) explain() []string {
	name := strings.ToLower(s.Source.Kind()) + " " + parser.Quote(s.Source.Name)
	if s.Lookup != nil {
		return []string{s.Lookup.explain(name)}
	}
	if s.Source.Bare == nil {
		name += " from topic " + s.Source.Topic
	}
	var used []string
	for i, f := range s.Source.Values {
		if s.Used[s.ValueSlot()+i] {
			used = append(used, parser.Quote(f.Name))
		}
	}
	decode := fmt.Sprintf("decode %s: %s", formatsOf(s.Source), strings.Join(used, ", "))
	if used == nil {
		decode = "decode no value columns"
	}
	return append(append([]string{"read " + name}, s.Seek.explain()...), decode)
}
