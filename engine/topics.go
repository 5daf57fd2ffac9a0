package engine

import (
	"context"
	"fmt"
	"io"
	"time"

	"tumble/engine/internal/load"
	"tumble/engine/internal/topic"
	"tumble/parser"
)

// Topics counts, reads and writes topics with no SQL. It opens no state, so it
// works beside an Engine on the same data folder, and shares its embedded broker.
//
// Like Session.Run, each method reports through emit, one call at a time.
type Topics struct{ cluster *cluster }

// CountOptions choose the form of a count.
type CountOptions struct {
	ByPartition bool
	Estimate    bool // end minus start offset, which reads no record
}

type (
	// A Record is a committed record and its place.
	Record = topic.Record
	// ReadOptions say which records to read.
	ReadOptions = topic.ReadOptions
	// ProduceOptions say how a line becomes a record.
	ProduceOptions = topic.ProduceOptions
	// FileOptions settle what a file leaves open.
	FileOptions = load.Options
)

// LoadOptions say how to load a file.
type LoadOptions struct {
	FileOptions
	Name       string // of the file: for messages, and its extension
	Partitions int32  // of a new topic; 0 is the broker's default
}

// OpenTopics connects to the brokers of config or else to the embedded broker,
// which it starts unless it is running.
func OpenTopics(ctx context.Context, config Config) (*Topics, error) {
	c, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	return &Topics{c}, nil
}

// Close disconnects, and stops the embedded broker if OpenTopics started it.
func (t *Topics) Close() error { return t.cluster.close() }

func (t *Topics) tool(emit func(Event) error) topicTool {
	return topicTool{t.cluster.Client, t.cluster.registry, output{emit: emit, zone: time.UTC}}
}

// Count emits the rows of COUNT TOPIC.
func (t *Topics) Count(ctx context.Context, name string, options CountOptions, emit func(Event) error) error {
	return t.tool(emit).count(ctx, parser.Ident{Raw: name}, options)
}

// Read emits records as the rows of PRINT or, if raw is not nil, gives them to
// raw, which must not keep the slice. A group commits a record only when the
// call that delivered it has returned nil.
func (t *Topics) Read(ctx context.Context, name string, options ReadOptions, raw func([]Record) error, emit func(Event) error) error {
	return t.tool(emit).read(ctx, parser.Ident{Raw: name}, options, raw)
}

// Produce sends each line of in as a record, and creates the topic if need be.
func (t *Topics) Produce(ctx context.Context, name string, in io.Reader, options ProduceOptions, emit func(Event) error) error {
	return t.tool(emit).write(ctx, name, "Produced %s to %s.", func(ctx context.Context, job *topic.Job) error {
		return job.Produce(ctx, in, options)
	})
}

// Load sends the rows of a CSV, TSV, JSON or JSON Lines file as JSON records,
// and creates the topic if need be. Nothing is sent from a file that is refused.
func (t *Topics) Load(ctx context.Context, name string, in io.Reader, options LoadOptions, emit func(Event) error) error {
	return t.tool(emit).write(ctx, name, "Loaded %s into %s.", func(ctx context.Context, job *topic.Job) error {
		file, err := readFile(ctx, in, options)
		if err != nil {
			return err
		}
		for _, note := range file.Notes {
			job.Notice("%s: %s", options.Name, note)
		}
		return job.Load(ctx, file.Records, options.Timestamp != "", options.Partitions)
	})
}

// readFile gives up when ctx ends, which a read of a pipe would not notice.
func readFile(ctx context.Context, in io.Reader, options LoadOptions) (load.File, error) {
	var file load.File
	done := make(chan error, 1)
	go func() {
		var err error
		file, err = load.Read(in, options.Name, options.FileOptions)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return load.File{}, ctx.Err()
	case err := <-done:
		if err != nil {
			err = fmt.Errorf("%s: %w", options.Name, err)
		}
		return file, err
	}
}

// write runs a job that sends records, and says how many went, also if it then failed.
func (t topicTool) write(ctx context.Context, name, outcome string, send func(context.Context, *topic.Job) error) error {
	return t.watch(ctx, name, func(ctx context.Context, job *topic.Job, out output) error {
		err := send(ctx, job)
		if sent := job.Records.Load(); err == nil || sent > 0 {
			_ = out.message(outcome, topic.Plural(sent, "record"), name) // watch returns what emit does
		}
		return err
	})
}
