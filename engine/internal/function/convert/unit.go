package convert

import (
	"math"
	"strings"
	"time"

	"tumble/engine/internal/value"
)

// A Unit is a length of time: a number of milliseconds, or else of months.
type Unit struct{ Millis, Months int64 }

const week = 7 * value.DayMillis

var units = map[string]Unit{
	"MILLISECOND": {Millis: 1}, "SECOND": {Millis: 1000}, "MINUTE": {Millis: 60_000}, "HOUR": {Millis: 3_600_000},
	"DAY": {Millis: value.DayMillis}, "WEEK": {Millis: week}, "MONTH": {Months: 1}, "QUARTER": {Months: 3}, "YEAR": {Months: 12},
}

// UnitNamed returns the unit for a word such as hour or HOURS.
func UnitNamed(word string) (Unit, bool) {
	u, ok := units[strings.TrimSuffix(strings.ToUpper(word), "S")]
	return u, ok
}

// Calendar reports whether u is a day or longer, and so depends on the zone.
func (u Unit) Calendar() bool { return u.Months > 0 || u.Millis >= value.DayMillis }

// maxMillis bounds times and steps, at some 70 million years, so that sums of them cannot wrap.
const maxMillis = math.MaxInt64 / 4

// Add moves a time by count units, unless that goes out of range. A day that
// the new month lacks becomes its last.
func (u Unit) Add(ms, count int64, zone *time.Location) (int64, bool) {
	limit := maxMillis / max(u.Millis, u.Months*31*value.DayMillis, 1)
	switch {
	case count < -limit || count > limit || ms < -maxMillis || ms > maxMillis:
		return 0, false
	case !u.Calendar() || count == 0:
		return ms + count*u.Millis, true
	case u.Months == 0:
		return FromWall(ToWall(ms, zone)+count*u.Millis, zone), true
	}
	wall := ToWall(ms, zone)
	year, month, day := time.UnixMilli(wall).UTC().Date()
	last := time.Date(year, month+time.Month(count*u.Months)+1, 0, 0, 0, 0, 0, time.UTC)
	_, clock := SplitDay(wall)
	return FromWall(last.UnixMilli()-int64(max(last.Day()-day, 0))*value.DayMillis+clock, zone), true
}

// Truncate returns the start of the unit that holds a time. Weeks start on Monday.
func (u Unit) Truncate(ms int64, zone *time.Location) int64 {
	wall := ToWall(ms, zone)
	switch {
	case u.Months > 0:
		year, month, _ := time.UnixMilli(wall).UTC().Date()
		month -= (month - 1) % time.Month(u.Months)
		return FromWall(time.Date(year, month, 1, 0, 0, 0, 0, time.UTC).UnixMilli(), zone)
	case u.Calendar():
		const firstMonday = 4 * value.DayMillis
		return FromWall(wall-floorMod(wall-firstMonday, u.Millis), zone)
	default: // keeps apart the two hours that read alike when the clocks go back
		return ms - floorMod(wall, u.Millis)
	}
}

func floorMod(n, by int64) int64 { return (n%by + by) % by }

// TimeOfDay returns the TIME that is ms after some midnight.
func TimeOfDay(ms int64) value.Value { return value.Time(floorMod(ms, value.DayMillis)) }
