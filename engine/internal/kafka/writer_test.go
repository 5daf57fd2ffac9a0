package kafka_test

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"tumble/engine/internal/kafka"
	"tumble/engine/internal/kafka/kafkatest"
)

// metadataOf returns what a group committed for partition 0, or "none".
func metadataOf(t *testing.T, b *kafkatest.Broker, group, topic string) string {
	t.Helper()
	metadata, found, err := b.Client.CommittedMetadata(limited(t), group, topic, 0)
	succeeds(t, err)
	if !found {
		return "none"
	}
	return metadata
}

func commit(t testing.TB, w *kafka.Writer, topic, metadata string) error {
	return w.Commit(limited(t), topic, []kafka.SourceOffset{{Topic: topic, Offset: 1}}, metadata)
}

// numbered returns records that count up from first, spread over the partitions.
func numbered(first, count int, partitions int32) (records []kafka.Outgoing) {
	for n := first; n < first+count; n++ {
		records = append(records, kafka.Outgoing{Partition: int32(n) % partitions, Time: int64(n), Value: strconv.AppendInt(nil, int64(n), 10)})
	}
	return records
}

// countsUp checks that a partition's records are those of numbered: each once, and in order.
func countsUp(t *testing.T, got []kafka.Record, partition, partitions, total int) {
	t.Helper()
	same(t, len(got), total/partitions)
	for i, r := range got {
		same(t, string(r.Value), strconv.Itoa(i*partitions+partition))
	}
}

func holdsNumbered(t *testing.T, b *kafkatest.Broker, topic string, partitions, total int) {
	t.Helper()
	got := make([][]kafka.Record, partitions)
	for _, m := range b.Read(t, topic) {
		got[m.Partition] = append(got[m.Partition], m.Record)
	}
	for p := range got {
		countsUp(t, got[p], p, partitions, total)
	}
}

func TestPartitionOfAgreesWithSarama(t *testing.T) {
	reference := sarama.NewMurmur2Partitioner("")
	for n := range 200 {
		key := noise(n)
		want, err := reference.Partition(&sarama.ProducerMessage{Key: sarama.ByteEncoder(key)}, int32(n+1))
		succeeds(t, err)
		same(t, kafka.PartitionOf(key, n+1), want)
	}
}

func TestWriteSplitsBatches(t *testing.T) {
	b := kafkatest.Start(t)
	topic := b.TopicWith(t, 3, map[string]string{"max.message.bytes": "1000"})
	w := writerOf(t, b, kafka.WriterConfig{Topic: topic})
	same(t, w.Partitions(), 3)
	same(t, write(t, w, numbered(0, 3000, 3)), map[int32]int64{0: 999, 1: 999, 2: 999})
	same(t, write(t, w, nil), map[int32]int64{})
	same(t, write(t, w, numbered(3000, 1, 3)), map[int32]int64{0: 1000})
	write(t, w, numbered(3001, 2, 3))
	holdsNumbered(t, b, topic, 3, 3003)
}

// noise returns bytes that do not compress.
func noise(n int) []byte {
	out := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(out)
	return out
}

func TestCompressionNeverTakesABatchOverTheLimit(t *testing.T) {
	b := kafkatest.Start(t)
	topic := b.TopicWith(t, 1, map[string]string{"max.message.bytes": "20000"})
	var records []kafka.Outgoing
	for size := 19_928; size > 19_800; size -= 3 {
		records = append(records, kafka.Outgoing{Value: noise(size)})
	}
	b.Produce(t, topic, records...)
	for i, m := range b.Read(t, topic) {
		same(t, m.Value, records[i].Value)
	}
}

func TestManyPartitions(t *testing.T) {
	b := kafkatest.StartFake(t)
	const partitions = 1000
	topic := b.Topic(t, partitions)
	b.Produce(t, topic, numbered(0, 50*partitions, partitions)...)
	var spans []kafka.Span
	for p := range int32(partitions) {
		spans = append(spans, spanOf(topic, p, 0, 50))
	}
	got := readAll(t, readerWith(t, b, kafka.ReaderConfig{Spans: spans, FetchBytes: 10_000}))
	for p := range partitions {
		countsUp(t, got[p], p, partitions, 50*partitions)
	}
}

func TestAcks(t *testing.T) {
	b := kafkatest.Start(t)
	topic := b.Topic(t, 1)
	r := readerOf(t, b, spanOf(topic, 0, 0, kafka.Forever))
	for _, acks := range []string{"0", "1", "all"} {
		w := writerOf(t, b, kafka.WriterConfig{Topic: topic, Acks: acks})
		write(t, w, words(0, "a"))
		write(t, w, words(0, "b"))
		same(t, nextWords(t, r, 2), "a b")
		succeeds(t, w.Close())
	}
	_, err := b.Client.NewWriter(limited(t), kafka.WriterConfig{Topic: topic, Acks: "2"})
	says(t, err, "acks must be all, 1 or 0")
}

