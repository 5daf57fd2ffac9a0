package plan

import (
	"fmt"
	"strconv"
	"strings"

	"tumble/engine/internal/function/javatime"
	"tumble/parser"
	"tumble/window"
)

// maxWindowsPerRecord bounds the size of a hopping window over its advance.
const maxWindowsPerRecord = 100_000

func (b *block) window() (*window.Spec, error) {
	w := b.Window
	spec := &window.Spec{Size: w.Size, Advance: w.Advance, Grace: window.Never, Retention: window.Never}
	if w.Kind == "TUMBLING" {
		spec.Advance = w.Size
	}
	var grace int64
	if w.Grace != nil {
		grace = *w.Grace
	}
	switch {
	case w.Size <= 0 || w.Kind == "HOPPING" && w.Advance <= 0:
		return nil, parser.Errorf(w, "a window's lengths must be more than 0")
	case spec.Advance > spec.Size:
		return nil, parser.Errorf(w, "a window cannot advance by more than its size: records would fall between windows")
	case !spec.Session() && spec.Size/spec.Advance > maxWindowsPerRecord:
		return nil, parser.Errorf(w, "each record would fall in %d windows, and the limit is %d", spec.Size/spec.Advance, maxWindowsPerRecord).
			WithHint("advance by more")
	case w.Retention != nil && *w.Retention-w.Size < grace:
		return nil, parser.Errorf(w, "RETENTION must be at least the window's size plus its GRACE PERIOD")
	case w.Zone != nil && spec.Session():
		return nil, parser.Errorf(w.Zone, "sessions follow their records, so they have no TIME ZONE")
	}
	if w.Zone != nil {
		var err error
		if spec.Zone, err = javatime.Zone(w.Zone.Text); err != nil {
			return nil, At(w.Zone, err)
		}
	}
	if !b.kind.Continuous() {
		return spec, nil
	}
	if w.Retention != nil {
		// A record for a window that has been forgotten can only be late.
		spec.Retention, spec.Grace = *w.Retention, *w.Retention-w.Size
	}
	if w.Grace != nil || b.Emit == parser.EmitFinal {
		spec.Grace = grace
	}
	if b.kind == Push {
		spec.Retention = 0 // nobody can look a closed window up
	}
	return spec, nil
}

func describeWindow(w *parser.Window) string {
	text := strings.ToLower(w.Kind) + " windows of " + describeLength(w.Size)
	switch w.Kind {
	case "SESSION":
		text = "sessions with a gap of " + describeLength(w.Size)
	case "HOPPING":
		text += " every " + describeLength(w.Advance)
	}
	if w.Zone != nil {
		text += " in " + w.Zone.Text
	}
	if w.Grace != nil {
		text += ", with a grace of " + describeLength(*w.Grace)
	}
	if w.Retention != nil {
		text += ", kept for " + describeLength(*w.Retention)
	}
	return text
}

var units = []struct {
	name   string
	length int64
}{{"day", 86_400_000}, {"hour", 3_600_000}, {"minute", 60_000}, {"second", 1000}, {"millisecond", 1}}

func describeLength(ms int64) string {
	i := 0
	for ms%units[i].length != 0 {
		i++
	}
	if n := ms / units[i].length; n != 1 {
		return fmt.Sprintf("%d %ss", n, units[i].name)
	}
	return "1 " + units[i].name
}

// parseLength reads a length such as '30 SECONDS' as milliseconds.
func parseLength(text string) (int64, bool) {
	count, unit, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), " ")
	n, err := strconv.ParseUint(count, 10, 32)
	for _, u := range units {
		if strings.TrimSuffix(strings.TrimSpace(unit), "s") == u.name {
			return int64(n) * u.length, err == nil && n > 0
		}
	}
	return 0, false
}
