// Package term knows what a terminal can do and what must never reach one.
//
// Text from records, names and messages passes through Escape before it is
// measured or shown. The package knows nothing of SQL or of rows.
package term

import (
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	xterm "golang.org/x/term"
)

// A Device is somewhere to write to: a terminal, a pipe or a file.
type Device struct {
	io.Writer
	// Terminal is set if a person is looking.
	Terminal bool
	// Capable is set on a terminal that can move its cursor and draw lines.
	Capable bool
	// Colour is set if text may be styled.
	Colour bool
	// Size returns the columns that a line may fill and the rows of the
	// screen. Both are 0 where there is no limit.
	Size func() (width, height int)

	pipe *os.File
}

// Detect finds out what w is.
func Detect(w io.Writer) *Device {
	d := &Device{Writer: w, Size: func() (int, int) { return 0, 0 }}
	file, ok := w.(*os.File)
	if !ok {
		return d
	}
	if !IsTerminal(file) {
		if info, err := file.Stat(); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
			d.pipe = file
		}
		return d
	}
	d.Terminal = true
	d.Capable = runtime.GOOS != "windows" && !slices.Contains([]string{"", "dumb", "cons25"}, strings.ToLower(os.Getenv("TERM")))
	d.Colour = d.Capable && os.Getenv("NO_COLOR") == ""
	fd := int(file.Fd())
	d.Size = func() (int, int) {
		width, height, err := xterm.GetSize(fd)
		if err != nil || width < 2 || height < 1 {
			width, height = 80, 24
		}
		return width - 1, height // terminals disagree on what follows a write to the last column
	}
	return d
}

// IsTerminal reports whether file is a terminal.
func IsTerminal(file *os.File) bool { return xterm.IsTerminal(int(file.Fd())) }

// Piped reports whether another program reads d.
func (d *Device) Piped() bool { return d.pipe != nil }

// Abandoned reports whether d is a pipe whose reader has gone. A query that has
// nothing to write would not find out otherwise.
func (d *Device) Abandoned() bool { return d.pipe != nil && hungUp(d.pipe) }

// A Style is a way to colour text.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "\x1b[1m"
	Dim    Style = "\x1b[2m"
	Red    Style = "\x1b[1;31m"
	Green  Style = "\x1b[32m"
	Yellow Style = "\x1b[33m"
	Cyan   Style = "\x1b[36m"
)

// AppendStyled appends text, in a style if d shows colours.
func AppendStyled[T string | []byte](d *Device, dst []byte, style Style, text T) []byte {
	if !d.Colour || style == Plain || len(text) == 0 {
		return append(dst, text...)
	}
	return append(append(append(dst, style...), text...), "\x1b[0m"...)
}

// Paint returns text, in a style if d shows colours.
func (d *Device) Paint(style Style, text string) string {
	return string(AppendStyled(d, nil, style, text))
}

// Glyphs returns fancy on a terminal that can draw it, and ascii elsewhere.
func (d *Device) Glyphs(fancy, ascii string) string {
	if d.Capable {
		return fancy
	}
	return ascii
}

var styling = regexp.MustCompile("\x1b\\[[0-9;]*m")

// Unstyled returns what d was given without its styles.
func (d *Device) Unstyled(text []byte) []byte {
	if !d.Colour {
		return text
	}
	return styling.ReplaceAll(text, nil)
}
