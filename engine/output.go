package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
)

// An output is where a statement sends its answer.
type output struct {
	emit func(Event) error
	zone *time.Location
}

func (o output) message(format string, args ...any) error {
	return o.emit(Event{Message: fmt.Sprintf(format, args...)})
}

func (o output) notice(format string, args ...any) error {
	return o.emit(Event{Notice: fmt.Sprintf(format, args...)})
}

func (o output) progress(p Progress) error { return o.emit(Event{Progress: &p}) }

// listing sends a set of rows whose cells are Go values.
func (o output) listing(title string, columns []Column, rows [][]any) error {
	return o.cells(Header{Kind: Listing, Title: title, Columns: columns}, rows)
}

func (o output) cells(header Header, rows [][]any) error {
	header.Zone = o.zone.String()
	if err := o.emit(Event{Header: &header}); err != nil || len(rows) == 0 {
		return err
	}
	encoded := make([]Row, len(rows))
	for i, row := range rows {
		for _, cell := range row {
			var text bytes.Buffer
			encoder := json.NewEncoder(&text)
			encoder.SetEscapeHTML(false)
			if err := encoder.Encode(cell); err != nil {
				return err
			}
			encoded[i].Values = append(encoded[i].Values, bytes.TrimSpace(text.Bytes()))
		}
	}
	return o.emit(Event{Rows: encoded})
}

// textOrNull is the cell for text that may be absent.
func textOrNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
