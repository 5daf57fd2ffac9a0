package engine

import (
	"testing"

	"tumble/engine/internal/kafka"
)

func TestAnIdleInputThatWakesAfterItsMatchHasExpiredIsCountedLate(t *testing.T) {
	r := newTapRig(t, "1ms")
	r.run("SET 'auto.offset.reset' = 'earliest';")
	r.run("CREATE STREAM quiet (gate STRING) WITH (kafka_topic='%squiet', partitions=1, value_format='JSON');", r.prefix)
	r.tap(0, 1, "a")
	r.tap(0, 100, "b")
	wake := func() {
		r.Produce(t, r.prefix+"quiet", kafka.Outgoing{Time: 1000, Value: []byte(`{"gate":"a"}`)}, kafka.Outgoing{Time: 100_000, Value: []byte(`{"gate":"b"}`)})
	}
	o := r.play("SELECT l.gate, q.gate FROM taps l LEFT JOIN quiet q WITHIN 1 SECOND GRACE PERIOD 0 SECONDS ON l.gate = q.gate EMIT CHANGES;",
		cue{`"a" null`, wake},
		cue{`"a" null; "b" "b"`, func() {}})
	if o.progress.Late != 1 {
		t.Errorf("%d records were late, want 1", o.progress.Late)
	}
}
