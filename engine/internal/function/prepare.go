package function

import (
	"strings"
	"sync/atomic"

	"tumble/engine/internal/value"
)

// prepared returns a way to get what prepare makes of the text in argument i: a
// regular expression, a pattern, a zone. A constant is prepared now, so that a
// mistake in it refuses the statement; other text is prepared when it differs
// from the last. Goroutines share what prepare returns.
func prepared[T any](c *Call, i int, prepare func(string) (T, error)) (func(args []value.Value) (T, error), error) {
	if arg := c.Args[i]; arg.Constant && !arg.Value.IsNull() {
		made, err := prepare(arg.Value.Str())
		return func([]value.Value) (T, error) { return made, nil }, err
	}
	type entry struct {
		text string
		made T
		err  error
	}
	var last atomic.Pointer[entry]
	return func(args []value.Value) (T, error) {
		e := last.Load()
		if e == nil || e.text != args[i].Str() {
			e = &entry{text: strings.Clone(args[i].Str())}
			e.made, e.err = prepare(e.text)
			last.Store(e)
		}
		return e.made, e.err
	}, nil
}

// named is prepared for the name of a zone, an encoding or a unit. ksqlDB accepts a
// continuous query with a wrong one, so there it is an error of each row.
func named[T any](c *Call, i int, find func(string) (T, error)) (func(args []value.Value) (T, error), error) {
	get, err := prepared(c, i, find)
	if err != nil && !c.Widen {
		return func([]value.Value) (none T, _ error) { return none, err }, nil
	}
	return get, err
}
