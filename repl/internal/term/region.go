package term

import (
	"fmt"
	"strings"
)

// A Region is the part of a capable terminal that is redrawn in place.
//
// The cursor rests on the region's first line. A terminal that rewraps its
// lines on a resize keeps the cursor with that line, so nothing has to be known
// about how many lines the last frame has become.
type Region struct {
	Device *Device
	shown  string
}

// Draw replaces the region with lines, which must be fewer than the screen's.
func (r *Region) Draw(lines []string) {
	if len(lines) == 0 {
		r.Clear()
		return
	}
	// Wrapping is off meanwhile, in case the screen has just become narrower.
	frame := "\x1b[?7l\r\x1b[K" + strings.Join(lines, "\r\n\x1b[K") + "\x1b[J\r\x1b[?7h"
	if len(lines) > 1 {
		frame += fmt.Sprintf("\x1b[%dA", len(lines)-1)
	}
	if frame != r.shown {
		r.shown = frame
		fmt.Fprint(r.Device, frame)
	}
}

// Clear removes the region, so that ordinary output can take its place.
func (r *Region) Clear() {
	if r.shown != "" {
		r.shown = ""
		fmt.Fprint(r.Device, "\r\x1b[J")
	}
}
