package topic

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"tumble/engine/internal/kafka"
	"tumble/engine/internal/load"
)

// Load sends the records of a file; timed says that they have times of their
// own. A new topic gets that many partitions (0: the broker's default) and
// keeps its records for ever. If the broker would refuse one record, none is sent.
func (j *Job) Load(ctx context.Context, records []load.Record, timed bool, partitions int32) (err error) {
	created, err := j.ensure(ctx, kafka.TopicSpec{Name: j.Topic, Partitions: partitions, Config: map[string]string{"retention.ms": "-1"}})
	if err != nil {
		return err
	}
	writer, err := j.Client.NewWriter(ctx, kafka.WriterConfig{Topic: j.Topic})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, writer.Close()) }()
	if partitions != 0 && int(partitions) != writer.Partitions() {
		return fmt.Errorf("%s exists with %s (leave out --partitions, or drop the topic)", j.Topic, Plural(int64(writer.Partitions()), "partition"))
	}
	outgoing, err := address(writer, records, timed)
	if err != nil && created {
		j.Notice("Topic %s is deleted again.", j.Topic)
		return errors.Join(err, j.Client.DeleteTopic(ctx, j.Topic))
	}
	if err == nil && !created && len(outgoing) > 0 {
		err = j.warn(ctx, outgoing[0].Time, timed)
	}
	j.Total.Store(int64(len(outgoing)))
	for err == nil && len(outgoing) > 0 {
		n := 0
		for size := 0; n < len(outgoing) && size < 4*blockBytes; n++ {
			size += len(outgoing[n].Key) + len(outgoing[n].Value)
		}
		err, outgoing = j.write(ctx, writer, outgoing[:n]), outgoing[n:]
		j.Done.Store(j.Records.Load())
	}
	return err
}

// address gives each record its partition and time. Those without keys are
// dealt out in turn, so that all partitions move through time together.
func address(w *kafka.Writer, records []load.Record, timed bool) ([]kafka.Outgoing, error) {
	now := time.Now().UnixMilli()
	outgoing := make([]kafka.Outgoing, len(records))
	for i, r := range records {
		out := &outgoing[i]
		*out = kafka.Outgoing{Partition: int32(i % w.Partitions()), Time: now, Key: r.Key, Value: r.Value}
		if timed {
			out.Time = r.Time
		}
		if r.Key != nil {
			out.Partition = kafka.PartitionOf(r.Key, w.Partitions())
		}
		if err := w.Refuses(out); err != nil {
			return nil, fmt.Errorf("line %d: %w", r.Line, err)
		}
	}
	return outgoing, nil
}

// warn says what an existing topic will do to records whose times begin at oldest.
func (j *Job) warn(ctx context.Context, oldest int64, timed bool) error {
	ranges, err := j.Client.Ranges(ctx, j.Topic)
	if err != nil {
		return err
	}
	for _, r := range ranges {
		if r.End > r.Start {
			j.Notice("%s is not empty: these records are added to what it holds.", j.Topic)
			break
		}
	}
	config, err := j.Client.TopicConfig(ctx, j.Topic)
	if err != nil {
		j.Notice("The retention of %s is unknown: %v.", j.Topic, err)
		return ctx.Err()
	}
	retention, _ := strconv.ParseInt(config["retention.ms"].Value, 10, 64)
	switch {
	case !timed:
	case config["message.timestamp.type"].Value == "LogAppendTime":
		j.Notice("%s has message.timestamp.type=LogAppendTime, so the broker replaces the records' times with its own.", j.Topic)
	case retention > 0 && oldest < time.Now().UnixMilli()-retention && strings.Contains(config["cleanup.policy"].Value, "delete"):
		j.Notice("%s has retention.ms=%d and the records go back to %s, so Kafka may delete them within minutes. A topic that load creates keeps them.",
			j.Topic, retention, time.UnixMilli(oldest).UTC().Format(time.DateOnly))
	}
	return nil
}
