package engine

import (
	"errors"
	"strings"

	"tumble/engine/internal/kafka"
	"tumble/parser"
)

// hintAtLocalTable gives the ways out to an account that is denied a query's
// sink topic. A fault in that topic is placed at the name that is being created.
// A node has none, since it always writes, and in transactions.
func (e *Engine) hintAtLocalTable(s *parser.Create, err error) error {
	fault, ok := errors.AsType[*parser.Error](err)
	if ok && e.node == nil && s.Query != nil && fault.Span == s.Name.Pos() && strings.Contains(fault.Msg, kafka.ErrDenied.Error()) {
		fault.Hint = "an account that may only read can SET 'tumble.sink' = 'none', for a table that is kept only locally; " +
			"one that may write, but not use transactions, can SET 'processing.guarantee' = 'at_least_once'"
	}
	return err
}
