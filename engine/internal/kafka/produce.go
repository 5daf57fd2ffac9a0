package kafka

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"
)

const (
	// fullBatch is where a batch is cut, even if the topic takes more: readers fetch whole batches.
	fullBatch = 512 << 10
	// fullRequest is where a request stops taking the batches of further partitions.
	fullRequest = 4 << 20
	// worthPacking is the size from which lz4 saves about the time that it costs.
	worthPacking = 16 << 10
)

// A queue is one partition's share of a Write.
type queue struct {
	records  []int32 // indexes into the Write's records
	sent     int     // how many of them are acknowledged
	sequence int32   // of the next record
	last     int64   // the last offset acknowledged
}

func (q *queue) empty() bool { return q.sent == len(q.records) }

// cut returns the next batch. It is the same one until that is acknowledged,
// which is what lets the broker tell a retry from new records.
func (q *queue) cut(records []Outgoing, limit int) (batch []int32, size int) {
	waiting := q.records[q.sent:]
	base := records[waiting[0]].Time
	size = batchOverhead
	for i, index := range waiting {
		n := records[index].size(i, base)
		if i > 0 && size+n > limit {
			return waiting[:i], size
		}
		size += n
	}
	return waiting, size
}

func (q *queue) acknowledge(count int, firstOffset int64) {
	q.sent += count
	q.sequence = (q.sequence + int32(count)) & math.MaxInt32
	q.last = firstOffset + int64(count) - 1
}

// drain sends the partitions' queues to their leader, a batch of each at a time.
func (w *Writer) drain(ctx context.Context, addr string, records []Outgoing, partitions []int32) error {
	for len(partitions) > 0 {
		if err := w.produce(ctx, addr, records, partitions); err != nil {
			return err
		}
		partitions = w.unsent(partitions)
	}
	return nil
}

func (w *Writer) produce(ctx context.Context, addr string, records []Outgoing, partitions []int32) error {
	// Later versions are flexible, and for those sarama encodes each batch once more.
	request := &sarama.ProduceRequest{Version: 8, RequiredAcks: w.acks, Timeout: int32(brokerTimeout.Milliseconds())}
	if w.txn != nil {
		request.TransactionalID = &w.txn.id
	}
	s := scratches.Get().(*scratch)
	defer s.release()
	var counts []int
	for total := 0; total < fullRequest && len(counts) < len(partitions); {
		p := partitions[len(counts)]
		indexes, size := w.queues[p].cut(records, min(w.limits.batchBytes, fullBatch))
		batch := s.batch(records, indexes)
		batch.ProducerID, batch.ProducerEpoch, batch.IsTransactional = w.producer.id, w.producer.epoch, w.txn != nil
		if w.producer.id >= 0 {
			batch.FirstSequence = w.queues[p].sequence
		}
		batch.Codec = w.codec(size)
		request.AddBatch(w.name, p, batch)
		counts, total = append(counts, len(indexes)), total+size
	}
	reply, err := send(ctx, w.pool, addr, (*sarama.Broker).Produce, request)
	if err != nil {
		return err
	}
	for i, count := range counts {
		offset, refusal := w.outcome(reply, partitions[i])
		if refusal == nil {
			w.queues[partitions[i]].acknowledge(count, offset)
		}
		err = worse(err, refusal)
	}
	return err
}

// codec leaves a batch as it is if it is small, or so near the topic's limit
// that lz4's framing around bytes that do not shrink could take it over.
func (w *Writer) codec(size int) sarama.CompressionCodec {
	if size < worthPacking || size+size/256 > w.limits.batchBytes {
		return sarama.CompressionNone
	}
	return sarama.CompressionLZ4
}

// outcome returns the first offset of the batch that was sent to a partition.
func (w *Writer) outcome(reply *sarama.ProduceResponse, partition int32) (int64, error) {
	if w.acks == sarama.NoResponse {
		return 0, nil
	}
	block := reply.GetBlock(w.name, partition)
	if block == nil {
		return 0, errNoAnswer
	}
	return block.Offset, replyError(block.Err, block.ErrorMessage)
}

// A scratch holds sarama's form of the records of one request.
type scratch struct {
	records slab[sarama.Record]
	headers slab[sarama.RecordHeader]
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (s *scratch) release() {
	s.records.reset()
	s.headers.reset()
	scratches.Put(s)
}

func (s *scratch) batch(records []Outgoing, indexes []int32) *sarama.RecordBatch {
	base := records[indexes[0]].Time
	latest := base
	out := s.records.take(len(indexes))
	for i, index := range indexes {
		in, r := &records[index], out[i]
		latest = max(latest, in.Time)
		r.OffsetDelta, r.TimestampDelta = int64(i), time.Duration(in.Time-base)*time.Millisecond
		r.Key, r.Value = in.Key, in.Value
		if len(in.Headers) == 0 {
			continue
		}
		r.Headers = s.headers.take(len(in.Headers))
		for j, h := range in.Headers {
			if h.Key == nil {
				h.Key = []byte{} // Kafka refuses a null here
			}
			*r.Headers[j] = sarama.RecordHeader(h)
		}
	}
	return &sarama.RecordBatch{
		Version: 2, PartitionLeaderEpoch: -1, FirstSequence: -1, LastOffsetDelta: int32(len(out) - 1),
		FirstTimestamp: stampOf(base), MaxTimestamp: stampOf(latest), Records: out,
	}
}

// stampOf is the inverse of unixMilli.
func stampOf(millis int64) time.Time {
	if millis < 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

// A slab gives out pointers to zero values without allocating each.
type slab[T any] struct {
	items []*T
	used  int
}

func (s *slab[T]) take(n int) []*T {
	if missing := s.used + n - len(s.items); missing > 0 {
		fresh := make([]T, max(missing, len(s.items)/2))
		s.items = slices.Grow(s.items, len(fresh))
		for i := range fresh {
			s.items = append(s.items, &fresh[i])
		}
	}
	s.used += n
	return s.items[s.used-n : s.used]
}

func (s *slab[T]) reset() {
	var zero T
	for _, item := range s.items[:s.used] {
		*item = zero
	}
	s.used = 0
}
