package query

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tumble/engine/internal/kafka"
	"tumble/engine/internal/operator"
	"tumble/engine/internal/plan"
	"tumble/state"
)

// A Client takes the answer to a snapshot, pull or push query.
type Client interface {
	operator.Stage
	// Begin comes before any row, once it is fixed what the query reads.
	Begin() error
	Notice(text string) error
	Progress(Status) error
}

// A transient is one run of a query that answers a client.
type transient struct {
	*feed
	client Client
	shared operator.Context
	total  int64
}

// Run answers a query. Unless that fails, its last word to the client is its
// progress. A pull query that looks in state needs the task that keeps it.
func (r *Runtime) Run(ctx context.Context, q *plan.Query, table *Task, client Client) (err error) {
	memory := r.newAccount()
	defer memory.close()
	t := &transient{client: client}
	var removals []func() error
	t.shared = operator.Context{Tally: new(operator.Tally), Full: memory.full, Scratch: func() (*state.Space, error) {
		space, remove, err := r.Store.Scratch()
		if err == nil {
			removals = append(removals, remove)
		}
		return space, err
	}}
	if t.feed, err = r.newFeed(ctx, q, &t.shared, client); err != nil {
		return err
	}
	err = guard(func() error { return t.run(table) })
	t.close()
	for _, remove := range removals {
		err = errors.Join(err, remove())
	}
	if err != nil && ctx.Err() == nil {
		return err
	}
	if failed := client.Progress(t.progress()); err == nil {
		return failed
	}
	return ctx.Err()
}

func (t *transient) run(table *Task) (err error) {
	switch scan := t.plan.Scan; {
	case t.plan.Kind == plan.Push:
		if err = t.push(); errors.Is(err, operator.ErrDone) {
			return t.client.End()
		}
		return err
	case scan == nil:
		if err = t.client.Begin(); err == nil {
			err = t.pipeline.Push(&operator.Row{Time: -1, At: operator.Nowhere})
		}
	case scan.Lookup != nil:
		if err = t.client.Begin(); err == nil {
			err = table.space.Read(func(c *state.Cursor) error {
				return operator.ReadTable(&t.shared, c, scan, cancellable{t.pipeline, t.ctx})
			})
		}
	default:
		err = t.snapshot()
	}
	if err != nil && !errors.Is(err, operator.ErrDone) {
		return err
	}
	return t.pipeline.End()
}

// cancellable stops a long scan of state when its client has gone.
type cancellable struct {
	operator.Stage
	ctx context.Context
}

func (c cancellable) Push(row *operator.Row) error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	return c.Stage.Push(row)
}

func (t *transient) progress() Status {
	s := t.status()
	if !t.plan.Kind.Continuous() {
		s.Done, s.Total, s.Lag = t.total-s.Lag, t.total, 0
	}
	return s
}

func (t *transient) snapshot() error {
	from, ranges, held, err := t.spans()
	if err == nil {
		err = t.client.Begin()
	}
	if err == nil && held > 0 {
		err = t.client.Notice(fmt.Sprintf("An open transaction holds back up to %d records of %s. They are not in this answer.", held, t.plan.Scan.Source.Topic))
	}
	if err != nil || t.pipeline.Done() {
		return err
	}
	t.read(from, ranges)
	t.total = t.lag()
	for tick := time.Tick(progressEvery); err == nil && !t.caughtUp(); {
		select {
		case b := <-t.inbox:
			err = t.take(b)
		case <-tick:
			err = t.report()
		case <-t.ctx.Done():
			err = t.ctx.Err()
		}
	}
	return err
}

// spans fixes what a snapshot reads, and counts the offsets that open transactions keep from it.
func (t *transient) spans() (from []position, ranges []kafka.Range, held int64, err error) {
	scan := t.plan.Scan
	if ranges, err = t.runtime.Kafka.Ranges(t.ctx, scan.Source.Topic); err != nil {
		return nil, nil, 0, err
	}
	var since []int64
	if at := scan.Seek.Since(); at > 0 {
		if since, err = t.runtime.Kafka.OffsetsAt(t.ctx, scan.Source.Topic, at); err != nil {
			return nil, nil, 0, err
		}
	}
	for i := range ranges {
		r := &ranges[i]
		first, last := scan.Seek.Offsets(int32(i))
		if first = max(first, r.Start); i < len(since) {
			first = max(first, since[i])
		}
		held += max(min(r.End-1, last)+1-max(r.Stable, first), 0)
		r.Stable = min(r.Stable-1, last) + 1
		from = append(from, newPosition(first))
	}
	return from, ranges, held, nil
}

func (t *transient) report() error {
	if err := t.pipeline.Flush(t.clock()); err != nil {
		return err
	}
	return t.client.Progress(t.progress())
}

func (t *transient) push() error {
	from, ranges, notice, err := t.runtime.startOf(t.ctx, t.plan)
	if err == nil {
		err = t.client.Begin()
	}
	if err == nil && notice != "" {
		err = t.client.Notice(notice)
	}
	if err != nil {
		return err
	}
	if t.pipeline.Done() {
		return operator.ErrDone
	}
	t.follow(from, ranges)
	for tick := time.Tick(progressEvery); err == nil; {
		select {
		case b := <-t.inbox:
			// While it is behind, merging more updates is worth more than showing each.
			if err = t.take(b); err == nil && t.caughtUp() && len(t.inbox) == 0 {
				err = t.pipeline.Flush(t.clock())
			}
		case <-tick:
			err = t.report()
		case <-t.ctx.Done():
			err = t.ctx.Err()
		}
	}
	return err
}
