package query

import (
	"time"

	"tumble/engine/internal/function"
)

// take queues a batch, and processes all that no lagging partition could come before.
func (f *feed) take(b *batch) error {
	if b.err != nil {
		return b.err
	}
	if b.ranges != nil {
		f.learn(b.ranges)
		return nil
	}
	p := b.partition
	if b.records > 0 {
		p.lastRecord = time.Now()
	}
	f.update(p, func() {
		p.queue, p.fetched = append(p.queue, b), b.next
		p.stable, p.end = max(p.stable, b.stable), max(p.end, b.end)
	})
	switch len(p.queue) {
	case 1:
		p.findHead()
		f.ready.Push(p)
	case f.queueLimit():
		p.reader.Pause(p.span, true)
	}
	for len(f.ready.Items) > 0 && (f.lagging == 0 || !f.ordered) {
		if f.punctual && f.ready.Items[0].head.Clock >= f.pipeline.NextClose() {
			if clock := f.closing(); clock.Clock >= f.pipeline.NextClose() {
				if err := f.pipeline.Flush(clock); err != nil {
					return err
				}
			}
		}
		if err := f.advance(f.ready.Items[0]); err != nil {
			return err
		}
	}
	return nil
}

// queueLimit is how many batches a partition may run ahead.
func (f *feed) queueLimit() int {
	if f.inputs[0].Fold != nil {
		return max(2, 16/len(f.partitions))
	}
	return max(2, 64/len(f.partitions))
}

// update changes a partition, and keeps count of those that lag.
func (f *feed) update(p *partition, change func()) {
	if p.lagging() {
		f.lagging--
	}
	if change(); p.lagging() {
		f.lagging++
	}
}

// findHead places what the partition has next. A batch without rows stands where it began.
func (p *partition) findHead() {
	if rows := p.queue[0].rows; p.row < len(rows) {
		p.head, p.Clock, p.ClockBy = rows[p.row].At, rows[p.row].At.Clock, rows[p.row].ClockBy
	} else {
		p.head = p.clock()
	}
}

// advance processes the next row or partial of the partition that is furthest behind.
func (f *feed) advance(p *partition) (err error) {
	b := p.queue[0]
	if p.row == 0 {
		f.tally.Merge(&b.tally)
		p.Counted = max(p.Counted, b.next)
	}
	if p.row < len(b.rows) {
		err = p.input.Push(&b.rows[p.row])
		p.row++
	} else if b.partial != nil {
		err = p.input.Take(b.partial)
	}
	if p.row < len(b.rows) {
		p.findHead()
		p.Next = p.head.Offset
		f.ready.Fix()
		return err
	}
	p.row, p.Next, p.Clock, p.ClockBy = 0, b.next, b.clock.Clock, b.clock.Offset
	f.update(p, func() { p.queue = p.queue[:copy(p.queue, p.queue[1:])] })
	p.input.recycle(b)
	if len(p.queue) < f.queueLimit() {
		p.reader.Pause(p.span, false)
	}
	if len(p.queue) == 0 {
		f.ready.Pop()
	} else {
		p.findHead()
		f.ready.Fix()
	}
	return err
}

// caughtUp reports whether all that the topic is known to hold has been processed.
func (f *feed) caughtUp() bool { return f.lagging == 0 && len(f.ready.Items) == 0 }

func (f *feed) lag() (lag int64) {
	for _, p := range f.partitions {
		lag += max(p.stable-p.Next, 0)
	}
	return lag
}

func (f *feed) positions() [][]position {
	positions := make([][]position, len(f.inputs))
	for i, in := range f.inputs {
		for _, p := range in.partitions {
			positions[i] = append(positions[i], p.position)
		}
	}
	return positions
}

func (f *feed) senders() []senderPosition { return nil }

func (f *feed) low() function.Position {
	low := endOfTime
	for _, p := range f.partitions {
		if p.Next < p.stable {
			low = earlier(low, p.clock())
		}
	}
	return low
}

func earlier(a, b function.Position) function.Position {
	if b.Compare(a) < 0 {
		return b
	}
	return a
}
