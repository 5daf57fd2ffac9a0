package term

import "strings"

// Wrap breaks the long lines of escaped text between words, and indents what it
// moves. A word too long for the screen stays whole, so that it can be copied.
func (d *Device) Wrap(text string) string {
	width, _ := d.Size()
	if width == 0 {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = wrapLine(line, width)
	}
	return strings.Join(lines, "\n")
}

func wrapLine(line string, width int) string {
	words := strings.TrimLeft(line, " ")
	indent := line[:len(line)-len(words)]
	var wrapped strings.Builder
	used, space := 0, indent
	for word := range strings.SplitSeq(words, " ") {
		if used > 0 && used+1+Width(word) > width {
			wrapped.WriteByte('\n')
			used, space = 0, indent+"  "
		}
		wrapped.WriteString(space + word)
		used, space = used+len(space)+Width(word), " "
	}
	return wrapped.String()
}

// Labelled returns escaped text as a wrapped paragraph, after a one-word label in a style.
func (d *Device) Labelled(style Style, label, text string) string {
	return d.Paint(style, label) + strings.TrimPrefix(d.Wrap(label+" "+text), label) + "\n"
}
