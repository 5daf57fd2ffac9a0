package render

import (
	"bytes"
	"strings"
	"time"

	"tumble/engine"
	"tumble/repl/internal/term"
)

// A cell is one value, escaped and measured.
type cell struct {
	text  []byte
	width int
	style term.Style
	lines bool // text has line breaks, and width is that of its longest line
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
	// listing is set if the rows describe tumble's own objects and are not data.
	listing bool
	// breakLines shows text such as a statement on the lines that it was written on.
	breakLines bool

	cells []cell // row after row
	marks []mark // one for each row
	text  []byte // what the cells point into
}

func newGrid(h *engine.Header) *grid {
	g := &grid{zone: zoneOf(h.Zone), listing: h.Kind == engine.Listing}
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
	switch {
	case value == nil && g.listing:
		return cell{}
	case value == nil:
		g.text, style = append(g.text, "NULL"...), term.Dim
	case g.breakLines && bytes.IndexByte(Text(value), '\n') >= 0:
		return cellOfLines(string(Text(value)))
	default:
		g.text = appendReadable(g.text, value, c, g.zone)
	}
	return cell{text: g.text[start:], width: term.Width(g.text[start:]), style: style}
}

func cellOfLines(text string) cell {
	text = term.EscapeLines(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(text))
	c := cell{text: []byte(text), lines: true}
	for line := range strings.SplitSeq(text, "\n") {
		c.width = max(c.width, term.Width(line))
	}
	return c
}

// floors returns the width below which each column would break a name in two.
// It is 0 for data, where a long word is no reason to give up the columns.
func (g *grid) floors() []int {
	floors := make([]int, len(g.names))
	if !g.listing {
		return floors
	}
	for i, c := range g.cells {
		for word := range bytes.FieldsSeq(c.text) {
			floors[i%len(floors)] = max(floors[i%len(floors)], term.Width(word))
		}
	}
	return floors
}

func (g *grid) rows() int { return len(g.marks) }

func (g *grid) row(i int) []cell { return g.cells[i*len(g.names) : (i+1)*len(g.names)] }

// clear drops the rows and keeps the widths.
func (g *grid) clear() { g.cells, g.marks, g.text = g.cells[:0], g.marks[:0], g.text[:0] }
