package render

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"tumble/engine"
	"tumble/repl/internal/term"
)

const (
	// chartRows is the most rows that are charted, or kept to be shown again.
	chartRows = 10_000
	// longestBar keeps bars comparable at a glance on a wide screen.
	longestBar, shortestBar = 50, 8
)

// measureOf returns the column that a chart draws: the last number, unless it
// is a key. It is -1 if there is none.
func measureOf(h *engine.Header) int {
	for i, c := range slices.Backward(h.Columns) {
		if classOf(c).numeric() && !c.Key {
			return i
		}
	}
	return -1
}

// chart lays rows out as a sparkline for each key if they have both keys and
// times, and otherwise with a bar on each row. marks may be nil.
func chart(out *term.Device, h *engine.Header, rows []engine.Row, marks []mark) *grid {
	if marks == nil {
		marks = make([]mark, len(rows))
	}
	if s := newSparklines(h, rows, marks); s != nil {
		return s.grid(out)
	}
	return bars(out, h, rows, marks)
}

// roomBeside returns the width that is left for one more column.
func roomBeside(out *term.Device, widths []int) int {
	width, _ := out.Size()
	return max(cmp.Or(width, 120)-spanOf(widths)-gap, shortestBar)
}

func bars(out *term.Device, h *engine.Header, rows []engine.Row, marks []mark) *grid {
	plain, measure := newGrid(h), measureOf(h)
	values, longest := make([]float64, len(rows)), 0.0
	for i := range rows {
		plain.addRow(&rows[i], marks[i])
		if f, ok := number(valueAt(&rows[i], measure)); ok {
			values[i], longest = f, max(longest, math.Abs(f))
		}
	}
	room := min(roomBeside(out, plain.widths), longestBar)
	g := newGrid(h)
	g.addColumn("", classText)
	g.marks = plain.marks
	for i, value := range values {
		for column, c := range plain.row(i) {
			g.addCell(column, c)
		}
		g.addCell(len(h.Columns), newCell(bar(out, value/cmp.Or(longest, 1)*float64(room)), term.Cyan))
	}
	return g
}

// bar draws a length in columns. A negative one has a pattern of its own, and
// only zero has no bar at all.
func bar(out *term.Device, length float64) string {
	switch {
	case length < 0:
		return strings.Repeat(out.Glyphs("░", "-"), int(math.Ceil(-length)))
	case !out.Capable:
		return strings.Repeat("#", int(math.Ceil(length)))
	}
	eighths := int(math.Ceil(length * 8))
	return strings.Repeat("█", eighths/8) + [8]string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

// sparklines are rows turned so that each key has one line, with time across it.
type sparklines struct {
	header        *engine.Header
	time, measure int
	labels        []int
	series        []*series // in order of appearance
	times         []string  // as JSON, in order
}

type series struct {
	first  *engine.Row
	points map[string][]byte // the measure, by time
	mark   mark
}

// newSparklines returns nil unless each row is the only one for its key and
// time, and there are several of both.
func newSparklines(h *engine.Header, rows []engine.Row, marks []mark) *sparklines {
	s := &sparklines{header: h, measure: measureOf(h), time: timeOf(h)}
	for i, c := range h.Columns {
		if class := classOf(c); class == classText || class.numeric() && c.Key {
			s.labels = append(s.labels, i)
		}
	}
	if s.time < 0 || len(s.labels) == 0 {
		return nil
	}
	byKey, times := map[string]*series{}, map[string]bool{}
	for i := range rows {
		key, when := s.keyOf(&rows[i]), string(valueAt(&rows[i], s.time))
		line := byKey[key]
		if line == nil {
			line = &series{first: &rows[i], points: map[string][]byte{}}
			byKey[key], s.series = line, append(s.series, line)
		}
		if _, twice := line.points[when]; twice || when == "" {
			return nil
		}
		line.points[when], line.mark, times[when] = valueAt(&rows[i], s.measure), max(line.mark, marks[i]), true
	}
	if len(s.series) < 2 || len(s.series) == len(rows) {
		return nil
	}
	s.times = slices.SortedFunc(maps.Keys(times), compareTimes)
	return s
}

// timeOf returns the first column that holds a time, or -1.
func timeOf(h *engine.Header) int {
	return slices.IndexFunc(h.Columns, func(c engine.Column) bool { return classOf(c).temporal() })
}

// compareTimes orders Unix milliseconds as numbers, and ISO times as text.
func compareTimes(a, b string) int {
	x, _ := number([]byte(a))
	y, _ := number([]byte(b))
	if x != y {
		return cmp.Compare(x, y)
	}
	return cmp.Compare(a, b)
}

func (s *sparklines) keyOf(row *engine.Row) string {
	var key []byte
	for _, i := range s.labels {
		key = append(append(key, valueAt(row, i)...), '\n') // JSON holds no raw newline
	}
	return string(key)
}

func (s *sparklines) grid(out *term.Device) *grid {
	// The first layout only finds how much room the other columns leave.
	others := s.layout(out, s.times).widths
	room := roomBeside(out, slices.Delete(others, len(s.labels), len(s.labels)+1))
	return s.layout(out, s.times[max(len(s.times)-room, 0):])
}

func (s *sparklines) layout(out *term.Device, times []string) *grid {
	source := newGrid(s.header)
	g := &grid{zone: source.zone}
	for _, i := range s.labels {
		g.addColumn(string(source.names[i].text), source.classes[i])
	}
	since := g.cellOf([]byte(times[0]), source.classes[s.time])
	g.addColumn(string(source.names[s.measure].text)+" since "+string(since.text), classText)
	for _, name := range []string{"MIN", "MAX", "LAST"} {
		g.addColumn(name, source.classes[s.measure])
	}
	for _, line := range s.series {
		for column, i := range s.labels {
			g.addCell(column, g.cellOf(valueAt(line.first, i), source.classes[i]))
		}
		spark, summary := line.draw(times, []rune(out.Glyphs("▁▂▃▄▅▆▇█", "_.-~=+*#")))
		g.addCell(len(s.labels), newCell(spark, term.Cyan))
		for i, value := range summary {
			g.addCell(len(s.labels)+1+i, g.cellOf(value, source.classes[s.measure]))
		}
		g.marks = append(g.marks, line.mark)
	}
	return g
}

// draw scales the series from zero to its own peak, and returns with it the
// least, the greatest and the last of its values.
func (s *series) draw(times []string, levels []rune) (spark string, summary [3][]byte) {
	low, high := math.Inf(1), math.Inf(-1)
	for _, when := range times {
		f, ok := number(s.points[when])
		if !ok {
			continue
		}
		if f < low {
			low, summary[0] = f, s.points[when]
		}
		if f > high {
			high, summary[1] = f, s.points[when]
		}
		summary[2] = s.points[when]
	}
	low = min(low, 0)
	line := []rune(strings.Repeat(" ", len(times)))
	for i, when := range times {
		if f, ok := number(s.points[when]); ok {
			share := (f/2 - low/2) / cmp.Or(high/2-low/2, 1) // halves cannot overflow
			line[i] = levels[int(math.Round(share*float64(len(levels)-1)))]
		}
	}
	return string(line), summary
}
