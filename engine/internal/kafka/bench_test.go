package kafka_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"tumble/engine/internal/kafka"
	"tumble/engine/internal/kafka/kafkatest"
)

const loadRecords, loadPartitions = 100_000, 4

// load returns JSON records of about 125 bytes.
func load() []kafka.Outgoing {
	records := make([]kafka.Outgoing, loadRecords)
	for i := range records {
		records[i] = kafka.Outgoing{Partition: int32(i % loadPartitions), Time: int64(i), Value: fmt.Appendf(nil,
			`{"id":%d,"gate":"gate-%d","kind":"entry","amount":%d.25,"note":"a few words that bring it up to the usual size"}`, i, i*7919%1000, i%977)}
	}
	return records
}

func scan(t testing.TB, b *kafkatest.Broker, topic string, end int64) {
	var spans []kafka.Span
	for p := range int32(loadPartitions) {
		spans = append(spans, spanOf(topic, p, 0, end))
	}
	r, total := readerOf(t, b, spans...), int64(0)
	for {
		batch, err := r.Poll(t.Context())
		if errors.Is(err, io.EOF) {
			same(t, total, end*loadPartitions)
			return
		}
		succeeds(t, err)
		total += int64(len(batch.Records))
	}
}

// The count includes sarama and the broker in the process.
func TestNoAllocationPerRecord(t *testing.T) {
	b, records := kafkatest.StartFake(t), load()
	topic := b.Topic(t, loadPartitions)
	w := writerOf(t, b, kafka.WriterConfig{Topic: topic})
	writing := testing.AllocsPerRun(1, func() { write(t, w, records) })
	reading := testing.AllocsPerRun(1, func() { scan(t, b, topic, loadRecords/loadPartitions) })
	if max(writing, reading) > loadRecords/20 {
		t.Errorf("%d records took %.0f allocations to write and %.0f to read", loadRecords, writing, reading)
	}
}

func BenchmarkWrite(b *testing.B) {
	broker, records := kafkatest.Start(b), load()
	w := writerOf(b, broker, kafka.WriterConfig{Topic: broker.Topic(b, loadPartitions)})
	for b.Loop() {
		write(b, w, records)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*loadRecords), "ns/record")
}

func BenchmarkRead(b *testing.B) {
	const loads = 10
	broker, records := kafkatest.Start(b), load()
	topic := broker.Topic(b, loadPartitions)
	for range loads {
		broker.Produce(b, topic, records...)
	}
	for b.Loop() {
		scan(b, broker, topic, loads*loadRecords/loadPartitions)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*loads*loadRecords), "ns/record")
}

// BenchmarkCheckpoint is the time from a small write until it can be read.
func BenchmarkCheckpoint(b *testing.B) {
	broker := kafkatest.Start(b)
	topic := broker.Topic(b, 1)
	w := writerOf(b, broker, kafka.WriterConfig{Topic: topic, TransactionalID: topic})
	for b.Loop() {
		last := write(b, w, words(0, "a"))
		succeeds(b, commit(b, w, topic, "epoch"))
		succeeds(b, broker.Client.AwaitStable(b.Context(), topic, last))
	}
}
