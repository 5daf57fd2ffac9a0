package javatime

import (
	"strings"
	"time"
)

// A zoneName is what people call the time of a region for part of the year.
type zoneName struct {
	short, long string
	minutes     int // from UTC
	region      string
}

// zoneNames holds the names in common use. Of two that are spelled alike, text is read as the first.
var zoneNames = []zoneName{
	{"UTC", "Coordinated Universal Time", 0, "UTC"},
	{"GMT", "Greenwich Mean Time", 0, "GMT"},
	{"BST", "British Summer Time", 60, "Europe/London"},
	{"WET", "Western European Standard Time", 0, "Europe/Lisbon"},
	{"WEST", "Western European Summer Time", 60, "Europe/Lisbon"},
	{"CET", "Central European Standard Time", 60, "Europe/Paris"},
	{"CEST", "Central European Summer Time", 120, "Europe/Paris"},
	{"EET", "Eastern European Standard Time", 120, "Europe/Bucharest"},
	{"EEST", "Eastern European Summer Time", 180, "Europe/Bucharest"},
	{"MSK", "Moscow Standard Time", 180, "Europe/Moscow"},
	{"NST", "Newfoundland Standard Time", -210, "America/St_Johns"},
	{"NDT", "Newfoundland Daylight Time", -150, "America/St_Johns"},
	{"AST", "Atlantic Standard Time", -240, "America/Halifax"},
	{"ADT", "Atlantic Daylight Time", -180, "America/Halifax"},
	{"EST", "Eastern Standard Time", -300, "America/New_York"},
	{"EDT", "Eastern Daylight Time", -240, "America/New_York"},
	{"CST", "Central Standard Time", -360, "America/Chicago"},
	{"CDT", "Central Daylight Time", -300, "America/Chicago"},
	{"MST", "Mountain Standard Time", -420, "America/Denver"},
	{"MDT", "Mountain Daylight Time", -360, "America/Denver"},
	{"PST", "Pacific Standard Time", -480, "America/Los_Angeles"},
	{"PDT", "Pacific Daylight Time", -420, "America/Los_Angeles"},
	{"AKST", "Alaska Standard Time", -540, "America/Anchorage"},
	{"AKDT", "Alaska Daylight Time", -480, "America/Anchorage"},
	{"HST", "Hawaii-Aleutian Standard Time", -600, "Pacific/Honolulu"},
	{"BRT", "Brasilia Standard Time", -180, "America/Sao_Paulo"},
	{"BRST", "Brasilia Summer Time", -120, "America/Sao_Paulo"},
	{"ART", "Argentina Standard Time", -180, "America/Argentina/Buenos_Aires"},
	{"WAT", "West Africa Standard Time", 60, "Africa/Lagos"},
	{"CAT", "Central Africa Time", 120, "Africa/Maputo"},
	{"SAST", "South Africa Standard Time", 120, "Africa/Johannesburg"},
	{"EAT", "East Africa Time", 180, "Africa/Nairobi"},
	{"GST", "Gulf Standard Time", 240, "Asia/Dubai"},
	{"PKT", "Pakistan Standard Time", 300, "Asia/Karachi"},
	{"IST", "India Standard Time", 330, "Asia/Kolkata"},
	{"IST", "Irish Standard Time", 60, "Europe/Dublin"},
	{"IST", "Israel Standard Time", 120, "Asia/Jerusalem"},
	{"IDT", "Israel Daylight Time", 180, "Asia/Jerusalem"},
	{"ICT", "Indochina Time", 420, "Asia/Bangkok"},
	{"WIB", "Western Indonesia Time", 420, "Asia/Jakarta"},
	{"SGT", "Singapore Standard Time", 480, "Asia/Singapore"},
	{"HKT", "Hong Kong Standard Time", 480, "Asia/Hong_Kong"},
	{"CST", "China Standard Time", 480, "Asia/Shanghai"},
	{"JST", "Japan Standard Time", 540, "Asia/Tokyo"},
	{"KST", "Korean Standard Time", 540, "Asia/Seoul"},
	{"AWST", "Australian Western Standard Time", 480, "Australia/Perth"},
	{"ACST", "Australian Central Standard Time", 570, "Australia/Adelaide"},
	{"ACDT", "Australian Central Daylight Time", 630, "Australia/Adelaide"},
	{"AEST", "Australian Eastern Standard Time", 600, "Australia/Sydney"},
	{"AEDT", "Australian Eastern Daylight Time", 660, "Australia/Sydney"},
	{"NZST", "New Zealand Standard Time", 720, "Pacific/Auckland"},
	{"NZDT", "New Zealand Daylight Time", 780, "Pacific/Auckland"},
}

// A zoneStyle is a way to write a zone: Europe/Paris, CEST, Central European Summer Time, or without the season.
type zoneStyle struct{ id, long, generic bool }

func (s zoneStyle) format(dst []byte, m *moment) []byte {
	id := m.zone.String()
	if s.id || id == m.abbreviation && id != "UTC" && id != "GMT" {
		return append(dst, id...)
	}
	for _, name := range zoneNames {
		if 60*name.minutes == m.offset && (name.short == m.abbreviation || name.region == id) {
			return s.formatName(dst, name)
		}
	}
	if !s.long && m.abbreviation != "" && isLetter(m.abbreviation[0]) {
		return append(dst, m.abbreviation...)
	}
	return gmtOffset.format(dst, m.offset)
}

func (s zoneStyle) formatName(dst []byte, name zoneName) []byte {
	for _, season := range []string{" Standard", " Daylight", " Summer"} {
		before, after, seasonal := strings.Cut(name.long, season)
		switch {
		case !s.generic || !seasonal:
		case s.long:
			return append(append(dst, before...), after...)
		case strings.HasSuffix(name.short, season[1:2]+"T") && len(name.short) > 2 && strings.HasPrefix(name.region, "America/"):
			return append(append(dst, name.short[:len(name.short)-2]...), 'T')
		}
	}
	if s.long {
		return append(dst, name.long...)
	}
	return append(dst, name.short...)
}

// readZone reads an offset, a region or a name. As in Java, a name stands for
// its region in any season: PST in July is Los Angeles's summer time.
func (s *scanner) readZone() bool {
	for _, prefix := range []string{"", "UTC", "GMT", "UT"} {
		if s.readOffset(offsetStyle{prefix: prefix, colons: true, least: 2, most: 3}) {
			return true
		}
	}
	zone, length := leadingRegion(s.rest)
	for i, name := range zoneNames {
		for _, spelling := range [...]string{name.short, name.long} {
			if _, ok := cutFold(s.rest, spelling); ok && len(spelling) > length {
				zone, _ = region(name.region)
				length, s.named = len(spelling), &zoneNames[i]
			}
		}
	}
	if zone == nil {
		return s.readOffset(isoOffset)
	}
	s.zone, s.rest = zone, s.rest[length:]
	return true
}

// leadingRegion reads an id such as Europe/London.
func leadingRegion(text string) (zone *time.Location, length int) {
	end := strings.IndexFunc(text, func(r rune) bool {
		return r > 'z' || !isLetter(byte(r)) && !strings.ContainsRune("0123456789/_+-", r)
	})
	if end >= 0 {
		text = text[:end]
	}
	if strings.Contains(text, "/") {
		if zone, ok := region(text); ok {
			return zone, len(text)
		}
	}
	return nil, 0
}