func TestRefusals(t *testing.T) {
	b := kafkatest.Start(t)
	topic := b.TopicWith(t, 1, map[string]string{"max.message.bytes": "1000", "cleanup.policy": "compact"})
	w, key := writerOf(t, b, kafka.WriterConfig{Topic: topic}), []byte("k")
	largest := kafka.Outgoing{Key: key, Value: make([]byte, 929)}
	for text, record := range map[string]kafka.Outgoing{
		"it takes 1001 bytes, and the limit is 1000": {Key: key, Value: make([]byte, 930)},
		"it has no key":                {},
		"has no partition 1":           {Key: key, Partition: 1},
		"-5, is not between the years": {Key: key, Time: -5},
	} {
		says(t, w.Refuses(&record), topic, text)
		_, err := w.Write(limited(t), []kafka.Outgoing{largest, record})
		same(t, kafka.Permanent(err), true)
	}
	same(t, write(t, w, []kafka.Outgoing{largest}), map[int32]int64{0: 0})
}

func TestRefusesTimesThatKafkaWould(t *testing.T) {
	b := kafkatest.Start(t)
	if !b.Real {
		t.Skip("only Apache Kafka limits timestamps")
	}
	topic := b.TopicWith(t, 1, map[string]string{"message.timestamp.before.max.ms": "7200000"})
	w := writerOf(t, b, kafka.WriterConfig{Topic: topic})
	at := func(d time.Duration) *kafka.Outgoing { return &kafka.Outgoing{Time: time.Now().Add(d).UnixMilli()} }
	says(t, w.Refuses(at(61*time.Minute)), "more than 1h0m0s ahead", "message.timestamp.after.max.ms")
	says(t, w.Refuses(at(-121*time.Minute)), "more than 2h0m0s ago")
	write(t, w, []kafka.Outgoing{*at(59 * time.Minute), *at(-time.Hour), {Time: -1}})
}

func TestCommitCarriesMetadata(t *testing.T) {
	b, ctx := kafkatest.Start(t), limited(t)
	topic := b.Topic(t, 2)
	same(t, metadataOf(t, b, topic, topic), "none")
	w := writerOf(t, b, kafka.WriterConfig{Topic: topic, TransactionalID: topic})
	succeeds(t, w.Commit(ctx, topic, nil, "nothing"))
	for epoch := range 5 {
		last := write(t, w, numbered(4*epoch, 4, 2))
		succeeds(t, commit(t, w, topic, strconv.Itoa(epoch)))
		same(t, metadataOf(t, b, topic, topic), strconv.Itoa(epoch))
		succeeds(t, b.Client.AwaitStable(ctx, topic, last))
		holdsNumbered(t, b, topic, 2, 4*epoch+4)
	}
	succeeds(t, commit(t, w, topic, "offsets alone"))
	same(t, metadataOf(t, b, topic, topic), "offsets alone")

	succeeds(t, b.Client.DeleteGroup(ctx, topic))
	succeeds(t, b.Client.DeleteGroup(ctx, topic))
	same(t, metadataOf(t, b, topic, topic), "none")
	err := commit(t, w, topic+"-gone", "")
	same(t, errors.Is(err, kafka.ErrNoTopic), true)
}

func TestFencing(t *testing.T) {
	b := kafkatest.Start(t)
	topic := b.Topic(t, 1)
	config := kafka.WriterConfig{Topic: topic, TransactionalID: topic}
	first := writerOf(t, b, config)
	write(t, first, words(0, "lost"))
	second := writerOf(t, b, config)
	last := write(t, second, words(0, "kept"))
	err := commit(t, first, topic, "first")
	same(t, errors.Is(err, kafka.ErrFenced) && !kafka.Permanent(err), true)
	_, again := first.Write(limited(t), words(0, "later"))
	same(t, again, err)
	succeeds(t, first.Close())

	succeeds(t, commit(t, second, topic, "second"))
	succeeds(t, b.Client.AwaitStable(limited(t), topic, last))
	same(t, committed(t, b, topic), "kept")
	same(t, metadataOf(t, b, topic, topic), "second")
}

func TestEmbeddedWriterEndsAnEarlierProcessTransaction(t *testing.T) {
	b := kafkatest.StartFake(t)
	topic := b.Topic(t, 2)
	write(t, writerOf(t, b, kafka.WriterConfig{Topic: topic, TransactionalID: "query@EARLIER1"}), words(0, "lost"))
	write(t, writerOf(t, b, kafka.WriterConfig{Topic: topic, TransactionalID: "query2@EARLIER1"}), words(1, "open"))
	c, err := kafka.Connect(limited(t), kafka.Config{Brokers: []string{b.Addr}, Embedded: true})
	succeeds(t, err)
	defer func() { succeeds(t, c.Close()) }()
	w := writerOf(t, &kafkatest.Broker{Client: c}, kafka.WriterConfig{Topic: topic, TransactionalID: "query"})
	write(t, w, words(0, "kept"))
	succeeds(t, commit(t, w, topic, ""))
	same(t, committed(t, b, topic), "kept")
	same(t, rangesOf(t, b, topic)[1], kafka.Range{Stable: 0, End: 1})
}

func TestWriteToDeletedTopic(t *testing.T) {
	b := kafkatest.Start(t)
	topic := b.Topic(t, 1)
	writers := []*kafka.Writer{
		writerOf(t, b, kafka.WriterConfig{Topic: topic}), writerOf(t, b, kafka.WriterConfig{Topic: topic, TransactionalID: topic}),
	}
	b.DeleteTopic(t, topic)
	for _, w := range writers {
		var err error
		// A leader may take one more write while it hears of the deletion.
		for err == nil {
			_, err = w.Write(limited(t), words(0, "a"))
		}
		same(t, errors.Is(err, kafka.ErrNoTopic), true)
	}
}
