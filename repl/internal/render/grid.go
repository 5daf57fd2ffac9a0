package render

import (
	"time"

	"tumble/engine"
	"tumble/repl/internal/term"
)

// A cell is one value, escaped and measured.
type cell struct {
	text  []byte
	width int
	style term.Style
}

func newCell(text string, style term.Style) cell {
	return cell{text: []byte(text), width: term.Width(text), style: style}
}

// A mark says what has just happened to a row.
type mark uint8

const (
	unmarked mark = iota
	changed
	deleted
)

// A grid holds some rows as text. Its columns only ever widen, so that one page
// of a long answer lines up with the next.
type grid struct {
	names   []cell
	classes []class
	widths  []int
	zone    *time.Location

	cells []cell // row after row
	marks []mark // one for each row
	text  []byte // what the cells point into
}

func newGrid(h *engine.Header) *grid {
	g := &grid{zone: zoneOf(h.Zone)}
	for _, c := range h.Columns {
		g.addColumn(term.Escape(c.Name), classOf(c))
	}
	return g
}

func (g *grid) addColumn(name string, c class) {
	g.names = append(g.names, newCell(name, term.Bold))
	g.classes = append(g.classes, c)
	g.widths = append(g.widths, max(term.Width(name), 1))
}

func (g *grid) addRow(row *engine.Row, m mark) {
	for i, c := range g.classes {
		g.addCell(i, g.cellOf(valueAt(row, i), c))
	}
	if row.Deleted {
		m = deleted
	}
	g.marks = append(g.marks, m)
}

func (g *grid) addCell(column int, c cell) {
	g.cells = append(g.cells, c)
	g.widths[column] = max(g.widths[column], c.width)
}

func (g *grid) cellOf(value []byte, c class) cell {
	start, style := len(g.text), term.Plain
	if value == nil {
		g.text, style = append(g.text, "NULL"...), term.Dim
	} else {
		g.text = appendReadable(g.text, value, c, g.zone)
	}
	return cell{text: g.text[start:], width: term.Width(g.text[start:]), style: style}
}

func (g *grid) rows() int { return len(g.marks) }

func (g *grid) row(i int) []cell { return g.cells[i*len(g.names) : (i+1)*len(g.names)] }

// clear drops the rows and keeps the widths.
func (g *grid) clear() { g.cells, g.marks, g.text = g.cells[:0], g.marks[:0], g.text[:0] }
