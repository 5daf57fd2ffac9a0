package query

import (
	"fmt"
	"time"

	"tumble/engine/internal/function"
	"tumble/engine/internal/settings"
	"tumble/engine/internal/value"
	"tumble/window"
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
	p := f.partitions[b.partition]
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
		if err := f.advance(f.ready.Items[0]); err != nil {
			return err
		}
	}
	return nil
}

// queueLimit is how many batches a partition may run ahead.
func (f *feed) queueLimit() int {
	if f.fold != nil {
		return 2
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
		p.head = rows[p.row].At
	} else {
		p.head = function.Position{Clock: p.Clock, Partition: p.number, Offset: p.Next}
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
		err = f.pipeline.Push(&b.rows[p.row])
		p.row++
	} else if b.partial != nil {
		err = f.pipeline.Take(b.partial)
	}
	if p.row < len(b.rows) {
		next := &b.rows[p.row]
		p.head, p.Next, p.Clock, p.ClockBy = next.At, next.At.Offset, next.At.Clock, next.ClockBy
		f.ready.Fix()
		return err
	}
	p.row, p.Next, p.Clock, p.ClockBy = 0, b.next, b.clock.Clock, b.clock.Offset
	f.update(p, func() { p.queue = p.queue[:copy(p.queue, p.queue[1:])] })
	f.recycle(b)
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

func (f *feed) positions() []position {
	positions := make([]position, len(f.partitions))
	for i, p := range f.partitions {
		positions[i] = p.position
	}
	return positions
}

func (f *feed) trouble() error {
	for _, l := range f.lanes {
		if err := l.trouble.Load(); err != nil {
			return *err
		}
	}
	return nil
}

// clock returns the clock that closes windows, and the record that set it.
func (f *feed) clock() function.Position {
	if f.plan.Window == nil || f.plan.Window.Grace == window.Never {
		return function.Position{Clock: window.NoTime}
	}
	timeout, known := f.plan.Settings.Duration(settings.IdleTimeout), f.trouble() == nil
	clocks := make([]window.Clock, len(f.partitions))
	for i, p := range f.partitions {
		clocks[i] = window.Clock{Time: p.Clock, Idle: known && p.Next >= p.end && time.Since(p.lastRecord) >= timeout}
	}
	return f.partitions[window.Leading(clocks)].clock()
}

func (f *feed) status() Status {
	s := Status{Tally: f.tally.Clone(), Lag: f.lag()}
	if err := f.trouble(); err != nil {
		s.Waiting = "waiting for Kafka: " + err.Error()
	} else if closes := f.pipeline.NextClose(); closes != window.Never && closes != window.NoTime && s.Lag == 0 {
		s.Waiting = f.waitingFor(closes)
	}
	return s
}

func (f *feed) waitingFor(closes int64) string {
	clock := f.clock()
	text := fmt.Sprintf("the next window closes when a record stamped %s or later arrives", f.format(closes))
	switch {
	case clock.Clock >= closes:
		return ""
	case len(f.partitions) == 1:
		return text + "; the latest is " + f.format(clock.Clock)
	case clock.Clock == window.NoTime:
		return fmt.Sprintf("%s in every partition that is not idle; partition %d has had none", text, clock.Partition)
	}
	return fmt.Sprintf("%s in every partition that is not idle; partition %d is at %s", text, clock.Partition, f.format(clock.Clock))
}

func (f *feed) format(at int64) string {
	if at == window.NoTime {
		return "unknown"
	}
	if zone := f.plan.Settings.Zone(); zone != time.UTC {
		return time.UnixMilli(at).In(zone).Format("2006-01-02T15:04:05.000Z07:00")
	}
	return string(value.AppendTimestamp(nil, at)) + "Z"
}
