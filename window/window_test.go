package window

import (
	"math/rand/v2"
	"testing"
	"time"
	_ "time/tzdata"
)

const (
	minute = 60_000
	hour   = 60 * minute
	day    = 24 * hour
)

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	z, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

func TestCovering(t *testing.T) {
	for _, c := range []struct{ size, advance, at, first, last int64 }{
		{10, 10, 0, 0, 0}, {10, 10, 9, 0, 0}, {10, 10, 10, 1, 1},
		{30, 10, 5, 0, 0}, {30, 10, 29, 0, 2}, {30, 10, 30, 1, 3},
		{25, 10, 24, 0, 2}, {25, 10, 25, 1, 2},
	} {
		s := Spec{Size: c.size, Advance: c.advance}
		if first, last := s.Covering(c.at); first != c.first || last != c.last {
			t.Errorf("%+v: got windows %d to %d", c, first, last)
		}
	}
}

func TestLocalWindows(t *testing.T) {
	for _, c := range []struct {
		zone           string
		size           int64
		at, start, end string
	}{
		{"Europe/London", day, "2025-10-25 22:30", "2025-10-24 23:00", "2025-10-25 23:00"},
		{"Europe/London", day, "2025-10-26 23:30", "2025-10-25 23:00", "2025-10-27 00:00"},
		{"Europe/London", day, "2025-03-30 12:00", "2025-03-30 00:00", "2025-03-30 23:00"},
		{"Europe/London", hour, "2025-10-26 00:30", "2025-10-26 00:00", "2025-10-26 01:00"},
		{"Europe/London", hour, "2025-10-26 01:30", "2025-10-26 01:00", "2025-10-26 02:00"},
		{"Europe/London", 4 * hour, "2025-10-26 01:30", "2025-10-25 23:00", "2025-10-26 04:00"},
		{"Asia/Kolkata", hour, "2025-01-01 10:00", "2025-01-01 09:30", "2025-01-01 10:30"},
		{"America/Sao_Paulo", day, "2018-11-04 12:00", "2018-11-04 03:00", "2018-11-05 02:00"}, // no midnight that day
		{"America/New_York", day, "1970-01-01 01:00", "1969-12-31 05:00", "1970-01-01 05:00"},
	} {
		const layout = "2006-01-02 15:04"
		s := Spec{Size: c.size, Advance: c.size, Zone: zone(t, c.zone)}
		at, err := time.Parse(layout, c.at)
		if err != nil {
			t.Fatal(err)
		}
		n, _ := s.Covering(at.UnixMilli())
		start, end := s.Bounds(n)
		if from, to := time.UnixMilli(start).UTC().Format(layout), time.UnixMilli(end).UTC().Format(layout); from != c.start || to != c.end {
			t.Errorf("%+v: got %s to %s", c, from, to)
		}
	}
}

func TestWindowsHoldExactlyTheirTimes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"Europe/London", "Australia/Lord_Howe", "Atlantic/Azores", "Pacific/Apia", "America/St_Johns"} {
		z := zone(t, name)
		for range 3000 {
			advance := []int64{7 * minute, 45 * minute, hour, 90 * minute, 2 * hour, day, 7 * day}[random.IntN(7)]
			s := Spec{Size: advance + random.Int64N(3)*advance/2, Advance: advance, Zone: z}
			change, _ := time.Date(2005+random.IntN(60), time.Month(1+random.IntN(12)), 1, 0, 0, 0, 0, z).ZoneBounds()
			at := change.UnixMilli() + (random.Int64N(600)-300)*minute - random.Int64N(2)
			first, last := s.Covering(at)
			for n := first - 2; n <= last+2; n++ {
				if start, end := s.Bounds(n); (start <= at && at < end) != (first <= n && n <= last) {
					t.Fatalf("%+v at %d: windows %d to %d, but %d is [%d, %d)", s, at, first, last, n, start, end)
				}
			}
		}
	}
}

func TestClosingAndExpiry(t *testing.T) {
	fixed := Spec{Size: 10, Advance: 10, Grace: 5, Retention: 100}
	session := Spec{Size: 10, Grace: 5}
	endless := Spec{Size: 10, Advance: 10, Grace: Never, Retention: Never}
	for name, c := range map[string][2]int64{
		"fixed closes":    {fixed.ClosesAt(20), 25},
		"fixed expires":   {fixed.ExpiresAt(10, 20), 110},
		"session closes":  {session.ClosesAt(20), 36},
		"session expires": {session.ExpiresAt(3, 20), 46},
		"no grace":        {endless.ClosesAt(-20), Never},
		"end of time":     {fixed.ClosesAt(Never - 1), Never},
	} {
		if c[0] != c[1] {
			t.Errorf("%s at %d, want %d", name, c[0], c[1])
		}
	}
	if !session.Touches(20, 30, 10) || !session.Touches(20, 30, 40) || session.Touches(20, 30, 9) || session.Touches(20, 30, 41) {
		t.Error("a session reaches exactly one gap each way")
	}
}

func TestLeading(t *testing.T) {
	for want, clocks := range [][]Clock{
		{{NoTime, false}, {9, false}},
		{{1, true}, {5, false}, {9, false}},
		{{1, true}, {NoTime, true}, {9, true}},
	} {
		if got := Leading(clocks); got != want {
			t.Errorf("%v: got clock %d, want %d", clocks, got, want)
		}
	}
}
