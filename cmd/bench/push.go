package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// period is how long a rate or a latency is watched: 5 seconds at full size.
func period(d dataset) time.Duration {
	return min(max(time.Duration(d.records)*time.Microsecond, time.Second), 5*time.Second)
}

// percentiles adds the median and the 99th percentile of some waits.
func (f figures) percentiles(waits []time.Duration) figures {
	slices.Sort(waits)
	f[p50], f[p99] = waits[len(waits)/2].Seconds()*1000, waits[len(waits)*99/100].Seconds()*1000
	return f
}

func tumblePush(d dataset) entry {
	return push(tumble, d, func(t *trial, topic string) []string {
		return t.cli("--format", "json", "-e", declare(topic, d.format)+`SELECT id AS "id" FROM events EMIT CHANGES;`)
	})
}

func plainPush(d dataset) entry {
	return push("floor", d, func(t *trial, topic string) []string { return t.plain("follow", topic) })
}

// push times each record from the producer's input to the reader's output, on one clock.
func push(program string, d dataset, reader func(t *trial, topic string) []string) entry {
	const warmUp = liveRate
	return entry{program: program, label: program, run: func(t *trial) (figures, error) {
		topic := t.prefix + "-in"
		if err := t.create(topic, d.partitions); err != nil {
			return nil, err
		}
		arrived := make([]time.Time, warmUp+int(period(d)/liveEvery)*liveBurst)
		reached, count := make(chan struct{}, 2), 0
		p, err := start(command(t.ctx, reader(t, topic)...), func(line []byte) {
			if id, ok := number(line, "id"); ok && id < int64(len(arrived)) {
				arrived[id] = time.Now()
			}
			if count++; count == warmUp || count == len(arrived) {
				reached <- struct{}{}
			}
		})
		if err != nil {
			return nil, err
		}
		var sent []time.Time
		err = t.produce(d, topic, func(f *feed) (err error) {
			if err = f.upTo(warmUp); err == nil {
				err = p.until(reached)
			}
			if err == nil {
				sent, err = f.live(period(d))
			}
			return err
		})
		if err == nil {
			err = p.until(reached)
		}
		if p.stop(); err != nil {
			return nil, err
		}
		if count != len(arrived) || slices.ContainsFunc(arrived, time.Time.IsZero) {
			return nil, errors.New("wrong answer: the records did not each arrive once")
		}
		var waits []time.Duration
		for i, at := range arrived[warmUp:] {
			waits = append(waits, at.Sub(sent[i/liveBurst]))
		}
		return figures{}.percentiles(waits), nil
	}}
}

// until waits for a signal that should come before the process ends.
func (p *process) until(signal <-chan struct{}) error {
	select {
	case <-signal:
		return nil
	case <-p.ended:
		return cmp.Or(p.wait(), fmt.Errorf("%s ended too soon", p.Path))
	}
}

// firstAnswer times a new process, with a new data folder, to its exit after one row of a bare topic.
func firstAnswer(d dataset) entry {
	return entry{tumble, tumble, []dataset{d}, func(t *trial) (figures, error) {
		rows := 0
		f, err := t.measure(0, func([]byte) { rows++ }, t.cli("--format", "json", "-e", "SELECT * FROM `"+d.topic()+"` LIMIT 1;")...)
		if err == nil && rows != 1 {
			err = fmt.Errorf("wrong answer: %d rows, not 1", rows)
		}
		return f, err
	}}
}
