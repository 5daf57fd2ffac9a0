package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"tumble/engine/internal/catalog"
	"tumble/engine/internal/kafka"
	"tumble/engine/internal/plan"
	"tumble/engine/internal/value"
	"tumble/state"
)

// The states of a persistent query.
const (
	Running  = "RUNNING"
	Paused   = "PAUSED"
	Retrying = "RETRYING"
	Failed   = "ERROR"
)

const (
	firstRetry, lastRetry = 50 * time.Millisecond, 10 * time.Second
	// stopWait is how long a query that is told to stop may take over its last checkpoint.
	stopWait = 3 * time.Second
)

// A Task is a persistent query. Whatever goes wrong in a run, the next begins
// from the last checkpoint, exactly as after a crash.
type Task struct {
	runtime *Runtime
	space   *state.Space
	wake    chan struct{}

	// One goroutine at a time starts and stops a task, and only it uses these.
	stop func()

	mu     sync.Mutex
	stored *catalog.Query
	report Report
	// reached is how far the current run has come, and committed how far its results are stored.
	reached, committed []position
	// written holds the last offsets in the sink that may not be readable yet.
	written map[int32]int64
	// wanted is what someone is waiting to see committed.
	wanted []kafka.Range
	// changed is closed, and replaced, at each checkpoint and change of state.
	changed chan struct{}
}

// A Report is what a persistent query says of itself.
type Report struct {
	Status
	State string
	// Err is why it is retrying, or has failed.
	Err error
	// Checkpoint is how long the last one took, and Memory what its groups take now.
	Checkpoint time.Duration
	Memory     int
}

// Prepare stores where a new persistent query starts. It has a notice if that leaves records unread.
func (r *Runtime) Prepare(ctx context.Context, stored *catalog.Query, q *plan.Query) (notice string, err error) {
	topic, err := r.Kafka.Topic(ctx, q.Scan.Source.Topic)
	if err != nil {
		return "", err
	}
	start := checkpoint{TopicID: topic.ID, Closed: noClock}
	if start.Partitions, _, notice, err = r.startOf(ctx, q); err != nil {
		return "", err
	}
	d := new(state.Delta)
	if err := start.put(d); err != nil {
		return "", err
	}
	return notice, r.Store.Space(stored.Space).Commit(d)
}

// Open returns a stored query's task, which is not running, and whose state can be read.
func (r *Runtime) Open(stored *catalog.Query) (*Task, error) {
	t := &Task{runtime: r, stored: stored, space: r.Store.Space(stored.Space), wake: make(chan struct{}, 1), changed: make(chan struct{})}
	t.report.State = Paused
	if _, _, err := t.space.Recover(); err != nil {
		return nil, fmt.Errorf("cannot recover the state of query %s: %w", stored.ID, err)
	}
	// A run reports a checkpoint that cannot be read.
	if last, err := readCheckpoint(t.space); err == nil {
		t.report.Tally = last.Tally
	}
	return t, nil
}

// Start runs a stopped task as a definition says. With acceptLoss it goes on
// even if records that it has yet to read are gone.
func (t *Task) Start(stored *catalog.Query, acceptLoss bool) {
	t.set(func() { t.stored, t.report.State, t.report.Err, t.committed = stored, Running, nil, nil })
	ctx, cancel := context.WithCancel(context.Background())
	quit, done := make(chan struct{}), make(chan struct{})
	t.stop = func() {
		close(quit)
		defer time.AfterFunc(stopWait, cancel).Stop()
		if t.Report().State != Running {
			cancel()
		}
		<-done
		cancel()
	}
	go func() {
		defer close(done)
		t.supervise(ctx, quit, stored, acceptLoss)
	}()
}

// Stop stops the task, if it is running, after a last checkpoint.
func (t *Task) Stop() {
	if t.stop != nil {
		t.stop()
		t.stop = nil
	}
	t.set(func() { t.report.State, t.report.Err, t.report.Waiting = Paused, nil, "" })
}

