package javatime

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for machines that have no zone files
)

var (
	offsetID = regexp.MustCompile(`^(UTC|GMT|UT|)([+-])(?:(\d\d?)|(\d\d):?([0-5]\d)(?::?([0-5]\d))?)$`)
	regionID = regexp.MustCompile(`^[A-Z][\w+-]*(/[\w+-]+)*$`)
	// regions holds the zones that have been loaded, by name.
	regions sync.Map
)

const maxOffset = 18 * 3600

// Zone returns the zone that Java's ZoneId.of gives for a name: a region such
// as Europe/London, Z, UTC, or an offset such as +1, +01:00 or GMT+0100.
func Zone(name string) (*time.Location, error) {
	if zone, ok := region(name); ok {
		return zone, nil
	}
	if m := offsetID.FindStringSubmatch(name); m != nil {
		seconds := 0
		for _, part := range []string{m[3] + m[4], m[5], m[6]} {
			n, _ := strconv.Atoi(part) // a part that is left out is 0
			seconds = 60*seconds + n
		}
		if seconds <= maxOffset {
			if m[2] == "-" {
				seconds = -seconds
			}
			return fixedZone(m[1], seconds), nil
		}
	}
	return nil, fmt.Errorf("there is no time zone %.80q: use a name such as Europe/London, or an offset such as +01:00", name)
}

func region(name string) (*time.Location, bool) {
	if zone, ok := regions.Load(name); ok {
		return zone.(*time.Location), true
	}
	if name == "Local" || !regionID.MatchString(name) {
		return nil, false
	}
	zone, err := time.LoadLocation(name)
	if name == "Z" || name == "UT" {
		zone, err = time.FixedZone(name, 0), nil
	}
	// Go reads GMT+0 as a region; Java reads it, and GMT+1, as offsets.
	if err != nil || offsetID.MatchString(name) {
		return nil, false
	}
	regions.Store(strings.Clone(name), zone)
	return zone, true
}

// fixedZone names an offset as Java does: +01:00, GMT+01:00, Z or GMT.
func fixedZone(prefix string, seconds int) *time.Location {
	if prefix != "" && seconds == 0 {
		return time.FixedZone(prefix, 0)
	}
	return time.FixedZone(string(isoOffset.format([]byte(prefix), seconds)), seconds)
}
