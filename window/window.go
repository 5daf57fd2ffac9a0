// Package window maps event times to windows and decides when a window closes.
//
// Times are Unix milliseconds. Tumbling and hopping windows are half-open,
// [start, end); a session includes its end, which is the time of its last record.
// A window is closed once a clock reaches its closing time, and it never reopens.
// Callers pass clocks in; this package reads no wall clock and does no I/O.
package window

import (
	"math"
	"time"
)

const (
	// Never is a length, or a time, that no clock reaches.
	Never = math.MaxInt64
	// NoTime is the clock of a partition that has had no record.
	NoTime = math.MinInt64
)

// A Spec describes the windows of a query. Lengths are in milliseconds.
type Spec struct {
	// Size is the length of a window, or the gap that ends a session.
	Size int64
	// Advance is the distance between the starts of windows: Size if they
	// tumble, less if they hop, and 0 for sessions.
	Advance int64
	// Grace is how long after its end a window takes records. It may be Never.
	Grace int64
	// Retention is how long after its start a window is kept, or a session after
	// its end. It may be Never.
	Retention int64
	// Zone aligns windows to a wall clock. Nil is UTC.
	Zone *time.Location
}

// Session reports whether the windows are sessions.
func (s *Spec) Session() bool { return s.Advance == 0 }

// Covering returns the numbers of the first and last windows that hold time t,
// which must not be negative. It is not for sessions.
func (s *Spec) Covering(t int64) (first, last int64) {
	if s.Zone != nil {
		t = s.wall(t)
		return floorDiv(t-s.Size, s.Advance) + 1, floorDiv(t, s.Advance)
	}
	last = t / s.Advance
	if s.Advance == s.Size {
		return last, last
	}
	// As in Kafka Streams, no window starts before 1970.
	return max(t-s.Size+s.Advance, 0) / s.Advance, last
}

// Bounds returns the start and end of a numbered window. A change of the clocks
// can swallow a short window: then they are equal, and no time falls in it.
func (s *Spec) Bounds(n int64) (start, end int64) {
	start = n * s.Advance
	if s.Zone == nil {
		return start, add(start, s.Size)
	}
	return s.instant(start), s.instant(add(start, s.Size))
}

// Touches reports whether a record at time t belongs to a session.
func (s *Spec) Touches(start, end, t int64) bool {
	return t <= add(end, s.Size) && start <= add(t, s.Size)
}

// ClosesAt returns the clock at which the window with an end closes.
func (s *Spec) ClosesAt(end int64) int64 {
	if s.Session() {
		end = add(add(end, s.Size), 1) // a record at end plus gap still joins it
	}
	return add(end, s.Grace)
}

// ExpiresAt returns the clock at which a window may be forgotten.
func (s *Spec) ExpiresAt(start, end int64) int64 {
	if s.Session() {
		// A record that touches a closed session must find it, to be known as late.
		return max(add(end, s.Retention), add(s.ClosesAt(end), s.Size))
	}
	return max(add(start, s.Retention), s.ClosesAt(end))
}

// add adds a length that is not negative, and stops at Never.
func add(t, length int64) int64 {
	if length == Never || t > Never-length {
		return Never
	}
	return t + length
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
