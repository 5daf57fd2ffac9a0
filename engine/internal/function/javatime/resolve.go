package javatime

import "time"

// fields holds the numbers that a text gave.
type fields struct {
	values [fieldCount]int64
	given  [fieldCount]bool
}

// set fails if the text has already given the field another value.
func (p *fields) set(f field, n int64) bool {
	agrees := !p.given[f] || p.values[f] == n
	p.values[f], p.given[f] = n, true
	return agrees
}

func (p *fields) or(f field, otherwise int64) int64 {
	if p.given[f] {
		return p.values[f]
	}
	return otherwise
}

// resolve makes one time of the fields, as Java's SMART style does: a day past
// the end of its month is the last, 24:00 is the next midnight, and whatever
// else is out of range or at odds with the rest is a fault.
func (p *fields) resolve() (wall int64, ok bool) {
	for f, given := range p.given {
		if given && (p.values[f] < ranges[f][0] || p.values[f] > ranges[f][1]) {
			return 0, false
		}
	}
	midnight, complete := p.date()
	nanos := p.clock()
	r := readingAt(midnight, nanos%(dayMillis*1e6))
	for f := range fieldCount {
		if p.given[f] && (complete || !f.ofDate()) && !agrees(f, p.values[f], r.get(f)) {
			return 0, false
		}
	}
	return midnight.UnixMilli() + nanos/1e6, nanos <= dayMillis*1e6
}

func agrees(f field, given, actual int64) bool {
	switch f {
	case hourOfDay, clockHourOfDay:
		return given%24 == actual%24
	case clockHourOfHalfDay:
		return given%12 == actual%12
	default:
		return given == actual
	}
}

// date also reports whether the text named one day, so that its other fields can be checked against it.
func (p *fields) date() (midnight time.Time, complete bool) {
	day := func(y, m, d int64) time.Time { return time.Date(int(y), time.Month(m), int(d), 0, 0, 0, 0, time.UTC) }
	y, hasYear := p.year()
	m, weekday := p.or(month, 3*p.or(quarter, 1)-2), p.or(dayOfWeek, 1)-1
	// inWeek counts weeks from the one that holds the first of a month.
	inWeek := func(y, m, week int64) time.Time { return day(y, m, 1-int64(day(y, m, 1).Weekday())+7*(week-1)+weekday) }
	switch {
	case p.given[julianDay]:
		return day(1970, 1, 1+p.values[julianDay]-julianAt1970), true
	case p.given[dayOfMonth]:
		p.values[dayOfMonth] = min(p.values[dayOfMonth], int64(day(y, m+1, 0).Day()))
		return day(y, m, p.values[dayOfMonth]), hasYear && p.given[month]
	case p.given[dayOfYear]:
		return day(y, 1, p.values[dayOfYear]), true
	case p.given[weekOfYear]:
		return inWeek(p.or(weekYear, y), 1, p.values[weekOfYear]), p.given[dayOfWeek]
	case p.given[weekOfMonth] && p.given[dayOfWeek]:
		return inWeek(y, m, p.values[weekOfMonth]), true
	case p.given[weekdayInMonth] && p.given[dayOfWeek]:
		return day(y, m, 1+(7+weekday-int64(day(y, m, 1).Weekday()))%7+7*(p.values[weekdayInMonth]-1)), true
	default:
		return day(y, m, 1), false
	}
}

// year falls back on the year of the week, since people write YYYY-MM-dd for yyyy-MM-dd.
func (p *fields) year() (y int64, given bool) {
	switch {
	case p.given[year]:
		return p.values[year], true
	case p.given[yearOfEra] && p.or(era, 1) == 0:
		return 1 - p.values[yearOfEra], true
	default:
		return p.or(yearOfEra, p.or(weekYear, 1970)), p.given[yearOfEra]
	}
}

// clock returns the nanoseconds since midnight.
func (p *fields) clock() int64 {
	switch {
	case p.given[nanoOfDay]:
		return p.values[nanoOfDay]
	case p.given[milliOfDay]:
		return p.values[milliOfDay] * 1e6
	}
	hour := p.or(hourOfHalfDay, p.values[clockHourOfHalfDay]%12) + 12*p.values[halfDay]
	if p.given[dayPeriod] && hour < 12 && periodAt(60*hour+p.values[minute]) != p.values[dayPeriod] {
		hour += 12
	}
	hour = p.or(hourOfDay, p.or(clockHourOfDay, hour)%24)
	return ((60*hour+p.values[minute])*60+p.values[second])*1e9 + p.values[nanoOfSecond]
}
