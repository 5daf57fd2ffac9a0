package parser

import "fmt"

// A Span is a stretch of the text that was parsed.
type Span struct {
	Start, End   int // byte offsets, half-open
	Line, Column int // of Start, from 1; Column counts characters
}

// Pos returns the span, so that whatever embeds a Span is a Node.
func (s Span) Pos() Span { return s }

// A Node is a part of a statement that knows where it stands.
type Node interface{ Pos() Span }

// An Error is a fault in a statement: where it is, what it is, and what to try.
type Error struct {
	Span
	Msg  string
	Hint string
}

// Errorf returns an error that points at a node.
func Errorf(at Node, format string, args ...any) *Error {
	return &Error{Span: at.Pos(), Msg: fmt.Sprintf(format, args...)}
}

// WithHint adds advice to e and returns it.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string {
	text := e.Msg
	if e.Line > 0 {
		text = fmt.Sprintf("%d:%d: %s", e.Line, e.Column, text)
	}
	if e.Hint != "" {
		text += " (" + e.Hint + ")"
	}
	return text
}
