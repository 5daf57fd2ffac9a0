package console

import (
	"bytes"
	"strings"
)

const pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"

// liner can hold neither a tab nor a newline in a line, so these stand for them.
const tabSign, newlineSign = "⇥", "↵"

var (
	toLine   = strings.NewReplacer("\t", tabSign, "\n", newlineSign)
	fromLine = strings.NewReplacer(tabSign, "\t", newlineSign, "\n")
)

// A decoder turns what a terminal sends into keys for liner: every line ends in
// one \n, and nothing that was pasted acts as an editing key.
type decoder struct {
	pasting bool
	afterCR bool
	held    []byte // what may be the start of a paste's marker
}

func (d *decoder) decode(chunk []byte) []byte {
	in := append(d.held, chunk...)
	d.held = nil
	// Where a terminal does not mark pastes, they show as more than fingers type at once.
	burst := bytes.ContainsAny(in, "\r\n")
	var keys []byte
	for len(in) > 0 {
		switch {
		case bytes.HasPrefix(in, []byte(pasteStart)), bytes.HasPrefix(in, []byte(pasteEnd)):
			d.pasting = bytes.HasPrefix(in, []byte(pasteStart))
			in = in[len(pasteStart):]
		case d.mayBeginMarker(in):
			d.held = in
			return keys
		default:
			pasted := d.pasting || in[0] == '\t' && (burst || len(bytes.TrimLeft(in, "\t")) > 0)
			keys = d.appendKey(keys, in[0], pasted)
			in = in[1:]
		}
	}
	return keys
}

// mayBeginMarker lets a lone Escape through, since it is also a key.
func (d *decoder) mayBeginMarker(rest []byte) bool {
	if len(rest) >= len(pasteStart) || len(rest) == 1 && !d.pasting {
		return false
	}
	return strings.HasPrefix(pasteStart, string(rest)) || strings.HasPrefix(pasteEnd, string(rest))
}

func (d *decoder) appendKey(keys []byte, c byte, pasted bool) []byte {
	afterCR := d.afterCR
	d.afterCR = c == '\r'
	switch {
	case c == '\n' && afterCR:
		return keys
	case c == '\r', c == '\n':
		return append(keys, '\n')
	case pasted && c == '\t':
		return append(keys, tabSign...)
	case c == ctrlC[0]:
		d.pasting = false // the way out of a paste whose end was lost
	case pasted && (c < ' ' || c == '\x7f'):
		return keys
	}
	return append(keys, c)
}
