package script

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"tumble/parser"
	"tumble/repl/internal/term"
)

// A failure is the error of a statement.
type failure struct {
	statement Statement
	err       error
}

func (f *failure) Error() string { return f.err.Error() }
func (f *failure) Unwrap() error { return f.err }

// Failed ties an error to s, unless a script that s ran has a better place for it.
func (s Statement) Failed(err error) error {
	if _, placed := errors.AsType[*failure](err); placed || err == nil {
		return err
	}
	return &failure{statement: s, err: err}
}

// CheckEncoding refuses a statement whose text would be stored garbled.
func (s Statement) CheckEncoding() error {
	text := s.Text()
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
			return parser.Errorf(parser.Span{Start: i, End: i + 1}, "the statement is not valid UTF-8").WithHint("save the script as UTF-8")
		}
	}
	return nil
}

// Describe returns an error as d should show it: what is wrong, where, and what to try.
func Describe(d *term.Device, err error) string {
	message, hint, span := err.Error(), "", parser.Span{}
	if fault, ok := errors.AsType[*parser.Error](err); ok {
		// Whatever wrapped the fault keeps its words.
		message, hint, span = strings.Replace(message, fault.Error(), fault.Msg, 1), fault.Hint, fault.Span
	}
	place, excerpt := "", ""
	if f, ok := errors.AsType[*failure](err); ok {
		var shown Statement
		shown, message = f.statement.conceal(message, span.Start)
		place, excerpt = shown.locate(d, span)
	}
	message = mask(message, urlPassword)
	message = strings.ReplaceAll(strings.TrimRight(message, "\n"), "\n\t", "\n  ")
	text := d.Labelled(term.Red, "Error:", place+term.EscapeLines(message)) + excerpt
	if hint != "" {
		text += d.Labelled(term.Cyan, "Hint:", term.EscapeLines(hint))
	}
	return text
}

// locate gives the file and line of a span in s, and that line with the span marked.
func (s Statement) locate(d *term.Device, span parser.Span) (place, excerpt string) {
	start := min(s.start+max(span.Start, 0), s.end)
	end := max(min(s.start+span.End, s.end), start)
	before := s.lines[strings.LastIndexByte(s.lines[:start], '\n')+1 : start]
	marked, _, broken := strings.Cut(s.lines[start:end], "\n")
	after := ""
	if !broken {
		after, _, _ = strings.Cut(s.lines[end:], "\n")
	}
	place = fmt.Sprintf("%s:%d:", term.Escape(s.source), s.firstLine+strings.Count(s.lines[:start], "\n")+1)
	if span != (parser.Span{}) {
		place += fmt.Sprintf("%d:", utf8.RuneCountInString(before)+1)
		excerpt = underline(d, visible(before), visible(marked), visible(after))
	}
	if s.source == "" {
		return "", excerpt
	}
	return place + " ", excerpt
}

func visible(text string) string { return term.Escape(strings.ReplaceAll(text, "\t", " ")) }

// underline shows as much of a line as fits without wrapping, which would part
// the carets from what they point at.
func underline(d *term.Device, before, marked, after string) string {
	width, _ := d.Size()
	if width == 0 {
		width = 160
	}
	width = max(width-2, 8)
	if room := width - min(term.Width(marked+after)+1, width/2); term.Width(before) > room {
		before = term.ClipStart(before, room)
	}
	indent := term.Width(before)
	carets := strings.Repeat("^", max(min(term.Width(marked), width-indent), 1))
	return "  " + term.Clip(before+marked+after, width) + "\n  " + strings.Repeat(" ", indent) + d.Paint(term.Red, carets) + "\n"
}
