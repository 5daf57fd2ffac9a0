package convert

import (
	"time"

	"tumble/engine/internal/value"
)

// ToWall returns what a zone's clocks show at an instant, as the Unix
// milliseconds at which clocks in UTC show the same.
func ToWall(ms int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return ms
	}
	_, offset := time.UnixMilli(ms).In(zone).Zone()
	return ms + 1000*int64(offset)
}

// FromWall undoes ToWall. As in Java, a time that the clocks show twice is the
// earlier one, and one that they skip moves on by the length of the gap.
func FromWall(wall int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return wall
	}
	byOffsetAt := func(ms int64) int64 { return wall - (ToWall(ms, zone) - ms) }
	before := byOffsetAt(wall - value.DayMillis)
	if ToWall(before, zone) == wall {
		return before
	}
	if after := byOffsetAt(wall + value.DayMillis); ToWall(after, zone) == wall {
		return after
	}
	return before
}

// SplitDay splits milliseconds since 1970 into days, and milliseconds since midnight.
func SplitDay(ms int64) (days, clock int64) {
	days, clock = ms/value.DayMillis, ms%value.DayMillis
	if clock < 0 {
		return days - 1, clock + value.DayMillis
	}
	return days, clock
}
