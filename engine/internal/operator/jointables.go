package operator

import (
	"bytes"
	"slices"
	"sort"

	"tumble/engine/internal/value"
)

// byPrimaryKey joins two tables that have one key.
func (j *join) byPrimaryKey(side int, row *Row) error {
	if !j.begin(side, row) {
		if row.Deleted {
			return nil
		}
		j.ctx.Tally.Add(Skipped, row.At, 1, because("a part of its key is NULL, so it can be no row of the join"))
		return nil
	}
	own, other := j.shelves[side], j.shelves[1-side]
	var before, after [2]bool
	n, had, err := own.at(j.key)
	if err != nil {
		return err
	}
	own.put(n, row.Values, row.Time, row.Deleted)
	m, has, err := other.at(j.key)
	if err != nil {
		return err
	}
	before[side], after[side], before[1-side], after[1-side] = had, !row.Deleted, has, has
	j.recount(before, after)
	if !has && (!j.plan.Sides[side].Kept || row.Deleted && !had) {
		return nil // there was no result, and is none
	}
	return j.result(1-side, m, after, row.Time)
}

// recount keeps the number of rows without a match, when a key gains or loses one side's row.
func (j *join) recount(before, after [2]bool) {
	for side := range before {
		if j.counts(side) && before[side] && !before[1-side] {
			j.ctx.Tally.Counts[Unmatched]--
		}
		if j.counts(side) && after[side] && !after[1-side] {
			j.ctx.Tally.Counts[Unmatched]++
		}
	}
}

// result emits what a key now comes to. One side's row is in place, and the other's is entry n of its shelf.
func (j *join) result(other, n int, present [2]bool, time int64) (err error) {
	pairs := false
	if present[other] {
		time = max(time, j.shelves[other].heads[n].time)
		if pairs, err = j.pair(other, n); err != nil {
			return err
		}
	}
	if pairs && present[1-other] {
		return j.emit(time, false)
	}
	for side := range present {
		if present[side] && j.plan.Sides[side].Kept {
			return j.alone(side, time)
		}
	}
	return j.emit(time, true)
}

// referenceWidth is how many values follow a left row on its shelf: its foreign
// key, or NULL, and its number in that key's list of referrers.
const referenceWidth = 2

// byForeignKey joins the rows of one table to the key of another.
func (j *join) byForeignKey(side int, row *Row) error {
	if side == right {
		return j.referredChanged(row)
	}
	j.identity = j.identity[:0]
	for _, slot := range j.plan.Identity {
		j.identity = value.AppendKey(j.identity, row.Values[slot])
	}
	if j.plan.LeftWindowed {
		j.identity = appendBounds(j.identity, row.Start, row.End)
	}
	if len(j.identity) > maxKey {
		j.ctx.Tally.Add(Skipped, row.At, 1, because(keyTooLong))
		return nil
	}
	rows := j.shelves[left]
	n, had, err := rows.at(j.identity)
	if err != nil {
		return err
	}
	refers := j.begin(left, row) && !row.Deleted
	hadMatch, err := j.moveReference(n, had, refers)
	if err != nil {
		return err
	}
	copy(rows.out, j.parts[left])
	rows.put(n, rows.out, row.Time, row.Deleted)
	m, has := 0, false
	if refers {
		if m, has, err = j.shelves[right].at(j.key); err != nil {
			return err
		}
	}
	j.recount([2]bool{had, hadMatch}, [2]bool{!row.Deleted, has})
	if !had && !has && (row.Deleted || !j.plan.Sides[left].Kept) {
		return nil
	}
	return j.result(right, m, [2]bool{!row.Deleted, has}, row.Time)
}

// moveReference lists a left row under its new foreign key in place of its old
// one, and reports whether that had a match. It leaves the reference in the shelf's row.
func (j *join) moveReference(n int, had, refers bool) (hadMatch bool, err error) {
	rows := j.shelves[left]
	reference := rows.out[len(rows.out)-referenceWidth:]
	if clear(reference); had {
		if err := rows.read(n, rows.out); err != nil {
			return false, err
		}
	}
	if old := reference[0]; !old.IsNull() {
		if _, hadMatch, err = j.shelves[right].at(old.Bytes()); err != nil || refers && bytes.Equal(old.Bytes(), j.key) {
			return hadMatch, err
		}
		if err := j.dropReference(old.Bytes(), reference[1].Int()); err != nil {
			return false, err
		}
	}
	if clear(reference); !refers {
		return hadMatch, nil
	}
	j.referrers.out[0] = value.Bytes(j.identity)
	entry, err := j.referrers.insert(j.key, 0, j.referrers.out, 0)
	if err == nil {
		number, _ := j.referrers.boundsOf(int32(entry))
		reference[0], reference[1] = value.Bytes(j.key), value.Bigint(number)
	}
	return hadMatch, err
}

func (j *join) dropReference(key []byte, number int64) error {
	l, _, err := j.referrers.list(key, 0)
	if err != nil {
		return err
	}
	i := sort.Search(len(l.entries), func(i int) bool {
		listed, _ := j.referrers.boundsOf(l.entries[i])
		return listed >= number
	})
	if i == len(l.entries) {
		return value.ErrDamaged
	}
	// It stays in the list until that is next walked, which saves moving the rest.
	j.referrers.heads[l.entries[i]].flags |= deleted
	j.referrers.touch(int(l.entries[i]))
	return nil
}

// referredChanged takes a change to the right table, and emits every left row that refers to it.
func (j *join) referredChanged(row *Row) error {
	if !j.begin(right, row) {
		return nil
	}
	m, had, err := j.shelves[right].at(j.key)
	if err != nil {
		return err
	}
	j.shelves[right].put(m, row.Values, row.Time, row.Deleted)
	l, _, err := j.referrers.list(j.key, 0)
	if err != nil {
		return err
	}
	l.entries = slices.DeleteFunc(l.entries, func(n int32) bool { return j.referrers.heads[n].flags&deleted != 0 })
	for _, entry := range l.entries {
		if err := j.referrers.read(int(entry), j.referrers.out); err != nil {
			return err
		}
		identity := j.referrers.out[0].Bytes()
		n, _, err := j.shelves[left].at(identity)
		if err != nil {
			return err
		}
		if j.plan.LeftWindowed {
			j.out.Start, j.out.End = value.IntKey(identity[len(identity)-8:]), value.IntKey(identity[len(identity)-boundsSize:])
		}
		copy(j.parts[right], row.Values) // a row that is kept alone clears it
		j.recount([2]bool{true, had}, [2]bool{true, !row.Deleted})
		if err := j.result(left, n, [2]bool{true, !row.Deleted}, row.Time); err != nil {
			return err
		}
	}
	return nil
}
