// Package query runs plans against Kafka and the state store.
//
// A few lanes each fetch some partitions and take them through a plan's first
// steps. One goroutine, the query's own, merges their batches in order of event
// time and runs the remaining steps. It alone touches the query's state, so between
// two batches the state matches the offsets exactly, and that is where a persistent
// query takes a checkpoint.
package query

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"tumble/engine/internal/kafka"
	"tumble/engine/internal/operator"
	"tumble/engine/internal/plan"
	"tumble/engine/internal/settings"
	"tumble/state"
)

// A Runtime is what all the queries of an engine share.
type Runtime struct {
	Kafka *kafka.Client
	Store *state.Store
	// Memory is the budget in bytes.
	Memory int64
	// BatchSize, if not 0, is the most records in a batch. It never changes an answer.
	BatchSize int
	// AtStep, if set, is called after each step of a checkpoint. An error from it
	// ends the query's run there, as a crash would.
	AtStep func(step string) error

	held, holders atomic.Int64
}

// A Status is how far a query has come.
type Status struct {
	operator.Tally
	// Done and Total measure, in offsets, a read or a wait that will end.
	Done, Total int64
	Lag         int64
	Waiting     string
}

// progressEvery is how often a client hears of progress.
const progressEvery = 200 * time.Millisecond

// An account is one query's share of the memory budget.
type account struct {
	runtime *Runtime
	held    int64
}

func (r *Runtime) newAccount() *account {
	r.holders.Add(1)
	return &account{runtime: r}
}

// full lets a query use what the others do not, and always an equal share.
func (a *account) full(size int) bool {
	r := a.runtime
	total := r.held.Add(int64(size) - a.held)
	a.held = int64(size)
	// The rest is for slices that grow, checkpoints in flight, badger and the garbage collector.
	budget := r.Memory / 4
	return total > budget && a.held > budget/r.holders.Load()
}

func (a *account) close() {
	a.runtime.held.Add(-a.held)
	a.runtime.holders.Add(-1)
}

// A panicError is a fault of tumble's own, which ends one query and no more.
type panicError struct{ cause any }

func (e panicError) Error() string { return fmt.Sprintf("internal error: %v", e.cause) }

func guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = panicError{cause}
		}
	}()
	return work()
}

// startOf returns where a continuous query starts, and a notice if that leaves records unread.
func (r *Runtime) startOf(ctx context.Context, q *plan.Query) (start []position, ranges []kafka.Range, notice string, err error) {
	source := q.Scan.Source
	if ranges, err = r.Kafka.Ranges(ctx, source.Topic); err != nil {
		return nil, nil, "", err
	}
	reset := q.Settings.Get(settings.OffsetReset)
	var skipped int64
	for _, held := range ranges {
		from := held.Start
		if reset == "latest" || reset == "" && !source.Table {
			from = max(held.Stable, from)
		}
		start, skipped = append(start, newPosition(from)), skipped+from-held.Start
	}
	if skipped > 0 {
		notice = fmt.Sprintf("Starting at the end of %s, past up to %d earlier records. To include them, first run: SET 'auto.offset.reset' = 'earliest';",
			source.Topic, skipped)
	}
	return start, ranges, notice, nil
}
