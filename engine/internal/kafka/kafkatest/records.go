package kafkatest

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"testing"

	"tumble/engine/internal/kafka"
)

// A Message is a record with its partition.
type Message struct {
	Partition int32
	kafka.Record
}

// Produce writes records outside any transaction.
func (b *Broker) Produce(t testing.TB, topic string, records ...kafka.Outgoing) {
	t.Helper()
	w, err := b.Client.NewWriter(bounded(t), kafka.WriterConfig{Topic: topic})
	must(t, err)
	_, err = w.Write(bounded(t), records)
	must(t, errors.Join(err, w.Close()))
}

// Read returns a topic's committed records, by partition and then by offset.
func (b *Broker) Read(t testing.TB, topic string) []Message {
	t.Helper()
	var spans []kafka.Span
	for p, held := range b.ranges(t, topic) {
		spans = append(spans, kafka.Span{Topic: topic, Partition: int32(p), From: held.Start, To: held.Stable})
	}
	r := b.Client.NewReader(kafka.ReaderConfig{Spans: spans})
	defer func() { must(t, r.Close()) }()
	var messages []Message
	for ctx := bounded(t); ; {
		batch, err := r.Poll(ctx)
		if errors.Is(err, io.EOF) {
			slices.SortStableFunc(messages, func(a, b Message) int { return cmp.Compare(a.Partition, b.Partition) })
			return messages
		}
		must(t, err)
		for _, record := range batch.Records {
			messages = append(messages, Message{int32(batch.Span), record})
		}
	}
}

// A Txn is an open transaction, aborted when the test ends if not before.
// Producing after Commit opens another.
type Txn struct {
	t      testing.TB
	broker *Broker
	config kafka.WriterConfig
	writer *kafka.Writer
	last   map[int32]int64
}

// Begin starts a transaction on a topic.
func (b *Broker) Begin(t testing.TB, topic string) *Txn {
	t.Helper()
	config := kafka.WriterConfig{Topic: topic, TransactionalID: uniqueName()}
	w, err := b.Client.NewWriter(bounded(t), config)
	must(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return &Txn{t: t, broker: b, config: config, writer: w, last: map[int32]int64{}}
}

// Produce writes records in the transaction.
func (x *Txn) Produce(records ...kafka.Outgoing) {
	x.t.Helper()
	last, err := x.writer.Write(bounded(x.t), records)
	must(x.t, err)
	maps.Copy(x.last, last)
}

// Commit commits, and returns once the markers are written.
func (x *Txn) Commit() {
	x.t.Helper()
	x.end(func() error { return x.writer.Commit(bounded(x.t), "", nil, "") })
}

// Abort aborts, and returns once the markers are written.
func (x *Txn) Abort() {
	x.t.Helper()
	x.end(func() error {
		// Fencing aborts as Close does, but waits for however slow a broker.
		w, err := x.broker.Client.NewWriter(bounded(x.t), x.config)
		if err != nil {
			return err
		}
		return w.Close()
	})
}

// end watches the partitions' ends: another open transaction may hold their stable offsets back.
func (x *Txn) end(finish func() error) {
	x.t.Helper()
	before := x.broker.ranges(x.t, x.config.Topic)
	must(x.t, finish())
	await(x.t, "the markers", func() bool {
		now := x.broker.ranges(x.t, x.config.Topic)
		for p := range x.last {
			if now[p].End == before[p].End {
				return false
			}
		}
		return true
	})
	clear(x.last)
}

// Compacted returns a compacted topic of one partition, in which only the given
// offsets remain. Each record's key and value are its offset, as text, and its
// time is its offset in seconds. An aborted record and its marker follow the last.
func (b *Broker) Compacted(t testing.TB, keep ...int64) string {
	t.Helper()
	topic := b.TopicWith(t, 1, map[string]string{
		"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0",
	})
	last := slices.Max(keep)
	records := make([]kafka.Outgoing, last+1)
	for i := range last + 1 {
		text := strconv.AppendInt(nil, i, 10)
		records[i] = kafka.Outgoing{Time: i * 1000, Key: text, Value: text}
		if !slices.Contains(keep, i) {
			records[i].Key = strconv.AppendInt(nil, last, 10)
		}
	}
	b.Produce(t, topic, records[:last]...)
	b.Produce(t, topic, records[last])
	// The newest segment is never cleaned, so something unseen must start another.
	txn := b.Begin(t, topic)
	txn.Produce(kafka.Outgoing{Time: (last + 1) * 1000, Key: []byte("aborted")})
	txn.Abort()
	if !b.Real {
		b.Fake.Compact()
	}
	await(t, "compaction", func() bool { return len(b.Read(t, topic)) == len(keep) })
	return topic
}
