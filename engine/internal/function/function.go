// Package function is the registry of SQL functions.
//
// One entry per function gives its signatures, its documentation, examples that
// run as tests, and its code. The overload is picked when a statement is
// planned; what is bound then is shared by every goroutine of the query, so it
// keeps whatever changes in the Env or in an Accumulator.
package function

import "tumble/engine/internal/value"

// An Env is what one goroutine needs to evaluate expressions. The zero Env is ready.
type Env struct {
	value.Arena
	// Row is the row that column references read.
	Row []value.Value
	// Err is the first error since the caller last cleared it.
	Err error
}

// Fail notes that an expression has no value, and returns the NULL that stands for it.
func (e *Env) Fail(err error) value.Value {
	if e.Err == nil {
		e.Err = err
	}
	return value.Null
}
