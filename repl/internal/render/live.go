package render

import (
	"slices"
	"strings"
	"time"

	"tumble/engine"
	"tumble/repl/internal/term"
)

// markedFor is how long before the latest change a row still counts as changed.
const markedFor = time.Second

// A live table is the result of a push query, redrawn in place.
type live struct {
	out     *term.Device
	header  *engine.Header
	view    View
	rows    *liveRows
	fromEnd bool // the screen holds the last rows, not the first
	scroll  int  // rows between that end and the screen
	latest  time.Time
	widths  []int // the widest that columns have been, so that they hold still
}

func newLive(out *term.Device, h *engine.Header, q Query) *live {
	// Unless the user chose an order, the newest windows are the ones that move.
	fromEnd := !q.Ordered && timeOf(h) >= 0
	return &live{out: out, header: h, view: q.View, fromEnd: fromEnd, rows: newLiveRows(fromEnd, liveLimit)}
}

func (l *live) add(dst []byte, rows []engine.Row) []byte {
	l.latest = time.Now()
	for i := range rows {
		l.rows.apply(&rows[i], l.latest)
	}
	return dst
}

// release leaves the last frame on the screen.
func (l *live) release(dst []byte, end bool) []byte {
	if !end {
		return dst
	}
	_, height := l.out.Size()
	l.latest = time.Time{}
	for _, line := range l.frame(height - 5) { // the footer and the prompt follow
		dst = append(append(dst, line...), '\n')
	}
	return dst
}

func (l *live) press(key string) {
	_, height := l.out.Size()
	page := max(height-6, 1)
	steps := map[string]int{"\x1b[A": -1, "\x1bOA": -1, "\x1b[B": 1, "\x1bOB": 1, "\x1b[5~": -page, "\x1b[6~": page}
	switch step := steps[key]; {
	case step != 0:
		if l.fromEnd {
			step = -step
		}
		l.scroll = max(l.scroll+step, 0)
	case key == "c" && measureOf(l.header) >= 0:
		l.toggle(Chart)
	case key == "v":
		l.toggle(Vertical)
	}
}

func (l *live) toggle(view View) {
	if l.view == view {
		view = Table
	}
	l.view, l.scroll = view, 0
}

// frame returns at most height lines: the rows that fit, and how many do not.
func (l *live) frame(height int) []string {
	height = max(height, 2)
	if l.view == Chart {
		rows, marks := l.window(0, chartRows)
		if s := newSparklines(l.header, rows, marks); s != nil {
			return l.sparkFrame(s, height)
		}
	}
	total := l.rows.ordered.Len()
	l.scroll = max(min(l.scroll, total-1), 0)
	for n := min(total-l.scroll, height); ; n-- {
		lines := l.lines(l.gridOf(l.window(l.scroll, n)))
		above, below := l.scroll, total-l.scroll-n
		if l.fromEnd {
			above, below = below, above
		}
		if above+below > 0 || l.rows.horizon != nil {
			lines = append(lines, l.hidden(above, below))
		}
		if len(lines) <= height {
			return lines
		}
		if n <= 1 {
			return append(lines[:height-1], l.note("the screen is too small for a whole row"))
		}
	}
}

func (l *live) sparkFrame(s *sparklines, height int) []string {
	// Rows come and go at the edge of what is charted; their keys keep their places.
	slices.SortFunc(s.series, func(a, b *series) int { return strings.Compare(s.keyOf(a.first), s.keyOf(b.first)) })
	const heading = 2
	total, room := len(s.series), max(height-heading-1, 1)
	l.scroll = max(min(l.scroll, total-room), 0)
	above := l.scroll
	if l.fromEnd {
		above = max(total-room-l.scroll, 0)
	}
	s.series = s.series[above:min(above+room, total)]
	lines := l.lines(s.grid(l.out))
	if len(lines) >= height {
		return append(lines[:height-1], l.note("the screen is too small for this chart"))
	}
	if len(s.series) < total {
		lines = append(lines, l.hidden(above, total-above-len(s.series)))
	}
	return lines
}

// window returns n rows in the order of the screen, with their marks.
func (l *live) window(skip, n int) ([]engine.Row, []mark) {
	near := l.rows.nearest(skip, n)
	if l.fromEnd {
		slices.Reverse(near)
	}
	rows, marks := make([]engine.Row, len(near)), make([]mark, len(near))
	for i, row := range near {
		rows[i] = row.Row
		if !l.latest.IsZero() && l.latest.Sub(row.changed) < markedFor {
			marks[i] = changed
		}
	}
	return rows, marks
}

func (l *live) gridOf(rows []engine.Row, marks []mark) *grid {
	if l.view == Chart {
		return bars(l.out, l.header, rows, marks)
	}
	g := newGrid(l.header)
	copy(g.widths, l.widths)
	for i := range rows {
		g.addRow(&rows[i], marks[i])
	}
	l.widths = g.widths
	return g
}

func (l *live) lines(g *grid) []string {
	t := newTable(l.out, l.header, l.view)
	t.grid = g
	if page := string(t.appendPage(nil)); page != "" {
		return strings.Split(strings.TrimSuffix(page, "\n"), "\n")
	}
	return nil
}

func (l *live) hidden(above, below int) string {
	var parts []string
	if above > 0 {
		parts = append(parts, count(int64(above), "more row")+" above")
	}
	if below > 0 {
		parts = append(parts, count(int64(below), "more row")+" below")
	}
	if l.rows.horizon != nil {
		parts = append(parts, "and others that are not kept")
	}
	return l.note(strings.Join(parts, ", "))
}

func (l *live) note(text string) string {
	width, _ := l.out.Size()
	return l.out.Paint(term.Dim, term.Clip("  … "+text, width))
}
