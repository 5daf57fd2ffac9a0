package expr

import (
	"time"

	"tumble/engine/internal/function"
	"tumble/engine/internal/function/convert"
	"tumble/engine/internal/function/javatime"
	"tumble/engine/internal/value"
	"tumble/parser"
)

// intervalOperands takes apart x + INTERVAL, INTERVAL + x and x - INTERVAL.
func intervalOperands(n *parser.Binary) (x parser.Expr, interval *parser.Interval, ok bool) {
	if interval, ok := n.Right.(*parser.Interval); ok && (n.Op == "+" || n.Op == "-") {
		return n.Left, interval, true
	}
	interval, ok = n.Left.(*parser.Interval)
	return n.Right, interval, ok && n.Op == "+"
}

// shift moves a time. Days and longer units follow the calendar of the zone, so
// noon stays noon when the clocks change.
func (c compiler) shift(n *parser.Binary, operand parser.Expr, interval *parser.Interval) (Expr, error) {
	x, err := c.compile(operand)
	if err != nil {
		return Expr{}, err
	}
	unit, _ := convert.UnitNamed(interval.Unit)
	count := interval.Count
	if n.Op == "-" {
		count = -count
	}
	zone, wrap, scale := c.Location(), value.Timestamp, int64(1)
	switch kind := x.Type.Kind; {
	case x.Instant:
		wrap = value.Bigint
	case kind == value.KindDate && unit.Calendar():
		zone, scale = time.UTC, value.DayMillis
		wrap = func(ms int64) value.Value { return value.Date(ms / value.DayMillis) }
	case kind == value.KindTime && !unit.Calendar():
		wrap = convert.TimeOfDay
	case kind == value.KindTimestamp || kind == value.KindDate || kind == value.KindNull || kind == value.KindString && x.constant:
		x = c.to(x, value.TimestampType)
	default:
		return Expr{}, parser.Errorf(n, "cannot move %s by a %s", x.Type, interval.Unit).
			WithHint("make it a TIMESTAMP with CAST, FROM_UNIXTIME or PARSE_TIMESTAMP")
	}
	tooFar := overflow(n, x.Type)
	e := apply(x.Type, x, func(env *function.Env, v value.Value) value.Value {
		ms, ok := unit.Add(v.Int()*scale, count, zone)
		if !ok {
			return env.Fail(tooFar)
		}
		return wrap(ms)
	})
	e.Instant = x.Instant
	return e, nil
}

// atTimeZone gives the TIMESTAMP that is displayed as what a zone's clocks show at a time.
func (c compiler) atTimeZone(n *parser.AtTimeZone) (Expr, error) {
	x, err := c.compile(n.X)
	if err != nil {
		return Expr{}, err
	}
	there, err := javatime.Zone(n.Zone)
	if err != nil {
		return Expr{}, parser.Errorf(n, "%v", err)
	}
	if !x.Instant && !assignable(x.Type, value.TimestampType) {
		return Expr{}, parser.Errorf(n, "AT TIME ZONE needs a TIMESTAMP, not %s", x.Type).WithHint("make one with FROM_UNIXTIME or CAST")
	}
	here := c.Location()
	return apply(value.TimestampType, c.to(x, value.TimestampType), func(_ *function.Env, v value.Value) value.Value {
		return value.Timestamp(convert.FromWall(convert.ToWall(v.Int(), there), here))
	}), nil
}
