package topic

import (
	"context"
	"errors"
	"slices"
	"time"

	"tumble/engine/internal/kafka"
)

// partitionCheck is how often a read without end looks for new partitions.
const partitionCheck = 5 * time.Second

// A Record is a committed record and its place. A nil key or value is null.
type Record struct {
	Partition  int32
	Offset     int64
	Time       int64 // Unix milliseconds, or -1 if it has none
	Key, Value []byte
	Headers    []kafka.Header
}

func recordOf(partition int32, r *kafka.Record) Record {
	return Record{Partition: partition, Offset: r.Offset, Time: r.Time, Key: r.Key, Value: r.Value, Headers: r.Headers}
}

// ReadOptions say which records to read. With none set, there are none: the
// read starts at the end of the topic and stops there.
type ReadOptions struct {
	FromBeginning bool
	Last          *int64 // start with the last so many, merged across partitions by time
	Follow        bool   // wait for new records
	Interval      int64  // above 1, take only every so many
	Limit         *int64 // stop after so many
	// Group shares the partitions with the other members of a consumer group,
	// starts at its offsets where it has some, and commits what was delivered.
	// It excludes Last.
	Group string
}

// errLimit ends a read that has delivered all that was asked for.
var errLimit = errors.New("limit reached")

// A feed picks the records to deliver.
type feed struct {
	ReadOptions
	deliver     func([]Record) error
	seen, taken int64
	buffer      []Record
}

func (f *feed) full() bool { return f.Limit != nil && f.taken >= *f.Limit }

// offer delivers what is wanted of records, which it reorders in place. It
// returns how many it went through, and errLimit once it wants no more.
func (f *feed) offer(records []Record) (used int, err error) {
	picked := records[:0]
	for ; used < len(records) && !f.full(); used++ {
		if f.Interval <= 1 || f.seen%f.Interval == 0 {
			picked = append(picked, records[used])
			f.taken++
		}
		f.seen++
	}
	if len(picked) > 0 {
		if err := f.deliver(picked); err != nil {
			return 0, err
		}
	}
	if f.full() {
		return used, errLimit
	}
	return used, nil
}

// offerBatch is offer for a batch that was fetched.
func (f *feed) offerBatch(j *Job, partition int32, b *kafka.Batch) (used int, err error) {
	f.buffer = f.buffer[:0]
	for i := range b.Records {
		f.buffer = append(f.buffer, recordOf(partition, &b.Records[i]))
	}
	used, err = f.offer(f.buffer)
	j.Records.Add(int64(used))
	return used, err
}

// Read hands records to deliver, which must not keep the slice. It first
// delivers an empty one, as soon as the place where it starts is fixed.
func (j *Job) Read(ctx context.Context, options ReadOptions, deliver func([]Record) error) error {
	f := &feed{ReadOptions: options, deliver: deliver}
	var err error
	switch {
	case options.Group != "" && options.Last != nil:
		err = errors.New("a group starts at its own offsets, and not at the last records")
	case f.full():
		err = deliver(nil)
	case options.Group != "":
		err = j.readAsMember(ctx, f)
	default:
		err = j.readAlone(ctx, f)
	}
	if errors.Is(err, errLimit) {
		return nil
	}
	return err
}

func (j *Job) readAlone(ctx context.Context, f *feed) error {
	ranges, err := j.ranges(ctx)
	if err != nil {
		return err
	}
	if err := f.deliver(nil); err != nil {
		return err
	}
	if f.Last != nil {
		if err := j.offerLast(ctx, f, ranges); err != nil {
			return err
		}
	}
	spans := make([]kafka.Span, len(ranges))
	for p, r := range ranges {
		spans[p] = j.spanFor(f.ReadOptions, p, r)
	}
	visit := func(partition int32, b *kafka.Batch) error {
		_, err := f.offerBatch(j, partition, b)
		return err
	}
	if f.Follow {
		return j.follow(ctx, spans, visit)
	}
	return j.scan(ctx, spans, visit)
}

func (j *Job) offerLast(ctx context.Context, f *feed, ranges []kafka.Range) error {
	records, err := j.last(ctx, ranges, *f.Last)
	if err != nil {
		return err
	}
	j.Done.Store(0)
	j.Total.Store(0)
	for part := range slices.Chunk(records, 4096) {
		if _, err := f.offer(part); err != nil {
			return err
		}
	}
	return nil
}

// spanFor starts new records at the last stable offset and not at the end, so
// that those of an open transaction come when it commits.
func (j *Job) spanFor(o ReadOptions, partition int, r kafka.Range) kafka.Span {
	s := j.span(partition, r.Stable, r.Stable)
	if o.FromBeginning && o.Last == nil {
		s.From = r.Start
	}
	if o.Follow {
		s.To = kafka.Forever
	}
	return s
}

// follow is scan without end, which takes up partitions that are added meanwhile.
func (j *Job) follow(ctx context.Context, spans []kafka.Span, visit func(int32, *kafka.Batch) error) error {
	for {
		round, restart := context.WithCancel(ctx)
		grown := make(chan int)
		go func(known int) {
			partitions := j.awaitPartitions(round, known)
			restart()
			grown <- partitions
		}(len(spans))
		err := j.scan(round, spans, visit)
		restart()
		partitions := <-grown
		if ctx.Err() != nil || !errors.Is(err, context.Canceled) || partitions == len(spans) {
			return err
		}
		for p := len(spans); p < partitions; p++ {
			spans = append(spans, j.span(p, 0, kafka.Forever))
		}
	}
}

// awaitPartitions returns the number of partitions once it is more than known,
// or known when ctx ends. Failures are left to the reader, which meets them too.
func (j *Job) awaitPartitions(ctx context.Context, known int) int {
	for tick := time.Tick(partitionCheck); ; {
		select {
		case <-ctx.Done():
			return known
		case <-tick:
			if t, err := j.Client.Topic(ctx, j.Topic); err == nil && len(t.Partitions) > known {
				return len(t.Partitions)
			}
		}
	}
}
