package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"tumble/engine/internal/catalog"
	"tumble/engine/internal/function"
	"tumble/engine/internal/function/javatime"
	"tumble/engine/internal/value"
	"tumble/parser"
)

// A TimeColumn is the column that the TIMESTAMP property names.
type TimeColumn struct {
	value.Field
	Slot  int
	parse func(string) (int64, error)
}

// Of returns the time of a row, or why it has none.
func (t *TimeColumn) Of(row []value.Value) (int64, error) {
	v := row[t.Slot]
	at := v.Int()
	switch {
	case v.IsNull():
		return 0, fmt.Errorf("its TIMESTAMP column %s is NULL", t.Name)
	case t.parse != nil:
		var err error
		if at, err = t.parse(v.Str()); err != nil {
			return 0, fmt.Errorf("its TIMESTAMP column %s: %w", t.Name, err)
		}
	}
	if at < 0 {
		return 0, fmt.Errorf("its TIMESTAMP column %s is before 1970", t.Name)
	}
	return at, nil
}

// timeColumn finds a source's TIMESTAMP among its columns. It is nil if there is none.
func timeColumn(source *catalog.Source, columns []column) (*TimeColumn, error) {
	if source.Timestamp == "" {
		if source.TimestampFormat != "" {
			return nil, errors.New("TIMESTAMP_FORMAT needs TIMESTAMP, to name the column that it describes")
		}
		return nil, nil
	}
	i := slices.IndexFunc(columns, func(c column) bool { return c.Name == source.Timestamp && !c.hidden && !c.instant })
	if i < 0 {
		err := &parser.Error{Msg: fmt.Sprintf("TIMESTAMP names %s, which is not a column of %s", source.Timestamp, source.Name)}
		return nil, suggest(err, source.Timestamp, namesOf(columns))
	}
	t := &TimeColumn{Field: columns[i].Field, Slot: columns[i].slot}
	switch kind := t.Type.Kind; {
	case kind != value.KindString && kind != value.KindBigint && kind != value.KindTimestamp:
		return nil, fmt.Errorf("the TIMESTAMP column %s is %s, and must be BIGINT, TIMESTAMP or STRING", t.Name, t.Type)
	case kind != value.KindString && source.TimestampFormat != "":
		return nil, fmt.Errorf("TIMESTAMP_FORMAT is for a STRING column, and %s is %s", t.Name, t.Type)
	case kind != value.KindString:
		return t, nil
	case source.TimestampFormat == "":
		return nil, &parser.Error{
			Msg:  fmt.Sprintf("the TIMESTAMP column %s is a STRING, so it needs a TIMESTAMP_FORMAT", t.Name),
			Hint: "if it holds ISO times such as 2025-01-31T08:00:00Z, declare it as TIMESTAMP",
		}
	}
	parse, err := function.TimeParser(source.TimestampFormat)
	if err != nil {
		return nil, fmt.Errorf("TIMESTAMP_FORMAT: %w", err)
	}
	zone, err := javatime.Zone(cmp.Or(source.Zone, "UTC"))
	t.parse = func(text string) (int64, error) { return parse(text, zone) }
	return t, err
}
