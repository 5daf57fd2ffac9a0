package query

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"tumble/engine/internal/catalog"
	"tumble/engine/internal/kafka"
	"tumble/engine/internal/operator"
	"tumble/engine/internal/plan"
	"tumble/engine/internal/settings"
	"tumble/engine/internal/value"
	"tumble/state"
)

// changeSize is roughly what a changed entry comes to, as state and as a record.
const changeSize = 256

// A run is a persistent query from one checkpoint until it stops or fails.
type run struct {
	*feed
	task       *Task
	stored     *catalog.Query
	quit       <-chan struct{}
	acceptLoss bool
	// progressed is set once a checkpoint of this run has been committed.
	progressed bool

	shared    operator.Context
	sink      *operator.Sink // nil if there is no sink topic
	committer committer
	// last is the latest checkpoint, which may be in flight still.
	last     checkpoint
	inFlight chan error
	unsaved  bool
	reported time.Time
}

func (r *run) run(ctx context.Context) error {
	rt := r.task.runtime
	q, err := plan.Resume(r.stored)
	if err != nil {
		return unplannable{err}
	}
	memory := rt.newAccount()
	defer memory.close()
	r.committer = committer{runtime: rt, space: r.task.space, stored: r.stored, group: rt.groupOf(r.stored)}
	defer r.committer.close()
	ranges, err := r.recover(ctx, q)
	if err != nil {
		return err
	}
	tally := r.last.Tally.Clone()
	r.shared = operator.Context{Tally: &tally, Space: r.task.space, Delta: new(state.Delta), Full: memory.full}
	var last operator.Stage = operator.Discard{}
	if r.committer.writer != nil {
		if r.sink, err = operator.NewSink(&r.shared, q.Sink, r.committer.writer); err != nil {
			return unplannable{err}
		}
		last = r.sink
	}
	pipeline, err := operator.Build(&r.shared, q, last)
	if err != nil {
		return err
	}
	r.feed = rt.newFeed(ctx, q, pipeline, &tally, pipeline.Inputs...)
	defer func() {
		r.close()
		_ = r.land() // the run has already ended, and the next recovers whatever this left
	}()
	r.follow(r.last.Positions, ranges)
	r.task.set(func() {
		r.task.report.State, r.task.report.Err, r.task.wanted, r.task.unreadable = Running, nil, nil, nil
	})
	return r.loop()
}

// recover settles the last run's checkpoint, and checks that the topics still have what comes next.
func (r *run) recover(ctx context.Context, q *plan.Query) (ranges [][]kafka.Range, err error) {
	// Until there is something to lose, being told to stop need not wait for Kafka.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-r.quit:
			cancel()
		case <-ctx.Done():
		}
	}()
	if err := r.committer.open(ctx, q); err != nil {
		return nil, err
	}
	if r.last, err = readCheckpoint(r.task.space); err != nil {
		return nil, err
	}
	inputs := r.stored.Inputs
	if len(r.last.TopicIDs) != len(inputs) || len(r.last.Positions) != len(inputs) {
		return nil, fmt.Errorf("the query's checkpoint is for other inputs: %w", value.ErrDamaged)
	}
	ids, err := r.task.runtime.topicIDs(ctx, inputs)
	if err != nil {
		return nil, err
	}
	ranges, err = r.task.runtime.rangesOf(ctx, inputs)
	for i := 0; err == nil && i < len(inputs); i++ {
		err = r.checkInput(i, ids[i], ranges[i])
	}
	return ranges, err
}

func (r *run) checkInput(input int, id string, ranges []kafka.Range) error {
	name := r.stored.Inputs[input].Topic
	if id != r.last.TopicIDs[input] || len(ranges) < len(r.last.Positions[input]) {
		if !r.acceptLoss {
			return fmt.Errorf("%s: %w", name, kafka.ErrRecreated)
		}
		r.last.TopicIDs[input], r.last.Positions[input], r.unsaved = id, nil, true
	}
	for i := range r.last.Positions[input] {
		if p, held := &r.last.Positions[input][i], ranges[i]; p.Next < held.Start || p.Next > held.End {
			if !r.acceptLoss {
				return &kafka.GoneError{Topic: name, Partition: int32(i), Offset: p.Next, Start: held.Start, End: held.End}
			}
			p.Next, p.Counted, r.unsaved = min(max(p.Next, held.Start), held.End), 0, true
		}
	}
	return nil
}

