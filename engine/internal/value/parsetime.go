package value

import (
	"strings"
	"time"
)

// ParseTimestamp reads an ISO 8601 time as Unix milliseconds. It may stop after
// any part (2025, 2025-01-31, 2025-01-31T08:00), may have a space for the T and
// any number of fraction digits, and may end in Z, +01, +0100 or +01:00. A time
// with no offset is in zone.
func ParseTimestamp(text string, zone *time.Location) (int64, bool) {
	s := timeScanner{rest: text, ok: true}
	year, month, day := s.date()
	var clock int64
	if s.accept('T') || s.accept(' ') {
		if s.atDigit() {
			clock = s.clock()
		}
		s.accept(' ')
	}
	if s.rest != "" {
		offset := s.offset()
		return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).UnixMilli() + clock - offset, s.done()
	}
	local := time.Date(year, month, day, 0, 0, int(clock/1000), 0, zone)
	return local.UnixMilli() + clock%1000, s.done()
}

// ParseDate reads 2025-01-31, 2025-01 or 2025 as days since 1970.
func ParseDate(text string) (int64, bool) {
	s := timeScanner{rest: text, ok: true}
	year, month, day := s.date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).UnixMilli() / DayMillis, s.done()
}

// ParseTime reads 08, 08:00, 08:00:05 or 08:00:05.250 as milliseconds since midnight.
func ParseTime(text string) (int64, bool) {
	s := timeScanner{rest: text, ok: true}
	ms := s.clock()
	return ms, s.done()
}

// A timeScanner reads on after a fault, and remembers it in ok.
type timeScanner struct {
	rest string
	ok   bool
}

func (s *timeScanner) done() bool { return s.ok && s.rest == "" }

func (s *timeScanner) atDigit() bool { return s.rest != "" && '0' <= s.rest[0] && s.rest[0] <= '9' }

func (s *timeScanner) accept(c byte) bool {
	if s.rest == "" || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *timeScanner) number(digits, least, most int) int {
	n := 0
	for range digits {
		if !s.atDigit() {
			s.ok = false
			return least
		}
		n, s.rest = 10*n+int(s.rest[0]-'0'), s.rest[1:]
	}
	s.ok = s.ok && least <= n && n <= most
	return n
}

func (s *timeScanner) date() (year int, month time.Month, day int) {
	year, month, day = s.number(4, 0, 9999), time.January, 1
	if s.accept('-') {
		month = time.Month(s.number(2, 1, 12))
		if s.accept('-') {
			day = s.number(2, 1, 31)
		}
	}
	if day > 28 && time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Day() != day {
		s.ok = false
	}
	return year, month, day
}

func (s *timeScanner) clock() int64 {
	ms := s.number(2, 0, 23) * 3_600_000
	if !s.accept(':') {
		return int64(ms)
	}
	ms += s.number(2, 0, 59) * 60_000
	if !s.accept(':') {
		return int64(ms)
	}
	ms += s.number(2, 0, 59) * 1000
	if s.accept('.') || s.accept(',') {
		s.ok = s.ok && s.atDigit()
		for weight := 100; s.atDigit(); weight /= 10 {
			ms += weight * s.number(1, 0, 9)
		}
	}
	return int64(ms)
}

// offset reads a zone's distance from UTC, in milliseconds.
func (s *timeScanner) offset() int64 {
	if strings.EqualFold(s.rest, "Z") || s.rest == "UTC" {
		s.rest = ""
		return 0
	}
	sign := int64(1)
	if s.accept('-') {
		sign = -1
	} else if !s.accept('+') {
		s.ok = false
	}
	minutes := 60 * s.number(2, 0, 18)
	if s.accept(':') || s.atDigit() {
		minutes += s.number(2, 0, 59)
	}
	return sign * int64(minutes) * 60_000
}
