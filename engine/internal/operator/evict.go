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
	for i := len(ends) - 1; t.life != nil && i >= len(ends)/2; i-- {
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
	keys, heads, accs, cutoff := t.index, t.heads, t.accs, ends[len(ends)*6/10]
	if spent := t.lastSpent(ends); spent != window.NoTime {
		cutoff = spent
	}
	t.index, t.heads, t.accs, t.cold = index{}, nil, t.newAccs(), max(t.cold, cutoff)
	t.timers.evict()
	for from, h := range heads {
		if _, end := t.bounds(keys.key(from)); end > cutoff && h.flags&deleted == 0 {
			n, _ := t.find(keys.key(from))
			t.grow(n)
			t.heads[n] = head{time: h.time, flags: h.flags}
			for i, acc := range t.accs {
				acc.Merge(n, accs[i], from)
			}
			t.schedule(n)
		}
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
