package state

import (
	"bytes"
	"maps"
	"slices"
	"testing"
)

// Any bytes are refused, or read as a run's summary and as changes that come back from a delta as from a map.
func FuzzStoredForms(f *testing.F) {
	d := filled(40, "v")
	d.Delete([]byte("k000007"))
	f.Add(d.chunks[0], uint8(1))
	f.Fuzz(func(t *testing.T, data []byte, blocks uint8) {
		if r := (run{Blocks: int(blocks)}); r.summarise(data) == nil {
			r.filter.mayHave(^uint64(0))
			r.blockOf(data)
		}
		d, want := new(Delta), map[string]change{}
		for c := (change{}); c.parse(data); data = data[len(c.raw):] {
			if want[string(c.key)] = c; c.deleted {
				d.Delete(c.key)
			} else {
				d.Put(c.key, c.value)
			}
		}
		var keys []string
		must(t, d.each(func(c *change) error {
			if w := want[string(c.key)]; c.deleted != w.deleted || !bytes.Equal(c.value, w.value) {
				t.Errorf("%q has %q, want %q", c.key, c.value, w.value)
			}
			keys = append(keys, string(c.key))
			return nil
		}))
		if sorted := slices.Sorted(maps.Keys(want)); !slices.Equal(keys, sorted) {
			t.Errorf("got the keys %q, want %q", keys, sorted)
		}
	})
}
