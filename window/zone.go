package window

import "time"

const (
	// maxOffset is more than any zone has been away from UTC, or has jumped.
	maxOffset = 50 * 3600 * 1000
	// lastZoned, in the year 10000, is where a zone's rules are taken to end.
	lastZoned = 253402300800000
	// referenceTime is any one time, by whose offset a zone's others are measured.
	referenceTime = 1577836800000
)

// period returns the zone's offset at t, and the times between which it holds.
//
// A change by a whole number of advances leaves windows on the same wall-clock
// marks, so it is left out: the hour that London repeats in October is then two
// one-hour windows, while that day is one window of 25 hours.
func (s *Spec) period(t int64) (offset, from, to int64) {
	at := time.UnixMilli(min(t, lastZoned)).In(s.Zone)
	_, seconds := at.Zone()
	_, reference := time.UnixMilli(referenceTime).In(s.Zone).Zone()
	change := int64(seconds-reference) * 1000
	change -= floorDiv(change+(s.Advance-1)/2, s.Advance) * s.Advance
	from, to = NoTime, Never
	start, end := at.ZoneBounds()
	if !start.IsZero() {
		from = start.UnixMilli()
	}
	if !end.IsZero() && t < lastZoned {
		// On the last day of a leap year, far enough ahead, package time gives an end that has passed.
		if to = end.UnixMilli(); to <= t {
			to = t + time.Hour.Milliseconds()
		}
	}
	return int64(reference)*1000 + change, from, to
}

// wall returns the largest reading that the wall clock has had by time t, so
// that it stands still where the real one goes back.
func (s *Spec) wall(t int64) int64 {
	t = min(t, Never-maxOffset)
	offset, from, _ := s.period(t)
	if t-maxOffset > from {
		return t + offset
	}
	before, _, _ := s.period(from - 1)
	return max(t+offset, from-1+before)
}

// instant returns the first time at which the wall clock reads at least wall.
func (s *Spec) instant(wall int64) int64 {
	if wall >= Never-maxOffset {
		return Never
	}
	for t := wall - maxOffset; ; {
		offset, _, to := s.period(t)
		if at := max(wall-offset, t); at < to {
			return at
		}
		t = to
	}
}
