package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/IBM/sarama"
)

const (
	// A span starts with a small fetch, for a quick first row, and doubles it up to FetchBytes.
	firstFetchBytes   = 256 << 10
	defaultFetchBytes = 2 << 20
	// maxFetchBytes keeps a reply under sarama's limit.
	maxFetchBytes = 64 << 20
	// fullSpans bounds a reply to what this many spans may ask for.
	fullSpans = 4
	// longPoll is how long the broker holds a fetch for which it has nothing.
	longPoll = time.Second
	// blink is too short for a topic to be deleted, created and filled again.
	blink = time.Millisecond
)

// A fetch is one request to one leader.
type fetch struct {
	leader   string
	parts    []part
	byKey    map[partitionKey]bool
	wait     bool // every span is at the end of its partition
	heard    time.Time
	answered time.Time
	cancel   context.CancelFunc
}

type partitionKey struct {
	topic     string
	partition int32
}

// A part is one span's share of a fetch. The fetch's goroutine leaves the cursor alone.
type part struct {
	cursor  *cursor
	span    Span // from the offset to fetch
	topicID string
	bytes   int32

	answered bool
	block
	err error
}

// covers reports whether the fetch has a span of the cursor's partition.
func (f *fetch) covers(c *cursor) bool { return f.byKey[partitionKey{c.Topic, c.Partition}] }

// include adds a span, unless it has one of that partition: a request can name each only once.
func (f *fetch) include(c *cursor, topicID string) {
	if f.covers(c) {
		f.wait = f.wait && c.end >= 0 && c.next >= c.stable
		return
	}
	if f.byKey == nil {
		f.byKey, f.heard = map[partitionKey]bool{}, c.heard
	}
	f.byKey[partitionKey{c.Topic, c.Partition}] = true
	f.parts = append(f.parts, part{cursor: c, span: Span{c.Topic, c.Partition, c.next, c.To}, topicID: topicID, bytes: c.bytes})
	f.wait = f.wait && c.end >= 0 && c.next >= c.stable && c.failing.IsZero()
	if c.heard.Before(f.heard) {
		f.heard = c.heard
	}
	c.fetching = true
}

func (f *fetch) request() *sarama.FetchRequest {
	// A session epoch of -1 asks for no session.
	request := &sarama.FetchRequest{Version: 12, MinBytes: 1, Isolation: sarama.ReadCommitted, SessionEpoch: -1}
	if f.wait {
		request.MaxWaitTime = int32(longPoll.Milliseconds())
	}
	for i := range f.parts {
		p := &f.parts[i]
		request.AddBlock(p.span.Topic, p.span.Partition, p.span.From, p.bytes, -1)
		request.MaxBytes = max(request.MaxBytes, min(fullSpans*p.bytes, maxFetchBytes))
	}
	return request
}

// run makes the request, and leaves a block or an error in each part.
func (f *fetch) run(ctx context.Context, c *Client, silence time.Duration) {
	// A fetch names its topics, and cannot give their ids. The broker ends a long
	// poll when a topic is deleted, so only one that goes between two fetches can
	// be replaced unseen: after such a gap, the ids are checked too.
	away := time.Since(f.heard) > blink
	var reply *sarama.FetchResponse
	var topics *sarama.MetadataResponse
	err := c.pool.call(ctx, f.leader, silence, func(b *sarama.Broker) (err error) {
		reply, err = b.Fetch(f.request())
		if err == nil && (away || f.refused(reply)) {
			topics, err = b.GetMetadata(metadataRequest(f.topics()...))
		}
		return err
	})
	f.answered = time.Now()
	if err == nil {
		err = replyError(sarama.KError(reply.ErrorCode), nil)
	}
	if err == nil {
		f.read(reply)
		if topics != nil {
			err = f.verify(ctx, c, topics)
		}
	}
	if err != nil {
		for i := range f.parts {
			f.parts[i].err = err
		}
	}
}

func (f *fetch) refused(reply *sarama.FetchResponse) bool {
	return slices.ContainsFunc(f.parts, func(p part) bool {
		b := reply.GetBlock(p.span.Topic, p.span.Partition)
		return b != nil && b.Err != sarama.ErrNoError
	})
}

func (f *fetch) topics() []string {
	topics := map[string]bool{}
	for key := range f.byKey {
		topics[key.topic] = true
	}
	return slices.Collect(maps.Keys(topics))
}

func (f *fetch) read(reply *sarama.FetchResponse) {
	moved := false
	for i := range f.parts {
		p := &f.parts[i]
		switch b := reply.GetBlock(p.span.Topic, p.span.Partition); {
		case b == nil:
			if reply.ThrottleTime == 0 {
				p.err = errNoAnswer
			}
		case b.Err != sarama.ErrNoError:
			p.err = replyError(b.Err, nil)
		default:
			p.answered, p.block = true, readBlock(b, p.span.From, p.span.To)
			moved = moved || len(b.RecordsSet) > 0 && !p.cut || p.next > p.span.From
		}
	}
	// A span may get nothing because others filled the reply, but not if they got nothing too.
	for i := range f.parts {
		p := &f.parts[i]
		stuck := !moved && p.answered && p.span.From < min(p.stable, p.span.To)
		p.cut = p.cut && stuck
		switch {
		case p.cut && p.bytes == maxFetchBytes:
			p.err = permanentf("the batch at offset %d of partition %d is damaged, or larger than the limit of %d MiB",
				p.span.From, p.span.Partition, maxFetchBytes>>20)
		case stuck && !p.cut:
			p.err = fmt.Errorf("the broker at %s gives nothing from offset %d of partition %d, which ends at %d",
				f.leader, p.span.From, p.span.Partition, p.stable)
		}
	}
}

// verify checks that the topics are the ones first seen, and explains offsets that are out of range.
func (f *fetch) verify(ctx context.Context, c *Client, reply *sarama.MetadataResponse) error {
	m, err := c.view(reply)
	if err != nil {
		return err
	}
	layouts := map[string]layout{}
	for i := range f.parts {
		p := &f.parts[i]
		t, ok := layouts[p.span.Topic]
		if !ok {
			if t, err = m.findAgain(p.span.Topic, p.topicID); err != nil {
				return err
			}
			layouts[p.span.Topic] = t
		}
		if errors.Is(p.err, sarama.ErrOffsetOutOfRange) {
			p.explainRange(ctx, c, t)
		}
	}
	return nil
}

func (p *part) explainRange(ctx context.Context, c *Client, t layout) {
	ranges, err := c.ranges(ctx, t, []int32{p.span.Partition})
	if err != nil {
		p.err = err
		return
	}
	switch held, from := ranges[p.span.Partition], p.span.From; {
	case from >= p.span.To: // an empty span has lost nothing
		p.answered, p.block, p.err = true, block{next: from, stable: held.Stable, end: held.End}, nil
	case from < held.Start || from > held.End:
		p.err = &GoneError{Topic: t.Name, Partition: p.span.Partition, Offset: from, Start: held.Start, End: held.End}
	}
}

// nextSize returns the bytes to ask for next. It asks for fewer of records that
// are tiny or well compressed, since it is their decoded size that takes memory.
func (p *part) nextSize(limit int32) int32 {
	const smallest = 16 << 10
	budget := 4 * int(limit)
	switch {
	case p.cut:
		return min(2*p.bytes, maxFetchBytes)
	case p.weight > budget:
		return min(max(p.bytes/2, smallest), limit)
	case p.weight < budget/2:
		return min(2*p.bytes, limit)
	}
	return min(p.bytes, limit)
}
