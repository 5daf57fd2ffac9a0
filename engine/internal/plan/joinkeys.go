package plan

import (
	"fmt"
	"slices"

	"tumble/engine/internal/value"
	"tumble/parser"
)

// addKeys gives the result of a join its key and its time, named as ksqlDB names them.
//
// The key is the value that was matched. A column that ON names can stand for it,
// but not in a FULL JOIN, where either may be NULL: then it shows as ROWKEY.
func (j *joining) addKeys() {
	r, left := j.both, j.sides[0]
	r.table = j.kind.Continuous() && left.table
	if j.plan.Method == ForeignKey {
		r.keys, r.window = left.keys, left.window
	} else if j.plan.Windowed {
		r.window = left.window
	}
	var added []column
	for i, pair := range j.equalities {
		slot := r.width + i
		stand := j.standIns(pair)
		c := column{Field: value.Field{Name: rowKeyName(r.columns, added), Type: j.plan.Sides[0].Keys[i].Type}, slot: slot, key: true}
		if c.hidden = stand != nil || !j.kind.Continuous() || j.plan.Method == ForeignKey; c.hidden {
			c.Name = fmt.Sprintf("join key %d", slot)
		}
		if added = append(added, c); j.plan.Method != ForeignKey {
			r.keys = append(r.keys, append([]int{slot}, stand...))
			if j.node.Kind != "FULL" {
				r.matchedOn = append(r.matchedOn, pair)
			}
		}
	}
	r.width += len(added)
	added = append(added, column{Field: value.Field{Name: "ROWTIME", Type: value.BigintType}, slot: r.width, hidden: true, instant: true})
	r.width++
	// What an earlier join added is hidden behind these.
	for i := range r.columns {
		if c := &r.columns[i]; c.part == nil && j.plan.Method != ForeignKey {
			c.hidden = true
		}
	}
	r.columns = append(added, r.columns...)
}

// standIns returns the slots of the columns that can stand for the key of an equality, best first.
func (j *joining) standIns(pair equality) (slots []int) {
	if j.node.Kind == "FULL" {
		return nil
	}
	// A join on the key of the one before has all of that one's stand-ins.
	left, text := j.sides[0], j.both.canonical(pair[0])
	part := max(j.keyPart(0, pair[0]), slices.IndexFunc(left.matchedOn, func(earlier equality) bool {
		return left.canonical(earlier[0]) == text || left.canonical(earlier[1]) == text
	}))
	// But a key from a padded column is NULL where they are not.
	if part >= 0 && (j.plan.Method == PrimaryKey || j.node.Kind != "LEFT" || !j.padded(pair[0])) {
		slots = slices.Clone(left.keys[part])
	}
	for _, e := range pair {
		if ref, ok := e.(*parser.Column); ok && !slices.Contains(slots, j.both.find(ref).slot) {
			slots = append(slots, j.both.find(ref).slot)
		}
	}
	return slots
}

// rowKeyName returns ROWKEY, or ROWKEY_n with a number above that of any such column.
func rowKeyName(inputs, added []column) string {
	next := 0
	for _, c := range append(slices.DeleteFunc(slices.Clone(inputs), func(c column) bool { return c.part == nil }), added...) {
		var n int
		if _, err := fmt.Sscanf(c.Name, "ROWKEY_%d", &n); err == nil || c.Name == "ROWKEY" {
			next = max(next, n+1)
		}
	}
	if next == 0 {
		return "ROWKEY"
	}
	return fmt.Sprintf("ROWKEY_%d", next)
}

// isKey reports whether a column holds a part of the relation's key in every row.
func (r *relation) isKey(c *column) bool {
	return slices.ContainsFunc(r.keys, func(slots []int) bool { return slots[0] == c.slot })
}

// useJoinKeys makes the select item that stands for each part of a continuous join's key read the key itself.
func (b *block) useJoinKeys() error {
	if b.flow.Join == nil || !b.kind.Continuous() || b.groups != nil || b.PartitionBy != nil {
		return nil
	}
	for _, slots := range b.input.keys {
		key := b.input.ref(b.Select, b.input.at(slots[0]))
		chosen := -1
		for i := 0; chosen < 0 && i < len(slots); i++ {
			// A record needs its key, but a client is shown the NULL that says there was no match.
			if b.kind == Push && b.input.at(slots[i]).padded {
				continue
			}
			chosen = slices.IndexFunc(b.items, func(it item) bool {
				ref, ok := it.expr.(*parser.Column)
				return ok && b.input.find(ref) != nil && b.input.find(ref).slot == slots[i]
			})
		}
		if chosen >= 0 {
			b.items[chosen].expr = key
		} else if b.kind == Persistent {
			b.items = append(b.items, item{key, b.keyName(slots)})
		}
	}
	return nil
}

// keyName names a key that the user did not select.
func (b *block) keyName(slots []int) string {
	i := slices.IndexFunc(slots, func(slot int) bool { return !b.input.at(slot).hidden })
	return b.names.name(b.input.ref(b.Select, b.input.at(slots[max(i, 0)])))
}
