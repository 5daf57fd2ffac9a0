package value

import (
	"bytes"
	"math"
	"strconv"
	"time"
)

// DayMillis is the length of a day in UTC.
const DayMillis = 24 * 60 * 60 * 1000

// AppendDouble appends f as Java prints it, and so as ksqlDB does: 1.0, 1.0E7, NaN.
func AppendDouble(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size == 0 || 1e-3 <= size && size < 1e7:
		var room [32]byte
		return appendWithPoint(dst, strconv.AppendFloat(room[:0], f, 'f', -1, 64))
	}
	var room [32]byte
	digits, exponent, _ := bytes.Cut(strconv.AppendFloat(room[:0], f, 'E', -1, 64), []byte("E"))
	dst = append(appendWithPoint(dst, digits), 'E')
	if exponent[0] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimLeft(exponent[1:], "0")...)
}

func appendWithPoint(dst, digits []byte) []byte {
	dst = append(dst, digits...)
	if bytes.IndexByte(digits, '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

// AppendDate appends days since 1970 as 2025-01-31.
func AppendDate(dst []byte, days int64) []byte {
	return time.UnixMilli(days*DayMillis).UTC().AppendFormat(dst, time.DateOnly)
}

// AppendTime appends milliseconds since midnight as 08:00, 08:00:05 or 08:00:05.250.
func AppendTime(dst []byte, ms int64) []byte {
	layout := "15:04:05.000"
	switch {
	case ms%60_000 == 0:
		layout = "15:04"
	case ms%1000 == 0:
		layout = time.TimeOnly
	}
	return time.UnixMilli(ms).UTC().AppendFormat(dst, layout)
}

// AppendTimestamp appends Unix milliseconds as 2025-01-31T08:00:00.000, in UTC.
func AppendTimestamp(dst []byte, ms int64) []byte {
	return time.UnixMilli(ms).UTC().AppendFormat(dst, "2006-01-02T15:04:05.000")
}
