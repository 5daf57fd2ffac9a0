// Package engine runs SQL against a Kafka cluster.
//
// Open an Engine, make a Session, and Run statements: each answers with a series
// of Events. While an engine is open its persistent queries run, and when it is
// opened again they go on from their last checkpoints. One engine at a time may
// use a data folder for one cluster.
package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"tumble/engine/internal/catalog"
	"tumble/engine/internal/query"
	"tumble/state"
)

const defaultMemory = 1 << 30

// An Engine is a cluster, a catalog, and the queries that run on them. It is safe for concurrent use.
type Engine struct {
	cluster *cluster
	dir     string
	lock    *flock.Flock
	store   *state.Store
	runtime *query.Runtime

	// changing is held by a statement that changes the catalog, from its checks until its queries have started.
	changing sync.Mutex
	catalog  atomic.Pointer[catalog.Catalog]

	mu       sync.Mutex
	tasks    map[string]*query.Task
	pushes   map[string]*push
	answered atomic.Uint64

	// open ends when Close begins, and running counts the statements that Close waits for.
	open    context.Context
	shut    context.CancelCauseFunc
	running sync.WaitGroup
}

// An InUseError says that another process has the data folder open for the same cluster.
type InUseError struct {
	Dir string // that engine's Dir
}

func (e *InUseError) Error() string {
	return fmt.Sprintf("another tumble is using %s: stop it, or name another folder with --data-dir", e.Dir)
}

var errClosed = errors.New("tumble is shutting down")

// Open connects to the cluster, opens the data folder, and starts the persistent queries.
func Open(ctx context.Context, config Config) (*Engine, error) {
	return open(ctx, config, new(query.Runtime))
}

func open(ctx context.Context, config Config, runtime *query.Runtime) (_ *Engine, err error) {
	e := &Engine{runtime: runtime, tasks: map[string]*query.Task{}, pushes: map[string]*push{}}
	e.open, e.shut = context.WithCancelCause(context.Background())
	defer func() {
		if err != nil {
			err = errors.Join(err, e.Close())
		}
	}()
	if e.cluster, err = connect(ctx, config); err != nil {
		return nil, err
	}
	if err := e.openStore(config); err != nil {
		return nil, err
	}
	runtime.Registry = e.cluster.registry
	runtime.Kafka, runtime.Store, runtime.Memory = e.cluster.Client, e.store, cmp.Or(config.Memory, defaultMemory)
	if err := e.readCatalog(); err != nil {
		return nil, err
	}
	for _, stored := range e.catalog.Load().All() {
		e.start(stored, false)
	}
	return e, e.prune()
}

func (e *Engine) openStore(config Config) error {
	dir, err := config.dataDir()
	if err != nil {
		return err
	}
	e.dir = filepath.Join(dir, "cluster-"+url.PathEscape(e.cluster.ClusterID()))
	if err := os.MkdirAll(e.dir, 0o700); err != nil {
		return fmt.Errorf("cannot make the data folder: %w", err)
	}
	e.lock = flock.New(filepath.Join(e.dir, "lock"))
	switch held, err := e.lock.TryLock(); {
	case err != nil:
		return fmt.Errorf("cannot use the data folder: %w", err)
	case !held:
		return &InUseError{e.dir}
	}
	e.store, err = state.Open(e.dir)
	return err
}

func (e *Engine) readCatalog() error {
	entries, err := e.store.Log()
	changes := make([]catalog.Change, len(entries))
	for i := 0; err == nil && i < len(entries); i++ {
		err = json.Unmarshal(entries[i], &changes[i])
	}
	if err != nil {
		return fmt.Errorf("cannot read the catalog in %s: %w", e.dir, err)
	}
	e.catalog.Store(new(catalog.Catalog).With(changes...))
	return nil
}

// Close ends running statements, lets each persistent query take a last checkpoint, and frees the data folder.
func (e *Engine) Close() (err error) {
	e.mu.Lock()
	again := e.open.Err() != nil
	e.shut(errClosed)
	e.mu.Unlock()
	if again {
		return nil
	}
	e.running.Wait()
	var stopping sync.WaitGroup
	for _, task := range e.tasks {
		stopping.Go(task.Stop)
	}
	stopping.Wait()
	if e.store != nil {
		err = e.store.Close()
	}
	if e.cluster != nil {
		err = errors.Join(err, e.cluster.close())
	}
	if e.lock != nil {
		err = errors.Join(err, e.lock.Close())
	}
	return err
}

// Brokers returns the addresses by which the engine reached its cluster.
func (e *Engine) Brokers() []string { return append([]string(nil), e.cluster.brokers...) }

// ClusterID returns the Kafka cluster's own id.
func (e *Engine) ClusterID() string { return e.cluster.ClusterID() }

// Dir returns the part of the data folder that is for the engine's cluster. Only its user can open it.
func (e *Engine) Dir() string { return e.dir }

// enter notes that a statement is running, in a context that Close ends.
func (e *Engine) enter(ctx context.Context) (_ context.Context, leave func(), err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.open.Err() != nil {
		return nil, nil, errClosed
	}
	e.running.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(e.open, func() { cancel(errClosed) })
	return ctx, func() {
		stop()
		cancel(nil)
		e.running.Done()
	}, nil
}

// commit stores a change to the catalog, and then starts and stops queries to match.
func (e *Engine) commit(ctx context.Context, change catalog.Change) error {
	entry, err := json.Marshal(change)
	if err != nil {
		return err
	}
	before := e.catalog.Load()
	if err := e.store.Append(before.Next, entry); err != nil {
		return err
	}
	// Whoever finds a query in the catalog must find its task.
	for _, stored := range change.Start {
		e.start(stored, change.Put == nil)
	}
	e.catalog.Store(before.With(change))
	for _, id := range change.Stop {
		if task := e.task(id); task != nil {
			task.Stop()
			_ = task.Forget(ctx) // Kafka expires an idle group by itself
		}
		e.mu.Lock()
		delete(e.tasks, id)
		e.mu.Unlock()
	}
	if change.Stop == nil {
		return nil
	}
	return e.prune()
}

// start runs a stored query, in place of the one with its ID, unless it is paused.
// To resume one that has reported lost records is to go on without them.
func (e *Engine) start(stored *catalog.Query, resumed bool) {
	task := e.task(stored.ID)
	if task == nil {
		task = e.runtime.Open(stored)
		e.mu.Lock()
		e.tasks[stored.ID] = task
		e.mu.Unlock()
	}
	acceptLoss := resumed && query.Lost(task.Report().Err)
	if task.Stop(); !stored.Paused {
		task.Start(stored, acceptLoss)
	}
}

func (e *Engine) task(id string) *query.Task {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.tasks[id]
}

// prune removes the state of queries that are not in the catalog.
func (e *Engine) prune() error {
	wanted := map[uint32]bool{}
	for _, stored := range e.catalog.Load().Queries {
		wanted[stored.Space] = true
	}
	return e.store.Prune(func(space uint32) bool { return wanted[space] })
}
