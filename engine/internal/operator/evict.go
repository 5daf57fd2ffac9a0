package operator

import (
	"slices"

	"tumble/window"
)

func (t *table) size() int {
	size := t.index.size() + t.lists.size() + 24*len(t.heads) + 16*len(t.timers.Items)
	for _, acc := range t.accs {
		size += acc.Size()
	}
	return size
}

// A gauge tells a stage that keeps rows when to look at the budget again: after many rows, or a few wide ones.
type gauge struct{ rows, size int }

// due counts a row, after which the stage holds some bytes.
func (g *gauge) due(size int) bool {
	const rows, growth = 1024, 1 << 20
	if g.rows, g.size = g.rows+1, min(g.size, size); g.rows < rows && size < g.size+growth {
		return false
	}
	*g = gauge{size: size}
	return true
}

// sampleEnds returns the ends of some entries' windows, in order.
func (t *table) sampleEnds() (ends []int64) {
	for n := 0; n < t.len(); n += 1 + t.len()/100 {
		_, end := t.boundsOf(int32(n))
		ends = append(ends, end)
	}
	slices.Sort(ends)
	return ends
}

// lastSpent returns the last of some ends whose window has closed, if most have; or else window.NoTime.
func (t *table) lastSpent(ends []int64) int64 {
	for i := len(ends) - 1; t.life != nil && i >= len(ends)*2/3; i-- {
		if t.life.ClosesAt(ends[i]) <= t.clock.Clock {
			return ends[i]
		}
	}
	return window.NoTime
}

// stale reports whether the table is large and mostly closed windows, which only slow the rest down.
func (t *table) stale() bool {
	return t.newAccs != nil && t.len() > pendingLimit && t.lastSpent(t.sampleEnds()) != window.NoTime
}

// evict makes room, by dropping entries that must all be on disk. It keeps those of the
// latest windows, if they are few enough, since the next records will want them.
func (t *table) evict() {
	if t.newAccs == nil || t.len() == 0 {
		t.drop()
		return
	}
	ends := t.sampleEnds()
	cutoff := t.lastSpent(ends)
	if cutoff == window.NoTime {
		cutoff = ends[len(ends)*6/10]
	}
	// They are set aside and put back, so that the table keeps its memory and need not grow again.
	kept := Partial{accs: t.newAccs()}
	var heads []head
	for n, h := range t.heads {
		if _, end := t.boundsOf(int32(n)); end > cutoff && h.flags&deleted == 0 {
			heads = append(heads, head{time: h.time, flags: h.flags})
			to := kept.add(t.index.key(n))
			for i, acc := range kept.accs {
				acc.Grow()
				acc.Merge(to, t.accs[i], n)
			}
		}
	}
	cold := max(t.cold, cutoff)
	t.drop()
	t.cold = cold
	for from, h := range heads {
		n, _ := t.find(kept.key(from))
		t.grow(n)
		t.heads[n] = h
		for i, acc := range t.accs {
			acc.Merge(n, kept.accs[i], from)
		}
		t.schedule(n)
	}
}

// drop drops every entry from memory.
func (t *table) drop() {
	t.cold = t.newest
	t.timers.evict()
	t.reset()
	t.heads, t.changed = t.heads[:0], t.changed[:0]
	for _, acc := range t.accs {
		acc.Reset()
	}
	t.lists.reset()
}
