package term

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

const hex = "0123456789abcdef"

// AppendEscaped appends text with every character that a terminal would obey,
// or that would reorder a line, spelled out. Valid JSON stays valid.
func AppendEscaped(dst, text []byte) []byte {
	plain := 0 // text[plain:i] needs no escape
	for i := 0; i < len(text); {
		if c := text[i]; ' ' <= c && c <= '~' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		switch {
		case r == utf8.RuneError && size == 1:
			dst = append(append(dst, text[plain:i]...), '\\', 'x', hex[text[i]>>4], hex[text[i]&15])
			plain = i + size
		case Unsafe(r):
			dst = appendEscape(append(dst, text[plain:i]...), r)
			plain = i + size
		}
		i += size
	}
	return append(dst, text[plain:]...)
}

func appendEscape(dst []byte, r rune) []byte {
	if i := strings.IndexRune("\n\r\t", r); i >= 0 {
		return append(dst, '\\', "nrt"[i])
	}
	return append(dst, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}

// Unsafe reports whether r is a control character, a line separator or a
// change of writing direction.
func Unsafe(r rune) bool {
	return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' || unicode.Is(unicode.Bidi_Control, r)
}

// Escape is AppendEscaped for a string.
func Escape(text string) string { return string(AppendEscaped(nil, []byte(text))) }

// Width returns the number of screen columns that escaped text takes.
func Width[T string | []byte](text T) int {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return runewidth.StringWidth(string(text))
		}
	}
	return len(text)
}

// Cut splits escaped text after at most width columns, at a space if one is
// near. The head holds at least one character, so that wrapping always ends.
func Cut(text []byte, width int) (head, rest []byte) {
	// Measuring only what could fit keeps the wrapping of a long value linear.
	const bytesPerColumn = 16
	end := min(len(text), max(width, 1)*bytesPerColumn)
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end++
	}
	end = len(runewidth.Truncate(string(text[:end]), width, ""))
	if end == len(text) {
		return text, nil
	}
	if end == 0 {
		_, end = utf8.DecodeRune(text)
	}
	if space := bytes.LastIndexByte(text[:end], ' '); space > end/2 {
		end = space + 1
	}
	return text[:end], text[end:]
}

// Clip shortens escaped text to width columns, and shows that it did.
func Clip(text string, width int) string { return runewidth.Truncate(text, width, "…") }

// ClipStart is Clip for text whose end matters.
func ClipStart(text string, width int) string {
	return runewidth.TruncateLeft(text, Width(text)-width+1, "…")
}

// EscapeLines escapes text that is meant to have several lines.
func EscapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	return strings.Join(lines, "\n")
}
