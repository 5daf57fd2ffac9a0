package javatime

import (
	"strings"
	"time"
)

// A field is one number that a time has.
type field uint8

const (
	noField field = iota
	era
	year
	yearOfEra
	weekYear
	quarter
	month
	weekOfYear
	weekOfMonth
	weekdayInMonth // 2 for the second Tuesday
	dayOfYear
	dayOfMonth
	dayOfWeek // from Sunday
	julianDay // the Modified Julian Day
	halfDay
	dayPeriod
	hourOfDay
	clockHourOfDay
	hourOfHalfDay
	clockHourOfHalfDay
	minute
	second
	nanoOfSecond
	milliOfDay
	nanoOfDay
	fieldCount
)

func (f field) ofDate() bool { return era <= f && f <= julianDay }

var letterFields = map[byte]field{
	'G': era, 'u': year, 'y': yearOfEra, 'Y': weekYear, 'Q': quarter, 'q': quarter, 'M': month, 'L': month,
	'w': weekOfYear, 'W': weekOfMonth, 'F': weekdayInMonth, 'D': dayOfYear, 'd': dayOfMonth,
	'E': dayOfWeek, 'e': dayOfWeek, 'c': dayOfWeek, 'g': julianDay, 'a': halfDay, 'B': dayPeriod,
	'H': hourOfDay, 'k': clockHourOfDay, 'K': hourOfHalfDay, 'h': clockHourOfHalfDay, 'm': minute, 's': second,
	'S': nanoOfSecond, 'n': nanoOfSecond, 'A': milliOfDay, 'N': nanoOfDay,
}

const (
	dayMillis    = 24 * 3_600_000
	julianAt1970 = 40587
	maxYear      = 99_999_999 // Unix milliseconds reach little further
)

// ranges holds the lowest and highest value that text may give for each field.
var ranges = [fieldCount][2]int64{
	era: {0, 1}, year: {-maxYear, maxYear}, yearOfEra: {1, maxYear}, weekYear: {-maxYear, maxYear},
	quarter: {1, 4}, month: {1, 12}, weekOfYear: {1, 53}, weekOfMonth: {1, 6}, weekdayInMonth: {1, 5},
	dayOfYear: {1, 366}, dayOfMonth: {1, 31}, dayOfWeek: {1, 7}, julianDay: {-365 * maxYear, 365 * maxYear},
	halfDay: {0, 1}, dayPeriod: {0, 5}, hourOfDay: {0, 24}, clockHourOfDay: {0, 24},
	hourOfHalfDay: {0, 11}, clockHourOfHalfDay: {0, 12}, minute: {0, 59}, second: {0, 59},
	nanoOfSecond: {0, 1e9 - 1}, milliOfDay: {0, dayMillis - 1}, nanoOfDay: {0, dayMillis*1e6 - 1},
}

// fieldNames holds the short, full and narrow names of each value.
var fieldNames = map[field][3][]string{
	era:       names("BC,AD", "Before Christ,Anno Domini", "B,A"),
	quarter:   names("Q1,Q2,Q3,Q4", "1st quarter,2nd quarter,3rd quarter,4th quarter", "1,2,3,4"),
	dayOfWeek: names("Sun,Mon,Tue,Wed,Thu,Fri,Sat", "Sunday,Monday,Tuesday,Wednesday,Thursday,Friday,Saturday", "S,M,T,W,T,F,S"),
	halfDay:   names("AM,PM", "AM,PM", "AM,PM"),
	dayPeriod: names("midnight,noon,"+longPeriods, "midnight,noon,"+longPeriods, "mi,n,"+longPeriods),
	month: names("Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec",
		"January,February,March,April,May,June,July,August,September,October,November,December", "J,F,M,A,M,J,J,A,S,O,N,D"),
}

const longPeriods = "in the morning,in the afternoon,in the evening,at night"

func names(short, full, narrow string) [3][]string {
	return [3][]string{strings.Split(short, ","), strings.Split(full, ","), strings.Split(narrow, ",")}
}

// periodAt returns the place in dayPeriod's names of a minute of the day.
func periodAt(minutes int64) int64 {
	switch hour := minutes / 60; {
	case minutes%(12*60) == 0:
		return hour / 12
	case hour < 6 || hour >= 21:
		return 5
	default:
		return 1 + hour/6
	}
}

// A reading is what a calendar and a clock show.
type reading struct {
	midnight         time.Time // of the date, in UTC
	year, month, day int64
	nanos            int64 // since midnight
}

func readingAt(midnight time.Time, nanos int64) reading {
	y, m, d := midnight.Date()
	return reading{midnight: midnight, year: int64(y), month: int64(m), day: int64(d), nanos: nanos}
}

func (r *reading) get(f field) int64 {
	if f.ofDate() {
		return r.datePart(f)
	}
	switch minutes := r.nanos / 60e9; f {
	case halfDay:
		return minutes / (12 * 60)
	case dayPeriod:
		return periodAt(minutes)
	case hourOfDay:
		return minutes / 60
	case clockHourOfDay:
		return (minutes/60+23)%24 + 1
	case hourOfHalfDay:
		return minutes / 60 % 12
	case clockHourOfHalfDay:
		return (minutes/60+11)%12 + 1
	case minute:
		return minutes % 60
	case second:
		return r.nanos / 1e9 % 60
	case nanoOfSecond:
		return r.nanos % 1e9
	case milliOfDay:
		return r.nanos / 1e6
	default:
		return r.nanos
	}
}

func (r *reading) datePart(f field) int64 {
	switch f {
	case era:
		return min(max(r.year, 0), 1)
	case year:
		return r.year
	case yearOfEra:
		return max(r.year, 1-r.year)
	case weekYear:
		return int64(r.saturday().Year())
	case quarter:
		return (r.month + 2) / 3
	case month:
		return r.month
	case weekOfYear:
		return int64(r.saturday().YearDay()+6) / 7
	case weekOfMonth:
		return (r.day + 12 - int64(r.midnight.Weekday())) / 7
	case weekdayInMonth:
		return (r.day + 6) / 7
	case dayOfYear:
		return int64(r.midnight.YearDay())
	case dayOfMonth:
		return r.day
	case dayOfWeek:
		return int64(r.midnight.Weekday()) + 1
	default:
		return r.midnight.UnixMilli()/dayMillis + julianAt1970
	}
}

// saturday returns the last day of the week, whose year is the week's: week 1 holds 1 January.
func (r *reading) saturday() time.Time {
	return r.midnight.AddDate(0, 0, int(time.Saturday-r.midnight.Weekday()))
}