func (t *Task) supervise(ctx context.Context, quit <-chan struct{}, stored *catalog.Query, acceptLoss bool) {
	for delay := firstRetry; ; delay = min(2*delay, lastRetry) {
		r := &run{task: t, stored: stored, quit: quit, acceptLoss: acceptLoss}
		err := guard(func() error { return r.run(ctx) })
		if err == nil || ctx.Err() != nil {
			return
		}
		if r.progressed {
			delay, acceptLoss = firstRetry, false
		}
		next := Retrying
		if permanent(err) {
			next = Failed
		}
		if t.set(func() { t.report.State, t.report.Err = next, explain(err, stored.ID) }); next == Failed {
			return
		}
		select {
		case <-quit:
			return
		case <-time.After(delay):
		}
	}
}

// An unplannable is a stored query that this version cannot plan.
type unplannable struct{ error }

func permanent(err error) bool {
	return kafka.Permanent(err) || Lost(err) || errors.Is(err, value.ErrDamaged) || errors.As(err, new(panicError)) || errors.As(err, new(unplannable))
}

// Lost reports whether a query failed because records that it had yet to read are gone.
func Lost(err error) bool {
	return errors.As(err, new(*kafka.GoneError)) || errors.Is(err, kafka.ErrRecreated)
}

func explain(err error, id string) error {
	if Lost(err) {
		return fmt.Errorf("%w. To go on without what is gone: RESUME %s", err, id)
	}
	return err
}

// set makes a change that waiters should look at.
func (t *Task) set(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	close(t.changed)
	t.changed = make(chan struct{})
}

// Report returns the task's state and counts.
func (t *Task) Report() Report {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.report
}

// DiskSize estimates the bytes that the task's state takes on disk.
func (t *Task) DiskSize() int64 { return t.space.Size() }

// behind returns the offsets that lie between some positions and what a topic held.
func behind(positions []position, ranges []kafka.Range) (offsets int64) {
	for i, held := range ranges {
		from := held.Start
		if i < len(positions) {
			from = positions[i].Next
		}
		offsets += max(held.Stable-from, 0)
	}
	return offsets
}

// Await returns once the task has committed all that its topic holds now, and its
// output can be read; or as soon as it is paused or has failed, which its Report shows.
func (t *Task) Await(ctx context.Context, progress func(Status) error) error {
	t.mu.Lock()
	stored, state := t.stored, t.report.State
	t.mu.Unlock()
	if state == Paused || state == Failed {
		return nil
	}
	target, err := t.runtime.Kafka.Ranges(ctx, stored.Input.Topic)
	var total int64
	for tick := time.Tick(progressEvery); err == nil; {
		report, changed, left, done := t.want(target)
		if total = max(total, left); done {
			return t.awaitReadable(ctx, stored)
		}
		if report.State == Paused || report.State == Failed {
			return nil
		}
		select {
		case <-changed:
		case <-tick:
			waiting := fmt.Sprintf("%s is catching up", stored.Sink.Name)
			if report.Err != nil {
				waiting = fmt.Sprintf("query %s is retrying: %v", stored.ID, report.Err)
			}
			err = progress(Status{Done: total - left, Total: total, Waiting: waiting})
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

// want asks for a checkpoint as soon as a target is reached, unless one has covered it.
func (t *Task) want(target []kafka.Range) (report Report, changed <-chan struct{}, left int64, done bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if done = t.committed != nil && behind(t.committed, target) == 0; !done && t.wanted == nil {
		t.wanted = slices.Clone(target)
		select {
		case t.wake <- struct{}{}:
		default:
		}
	}
	return t.report, t.changed, behind(t.reached, target), done
}

func (t *Task) awaitReadable(ctx context.Context, stored *catalog.Query) error {
	t.mu.Lock()
	written := t.written
	t.mu.Unlock()
	if len(written) == 0 {
		return nil
	}
	return t.runtime.Kafka.AwaitStable(ctx, stored.Sink.Topic, written)
}

// Forget removes what a stopped task left in Kafka: its consumer group.
func (t *Task) Forget(ctx context.Context) error {
	return t.runtime.Kafka.DeleteGroup(ctx, t.runtime.groupOf(t.stored))
}

// groupOf names a query's consumer group and transactions. The store's id keeps two
// users' queries of one name apart, and the space two queries that had one name in turn.
func (r *Runtime) groupOf(stored *catalog.Query) string {
	return fmt.Sprintf("_tumble-%s-%d-%s", r.Store.ID(), stored.Space, stored.ID)
}