func (r *run) loop() (err error) {
	tick := time.Tick(max(r.plan.Settings.Duration(settings.CommitInterval), 10*time.Millisecond))
	var wanted [][]kafka.Range
	for due := true; err == nil; {
		size := r.pipeline.Size()
		large := r.unwritten()+changeSize*r.pipeline.Changed() > int(r.runtime.Memory/32)
		awaited := wanted != nil && r.hasRead(wanted)
		switch {
		case r.shared.Full(size), (due || large) && r.pipeline.Stale():
			if due, err = false, r.checkpointNow(); err == nil {
				r.pipeline.Evict()
			}
		case large, r.inFlight == nil && (due || awaited || r.pipeline.Overdue()):
			if due, err = false, r.checkpoint(); awaited {
				wanted = nil
			}
		}
		if err != nil {
			return err
		}
		if time.Since(r.reported) >= progressEvery/2 {
			r.publish()
		}
		select {
		case b := <-r.inbox:
			err = r.take(b)
		case <-tick:
			due = true
		case <-r.task.wake:
			r.task.mu.Lock()
			wanted = r.task.wanted
			r.task.mu.Unlock()
			r.learn(wanted)
		case err = <-r.inFlight:
			r.inFlight, r.progressed = nil, r.progressed || err == nil
		case <-r.quit:
			return r.checkpointNow()
		}
	}
	return err
}

func (r *run) hasRead(ranges [][]kafka.Range) bool {
	for input := range ranges {
		for i, held := range ranges[input] {
			if r.inputs[input].partitions[i].Next < held.Stable {
				return false
			}
		}
	}
	return true
}

func (r *run) unwritten() int {
	if r.sink == nil {
		return r.shared.Delta.Size()
	}
	return r.shared.Delta.Size() + r.sink.Size()
}

func (r *run) publish() {
	status, positions := r.status(), r.positions()
	size := r.pipeline.Size()
	r.reported = time.Now()
	r.task.mu.Lock()
	defer r.task.mu.Unlock()
	r.task.report.Status, r.task.report.Memory, r.task.reached = status, size, positions
}

// land waits for the checkpoint in flight.
func (r *run) land() (err error) {
	if r.inFlight != nil {
		err = <-r.inFlight
		r.inFlight, r.progressed = nil, r.progressed || err == nil
	}
	return err
}

func (r *run) checkpointNow() error {
	if err := r.checkpoint(); err != nil {
		return err
	}
	return r.land()
}

// checkpoint freezes all that has been done, and commits it while the query goes on.
func (r *run) checkpoint() error {
	if err := r.land(); err != nil {
		return err
	}
	began, next := time.Now(), checkpoint{TopicIDs: r.last.TopicIDs, Positions: r.positions()}
	if err := r.pipeline.Flush(r.clock()); err != nil {
		return err
	}
	r.publish()
	complete := !r.pipeline.Overdue()
	if r.unwritten() == 0 && !r.unsaved && slices.EqualFunc(next.Positions, r.last.Positions, slices.Equal) {
		r.task.noteCommit(next.Positions, complete, nil, 0)
		return nil
	}
	next.Tally = r.tally.Clone()
	delta := r.shared.Delta
	if err := next.put(delta); err != nil {
		return err
	}
	var records []kafka.Outgoing
	if r.sink != nil {
		records = r.sink.Take()
	}
	done := make(chan error, 1)
	r.last, r.unsaved, r.shared.Delta, r.inFlight = next, false, new(state.Delta), done
	go func() {
		done <- guard(func() error {
			written, err := r.committer.commit(r.ctx, delta, records, next.Positions)
			if err == nil {
				r.task.noteCommit(next.Positions, complete, written, time.Since(began))
			}
			return err
		})
	}()
	return nil
}

// noteCommit tells waiters of a checkpoint. It is not complete while closed windows are still to be given out.
func (t *Task) noteCommit(positions [][]position, complete bool, written map[int32]int64, took time.Duration) {
	t.set(func() {
		if t.wanted = nil; complete { // those who still wait will ask again
			t.committed = positions
		}
		if written != nil {
			all := map[int32]int64{}
			maps.Copy(all, t.written)
			maps.Copy(all, written)
			t.written = all
		}
		if took > 0 {
			t.report.Checkpoint = took
		}
	})
}
