package kafka_test

import (
	"context"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"tumble/engine/internal/kafka"
	"tumble/engine/internal/kafka/kafkatest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// limited returns a context that ends a test which would otherwise hang.
func limited(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func succeeds(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

// says checks that err is one line with all the given parts.
func says(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Fatalf("got error %v, want one line with %q", err, part)
		}
	}
}

// words makes a record of each word, for one partition.
func words(partition int32, text string) (records []kafka.Outgoing) {
	for word := range strings.FieldsSeq(text) {
		records = append(records, kafka.Outgoing{Partition: partition, Time: 1000, Value: []byte(word)})
	}
	return records
}

// committed returns the values in a topic, as words.
func committed(t testing.TB, b *kafkatest.Broker, topic string) string {
	t.Helper()
	var values []string
	for _, m := range b.Read(t, topic) {
		values = append(values, string(m.Value))
	}
	return strings.Join(values, " ")
}

func rangesOf(t testing.TB, b *kafkatest.Broker, topic string) []kafka.Range {
	t.Helper()
	ranges, err := b.Client.Ranges(limited(t), topic)
	succeeds(t, err)
	return ranges
}

func spanOf(topic string, partition int32, from, to int64) kafka.Span {
	return kafka.Span{Topic: topic, Partition: partition, From: from, To: to}
}

func readerWith(t testing.TB, b *kafkatest.Broker, config kafka.ReaderConfig) *kafka.Reader {
	r := b.Client.NewReader(config)
	t.Cleanup(func() { succeeds(t, r.Close()) })
	return r
}

func readerOf(t testing.TB, b *kafkatest.Broker, spans ...kafka.Span) *kafka.Reader {
	return readerWith(t, b, kafka.ReaderConfig{Spans: spans})
}

func writerOf(t testing.TB, b *kafkatest.Broker, config kafka.WriterConfig) *kafka.Writer {
	t.Helper()
	w, err := b.Client.NewWriter(limited(t), config)
	succeeds(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func write(t testing.TB, w *kafka.Writer, records []kafka.Outgoing) map[int32]int64 {
	t.Helper()
	last, err := w.Write(limited(t), records)
	succeeds(t, err)
	return last
}

// drain polls until an error, and returns the records of each span.
func drain(ctx context.Context, r *kafka.Reader) (map[int][]kafka.Record, error) {
	records := map[int][]kafka.Record{}
	for {
		batch, err := r.Poll(ctx)
		if err != nil {
			return records, err
		}
		records[batch.Span] = append(records[batch.Span], batch.Records...)
	}
}

func readAll(t testing.TB, r *kafka.Reader) map[int][]kafka.Record {
	t.Helper()
	records, err := drain(limited(t), r)
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return records
}

// nextWords polls until it has n records, and returns their values.
func nextWords(t testing.TB, r *kafka.Reader, n int) string {
	t.Helper()
	var records []kafka.Record
	for ctx := limited(t); len(records) < n; {
		batch, err := r.Poll(ctx)
		succeeds(t, err)
		records = append(records, batch.Records...)
	}
	return valuesOf(records)
}

func valuesOf(records []kafka.Record) string {
	var values []string
	for _, r := range records {
		values = append(values, string(r.Value))
	}
	return strings.Join(values, " ")
}

func offsetsOf(records []kafka.Record) (offsets []int64) {
	for _, r := range records {
		offsets = append(offsets, r.Offset)
	}
	return offsets
}
