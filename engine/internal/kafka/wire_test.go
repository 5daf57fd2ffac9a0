package kafka_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tumble/engine/internal/kafka"
	"tumble/engine/internal/kafka/kafkatest"
)

// These tests serve bytes that neither broker can be made to send on demand.

// serve has each fetch of a new topic answered with the bytes for its offset and size.
func serve(t *testing.T, end int64, log func(offset int64, size int32) []byte) (*kafkatest.Broker, kafka.Span) {
	b := kafkatest.StartFake(t)
	topic := b.Topic(t, 1)
	b.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.Fake.KeepControl()
		asked := request.(*kmsg.FetchRequest).Topics[0].Partitions[0]
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.HighWatermark, partition.LastStableOffset = end, end
		partition.RecordBatches = log(asked.FetchOffset, asked.PartitionMaxBytes)
		reply := request.ResponseKind().(*kmsg.FetchResponse)
		reply.Topics = []kmsg.FetchResponseTopic{{Topic: topic, Partitions: []kmsg.FetchResponseTopicPartition{partition}}}
		return reply, nil, true
	})
	return b, spanOf(topic, 0, 0, end)
}

func encodeBatch(batch kmsg.RecordBatch, records ...kmsg.Record) []byte {
	for i, r := range records {
		r.OffsetDelta = int32(i)
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		batch.Records = r.AppendTo(batch.Records)
		batch.NumRecords, batch.LastOffsetDelta = int32(i+1), max(batch.LastOffsetDelta, int32(i))
	}
	batch.Magic, batch.ProducerID = 2, -1
	out := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(out[8:], uint32(len(out)-12))
	binary.BigEndian.PutUint32(out[17:], crc32.Checksum(out[21:], crc32.MakeTable(crc32.Castagnoli)))
	return out
}

func dataBatch(offset int64, value string) []byte {
	return encodeBatch(kmsg.RecordBatch{FirstOffset: offset}, kmsg.Record{Value: []byte(value)})
}

func emptyBatch(first, last int64) []byte {
	return encodeBatch(kmsg.RecordBatch{FirstOffset: first, LastOffsetDelta: int32(last - first)})
}

// Every size of fetch cuts the log somewhere else: in a header, in a record, after an empty batch.
func TestCutAndEmptyBatches(t *testing.T) {
	log := []struct {
		last  int64
		bytes []byte
	}{
		{4, emptyBatch(0, 4)}, {5, dataBatch(5, "a")}, {6, dataBatch(6, "b")}, {19, emptyBatch(10, 19)},
		{20, dataBatch(20, "a-longer-record")}, {29, emptyBatch(21, 29)}, {999_999, emptyBatch(30, 999_999)},
	}
	b, span := serve(t, 1_000_000, func(offset int64, size int32) (reply []byte) {
		for _, batch := range log {
			if batch.last >= offset {
				reply = append(reply, batch.bytes...)
			}
		}
		return reply[:min(len(reply), int(size))]
	})
	for size := int32(1); size < 300; size++ {
		got := readAll(t, readerWith(t, b, kafka.ReaderConfig{Spans: []kafka.Span{span}, FetchBytes: size}))
		same(t, offsetsOf(got[0]), []int64{5, 6, 20})
	}
}

func TestTimestampsOnTheWire(t *testing.T) {
	const micros, logAppendTime = 1_700_000_000_000_000, 8
	b, span := serve(t, 6, func(int64, int32) []byte {
		return slices.Concat(
			encodeBatch(kmsg.RecordBatch{FirstTimestamp: 7}, kmsg.Record{}, kmsg.Record{TimestampDelta64: micros - 7}),
			encodeBatch(kmsg.RecordBatch{FirstOffset: 2, FirstTimestamp: micros}, kmsg.Record{}, kmsg.Record{TimestampDelta64: 9 - micros}),
			encodeBatch(kmsg.RecordBatch{FirstOffset: 4, Attributes: logAppendTime, FirstTimestamp: 1, MaxTimestamp: 50},
				kmsg.Record{}, kmsg.Record{TimestampDelta64: 3}))
	})
	var times []int64
	for _, r := range readAll(t, readerOf(t, b, span))[0] {
		times = append(times, r.Time)
	}
	same(t, times, []int64{7, micros, micros, 9, 50, 50})
}

func legacyMessage(magic, attributes int8, offset, stamp int64, value []byte) []byte {
	out := (&kmsg.MessageV0{Offset: offset, Attributes: attributes, Value: value}).AppendTo(nil)
	if magic == 1 {
		out = (&kmsg.MessageV1{Offset: offset, Magic: 1, Attributes: attributes, Timestamp: stamp, Value: value}).AppendTo(nil)
	}
	binary.BigEndian.PutUint32(out[8:], uint32(len(out)-12))
	binary.BigEndian.PutUint32(out[12:], crc32.ChecksumIEEE(out[16:]))
	return out
}

func TestLegacyMessageSets(t *testing.T) {
	const gzipped, logAppendTime = 1, 8
	pair := func(magic int8, first, second int64) []byte {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := w.Write(append(legacyMessage(magic, 0, first, 11, []byte("x")), legacyMessage(magic, 0, second, 12, []byte("y"))...))
		succeeds(t, err)
		succeeds(t, w.Close())
		return packed.Bytes()
	}
	log := slices.Concat(
		legacyMessage(0, 0, 0, 0, []byte("skipped")),
		legacyMessage(0, gzipped, 2, 0, pair(0, 1, 2)),
		legacyMessage(1, 0, 3, 10, nil),
		legacyMessage(1, gzipped, 6, 12, pair(1, 0, 2)),
		legacyMessage(1, gzipped|logAppendTime, 8, 99, pair(1, 0, 1)),
		dataBatch(9, "new"))
	b, span := serve(t, 10, func(_ int64, size int32) []byte { return log[:min(len(log), int(size))] })
	span.From = 1
	x, y := []byte("x"), []byte("y")
	same(t, readAll(t, readerOf(t, b, span))[0], []kafka.Record{
		{Offset: 1, Time: -1, Value: x}, {Offset: 2, Time: -1, Value: y}, {Offset: 3, Time: 10},
		{Offset: 4, Time: 11, Value: x}, {Offset: 6, Time: 12, Value: y},
		{Offset: 7, Time: 99, Value: x}, {Offset: 8, Time: 99, Value: y}, {Offset: 9, Value: []byte("new")},
	})
}

func TestBadRepliesFailLoudly(t *testing.T) {
	const zstdCodec = 4
	damaged := dataBatch(0, "a")
	damaged[len(damaged)-2]++
	packer, err := zstd.NewWriter(nil)
	succeeds(t, err)
	// A frame states its size, so this one is refused before anything is unpacked.
	vast := packer.EncodeAll(make([]byte, 1<<17), nil)
	succeeds(t, packer.Close())
	binary.LittleEndian.PutUint32(vast[5:], 300<<20)
	for text, reply := range map[string][]byte{
		"gives nothing from offset 0":     nil,
		"damaged reply":                   damaged,
		"larger than the limit of 64 MiB": damaged[:len(damaged)-1],
		"more than the limit of 256 MiB":  encodeBatch(kmsg.RecordBatch{Attributes: zstdCodec, NumRecords: 1, Records: vast}),
	} {
		b, span := serve(t, 1, func(int64, int32) []byte { return reply })
		got, err := drain(limited(t), readerWith(t, b, kafka.ReaderConfig{Spans: []kafka.Span{span}, Patience: 20 * time.Millisecond}))
		says(t, err, span.Topic, text)
		same(t, len(got[0]), 0)
	}
}
