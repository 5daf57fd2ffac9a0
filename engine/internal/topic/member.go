package topic

import (
	"context"
	"errors"
	"time"

	"tumble/engine/internal/kafka"
)

// commitEvery bounds how much a member that is killed leaves to be read again.
const commitEvery = 200 * time.Millisecond

// readAsMember reads the partitions that the group hands out, turn after turn.
// An offset is committed only after all before it has been delivered.
func (j *Job) readAsMember(ctx context.Context, f *feed) error {
	ready := false
	return j.Client.JoinGroup(ctx, f.Group, j.Topic, func(ctx context.Context, claim *kafka.Claim) error {
		spans, err := j.resume(ctx, f.ReadOptions, claim)
		if err == nil && !ready {
			ready, err = true, f.deliver(nil)
		}
		if err != nil {
			return err
		}
		if len(spans) == 0 {
			j.Notice("The other members of %s hold every partition of %s.", f.Group, j.Topic)
			if f.Follow {
				<-ctx.Done()
			}
			return ctx.Err()
		}
		return j.readClaim(ctx, f, claim, spans)
	})
}

// readClaim commits when a partition has caught up, at its end, and otherwise
// only now and then: a round trip for each batch would set the pace.
func (j *Job) readClaim(ctx context.Context, f *feed, claim *kafka.Claim, spans []kafka.Span) error {
	pending, due := map[int32]int64{}, time.Now().Add(commitEvery)
	commit := func() error {
		err := claim.Commit(ctx, pending)
		if err != nil {
			j.Notice("The last records could not be committed, and %s may read them again.", f.Group)
		}
		clear(pending)
		due = time.Now().Add(commitEvery)
		return err
	}
	err := j.scan(ctx, spans, func(partition int32, b *kafka.Batch) error {
		used, err := f.offerBatch(j, partition, b)
		switch {
		case used == len(b.Records):
			pending[partition] = b.Next
		case used > 0:
			pending[partition] = b.Records[used].Offset
		}
		if err == nil && (b.Next >= b.Stable || time.Now().After(due)) {
			return commit()
		}
		return err
	})
	if failed := commit(); failed != nil && !errors.Is(failed, kafka.ErrRebalanced) {
		return failed
	}
	return err
}

// resume returns what to read of the claimed partitions. Where the group has no
// offset it commits the start at once: otherwise what arrives before the next
// member takes over would be skipped.
func (j *Job) resume(ctx context.Context, o ReadOptions, claim *kafka.Claim) ([]kafka.Span, error) {
	offsets, err := j.Client.GroupOffsets(ctx, o.Group)
	if err != nil {
		return nil, err
	}
	ranges, err := j.ranges(ctx)
	if err != nil {
		return nil, err
	}
	var spans []kafka.Span
	starts := map[int32]int64{}
	for _, p := range claim.Partitions {
		if int(p) >= len(ranges) {
			return nil, kafka.ErrRebalanced // the topic was made anew
		}
		r := ranges[p]
		s := j.spanFor(o, int(p), r)
		switch at, ok := offsets[j.Topic][p]; {
		case !ok:
			starts[p] = s.From
		case at < r.Start || at > r.End:
			j.Notice("%s stood at offset %d of partition %d, which now runs from %d to %d; it goes on from %[4]d.", o.Group, at, p, r.Start, r.End)
			s.From, starts[p] = r.Start, r.Start
		default:
			s.From, s.To = at, max(at, s.To)
		}
		spans = append(spans, s)
	}
	j.Done.Store(0)
	j.Total.Store(0)
	return spans, claim.Commit(ctx, starts)
}
