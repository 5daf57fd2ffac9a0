package query

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"tumble/engine/internal/catalog"
	"tumble/engine/internal/kafka"
	"tumble/engine/internal/plan"
	"tumble/engine/internal/settings"
	"tumble/engine/internal/value"
	"tumble/parser"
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
	// unreadable is set while the state cannot be read.
	unreadable error
	// reached is how far the current run has come, and committed how far its results are stored.
	reached, committed [][]position
	// written holds the last offsets in the sink that may not be readable yet.
	written map[int32]int64
	// wanted is what someone is waiting to see committed.
	wanted [][]kafka.Range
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

// Prepare stores where a new persistent query starts. It has notices if that leaves records unread.
func (r *Runtime) Prepare(ctx context.Context, stored *catalog.Query, q *plan.Query) (notices []string, err error) {
	var start checkpoint
	if start.TopicIDs, err = r.topicIDs(ctx, stored.Inputs); err != nil {
		return nil, err
	}
	ranges, err := r.rangesOf(ctx, stored.Inputs)
	if err != nil {
		return nil, err
	}
	if !q.Sink.Local && q.Settings.Get(settings.Guarantee) != "at_least_once" {
		if err := r.Kafka.CheckTransactions(ctx, r.groupOf(stored)); err != nil {
			return nil, err
		}
	}
	start.Positions, notices = startOf(q, ranges)
	d := new(state.Delta)
	if err := start.put(d); err != nil {
		return nil, err
	}
	return notices, r.Store.Space(stored.Space).Commit(d)
}

func (r *Runtime) topicIDs(ctx context.Context, sources []*catalog.Source) (ids []string, err error) {
	for _, source := range sources {
		topic, err := r.Kafka.Topic(ctx, source.Topic)
		if err != nil {
			return nil, err
		}
		ids = append(ids, topic.ID)
	}
	return ids, nil
}

// Open returns a stored query's task, which is not running.
func (r *Runtime) Open(stored *catalog.Query) *Task {
	t := &Task{runtime: r, stored: stored, space: r.Store.Space(stored.Space), wake: make(chan struct{}, 1), changed: make(chan struct{})}
	t.report.State = Paused
	_, _, err := t.space.Recover()
	var last checkpoint
	if err == nil {
		last, err = readCheckpoint(t.space)
	}
	if t.report.Tally = last.Tally; err != nil {
		t.unreadable = fmt.Errorf("cannot recover the state of query %s: %w", stored.ID, err)
	}
	return t
}

// read reads the task's state, as of its last checkpoint.
func (t *Task) read(read func(*state.Cursor) error) error {
	t.mu.Lock()
	err, table := t.unreadable, t.stored.Sink.Name
	t.mu.Unlock()
	if err == nil {
		err = t.space.Read(read)
	}
	if damaged(err) {
		return fmt.Errorf("%w. To work it out again: REBUILD TABLE %s", err, parser.Quote(table))
	}
	return err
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
		if t.set(func() { t.report.State, t.report.Err = next, explain(err, stored) }); next == Failed {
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
	return kafka.Permanent(err) || Lost(err) || damaged(err) || errors.As(err, new(panicError)) || errors.As(err, new(unplannable))
}

func damaged(err error) bool {
	return errors.Is(err, value.ErrDamaged) || errors.Is(err, state.ErrDamaged)
}

// Lost reports whether a query failed because records that it had yet to read are gone.
func Lost(err error) bool {
	return errors.As(err, new(*kafka.GoneError)) || errors.Is(err, kafka.ErrRecreated)
}

func explain(err error, stored *catalog.Query) error {
	if Lost(err) {
		err = fmt.Errorf("%w. To go on without what is gone: RESUME %s", err, parser.Quote(stored.ID))
	}
	if stored.Sink.Table && (Lost(err) || damaged(err)) {
		err = fmt.Errorf("%w. To start again from what the topics hold: REBUILD TABLE %s", err, parser.Quote(stored.Sink.Name))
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

// Forget removes what a stopped task left in Kafka: its consumer group.
func (t *Task) Forget(ctx context.Context) error {
	if t.stored.Local {
		return nil
	}
	return t.runtime.Kafka.DeleteGroup(ctx, t.runtime.groupOf(t.stored))
}

// groupOf names a query's consumer group and transactions. The store's id keeps two
// users' queries of one name apart, and the space two queries that had one name in turn.
func (r *Runtime) groupOf(stored *catalog.Query) string {
	return fmt.Sprintf("_tumble-%s-%d-%s", r.Store.ID(), stored.Space, stored.ID)
}
