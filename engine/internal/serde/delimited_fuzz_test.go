package serde

import (
	"bytes"
	"encoding/csv"
	"slices"
	"testing"
)

// Where encoding/csv reads one line of three fields, so does the delimited reader.
func FuzzDelimited(f *testing.F) {
	for _, line := range []string{`1,tea,2.5`, `,,`, `"1","a,""b""","3"`, `1,5" nail,2`, `1,"tea,2`} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		r := newReader(t, asDelimited, lettered(text, text, text))
		err := r.decode(line)
		want, refused := csv.NewReader(bytes.NewReader(line)).Read()
		// The library rewrites line ends, and keeps a byte order mark and text that is not UTF-8.
		if refused != nil || len(want) != 3 || bytes.ContainsAny(line, "\r\n\ufeff\ufffd") {
			return
		}
		got := make([]string, len(r.row))
		for i, v := range r.row {
			if !v.IsNull() {
				got[i] = v.Str()
			}
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q was read as %q, %v; want %q", line, got, err, want)
		}
	})
}
