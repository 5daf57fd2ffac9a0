package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"tumble/engine/internal/kafka"
)

func (r *rig) tap(partition int32, second int64, gate string) {
	r.Produce(r.t, r.prefix+"taps", kafka.Outgoing{Partition: partition, Time: 1000 * second, Value: fmt.Appendf(nil, `{"gate":%q}`, gate)})
}

func newTapRig(t *testing.T, idle string) *rig {
	t.Parallel()
	r := newRig(t, tuning{})
	r.run("SET 'tumble.idle.timeout' = '%s';", idle)
	r.run("CREATE STREAM taps (gate STRING) WITH (kafka_topic='%staps', partitions=2, value_format='JSON');", r.prefix)
	return r
}

// A cue is something to do once a push query shows some rows.
type cue struct {
	rows string
	then func()
}

// play runs a push query until it has shown the rows of each cue in turn.
func (r *rig) play(sql string, cues ...cue) *outcome {
	r.t.Helper()
	o := r.watch(sql, func(o *outcome) bool {
		if len(cues) > 0 && strings.Join(o.rows(), "; ") == cues[0].rows {
			cues[0].then()
			cues = cues[1:]
		}
		return len(cues) == 0
	})
	if r.must(o.err); len(cues) > 0 {
		r.t.Errorf("%s\nshows %q, want %s", sql, o.rows(), cues[0].rows)
	}
	return o
}

func TestALiveTopNTakesBackARowThatIsOvertaken(t *testing.T) {
	r := newTapRig(t, "never")
	r.tap(0, 1, "old")
	r.play("SELECT gate, COUNT(*) AS n FROM taps GROUP BY gate ORDER BY n DESC, gate LIMIT 2 EMIT CHANGES;",
		cue{``, func() { r.tap(0, 1, "b"); r.tap(1, 1, "c"); r.tap(1, 1, "d") }},
		cue{`"b" 1; "c" 1`, func() { r.tap(0, 1, "d") }},
		cue{`"d" 2; "b" 1`, func() { r.tap(1, 1, "a") }},
		cue{`"d" 2; "a" 1`, func() {}})
}

func TestARecordForAWindowThatClosedWhileItsPartitionWasIdleIsLate(t *testing.T) {
	r := newTapRig(t, "20ms")
	o := r.play("SELECT WINDOWSTART, COUNT(*) FROM taps WINDOW TUMBLING (SIZE 10 SECONDS) EMIT FINAL;",
		cue{``, func() { r.tap(0, 1, "a"); r.tap(0, 12, "a") }},
		cue{`0 1`, func() { r.tap(1, 2, "a"); r.tap(1, 13, "a"); r.tap(1, 25, "a") }},
		cue{`0 1; 10000 2`, func() {}})
	if o.progress.Late != 1 {
		t.Errorf("want 1 late record: %q", o.remarks())
	}
}

func TestAWindowThatIdlenessClosedStaysClosedAfterARestart(t *testing.T) {
	r := newTapRig(t, "20ms")
	r.run("SET 'commit.interval.ms' = '10';")
	r.run("CREATE TABLE busy AS SELECT gate, COUNT(*) AS n FROM taps WINDOW TUMBLING (SIZE 10 SECONDS) GROUP BY gate EMIT FINAL;")
	r.tap(0, 1, "a")
	r.tap(0, 12, "a")
	r.run("SELECT n FROM busy EMIT CHANGES LIMIT 1;")
	r.restart()
	r.tap(1, 2, "a")
	r.tap(1, 3, "b")
	o := r.run("SELECT * FROM busy;")
	r.sameLines("busy", o.rows(), []string{`"a" 0 10000 1`})
	if !anyLineHas(o.remarks(), "2 late records") {
		t.Errorf("want 2 late records: %q", o.remarks())
	}
}

func TestAnotherSessionCanTerminateAPushQuery(t *testing.T) {
	r := newTapRig(t, "never")
	o := r.watch("SELECT * FROM taps EMIT CHANGES;", func(o *outcome) bool {
		listed, other := new(outcome), r.engine.NewSession()
		collect := func(e Event) error {
			listed.add(e)
			return nil
		}
		if r.must(other.Run(t.Context(), "SHOW QUERIES;", collect)); anyLineHas(listed.rows(), o.header.QueryID+`" "PUSH"`) {
			r.must(other.Run(t.Context(), "TERMINATE "+o.header.QueryID+";", collect))
		}
		return false
	})
	if r.must(o.err); !anyLineHas(o.remarks(), "was terminated") {
		t.Errorf("the query ended with %q", o.remarks())
	}
	r.sameLines("SHOW QUERIES", r.run("SHOW QUERIES;").rows(), nil)
}

func TestTwoDataFoldersDoNotFenceEachOther(t *testing.T) {
	first := newTapRig(t, "never")
	second := &rig{Broker: first.Broker, t: t, dataDir: t.TempDir(), prefix: first.prefix}
	second.open()
	defer func() { second.must(second.engine.Close()) }()
	second.session = second.engine.NewSession()
	second.run("CREATE STREAM taps (gate STRING) WITH (kafka_topic='%staps', value_format='JSON');", first.prefix)
	rigs := []*rig{first, second}
	for i, r := range rigs {
		r.run("CREATE TABLE counts WITH (kafka_topic='%s%d') AS SELECT gate, COUNT(*) AS n FROM taps GROUP BY gate;", r.prefix, i)
	}
	for _, want := range []string{"1", "2", "3"} {
		first.tap(0, 1, "a")
		for _, r := range rigs {
			o := r.run("SELECT n FROM counts;")
			if !slices.Equal(o.rows(), []string{want}) || anyLineHas(o.remarks(), "out of date") {
				t.Errorf("got %q and %q, want %s", o.rows(), o.remarks(), want)
			}
		}
	}
}
