package engine

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tumble/engine/internal/kafka"
	"tumble/engine/internal/kafka/kafkatest"
)

const countGates = "CREATE TABLE gates AS SELECT gate, COUNT(*) AS n FROM taps GROUP BY gate;"

// fails runs a statement whose error must hold some text, in which ... stands for anything.
func (r *rig) fails(sql, text string) {
	r.t.Helper()
	if o := r.watch(sql, func(*outcome) bool { return false }); o.err == nil || !anyLineHas([]string{o.err.Error()}, text) {
		r.t.Errorf("%.200s\ngave %.500v, want an error with: %s", sql, o.err, text)
	}
}

func (r *rig) shows(sql string, rows ...string) {
	r.t.Helper()
	r.sameSet(sql, r.run("%s", sql).rows(), rows)
}

func (r *rig) untilAQueryShows(text string) {
	r.t.Helper()
	r.until(text, func() bool { return anyLineHas(r.run("SHOW QUERIES;").rows(), text) })
}

func TestTopicsChangeUnderARunningQuery(t *testing.T) {
	r := newTapRig(t, "never")
	topic := r.prefix + "taps"
	r.run(countGates)
	r.tap(0, 1, "a")
	r.shows("SELECT * FROM gates;", `"a" 1`)
	r.AddPartitions(t, topic, 3)
	r.tap(2, 1, "a")
	r.shows("SELECT * FROM gates;", `"a" 2`)

	// The new topic is as long as the old, so offsets alone cannot show the change.
	r.DeleteTopic(t, topic)
	r.CreateTopic(t, topic, 3)
	for partition := range int32(6) {
		r.tap(partition%3, 2, "b")
	}
	r.untilAQueryShows(`"ERROR"`)
	r.fails("FLUSH;", topic)
	r.shows("SELECT * FROM gates;", `"a" 2`)
	r.run("REBUILD TABLE gates;")
	r.shows("SELECT * FROM gates;", `"b" 6`)

	r.run("PAUSE gates;")
	r.tap(0, 3, "lost")
	r.tap(0, 3, "c")
	r.DeleteRecords(t, topic, 0, 3)
	r.run("RESUME gates;")
	r.fails("FLUSH;", "RESUME...REBUILD TABLE GATES")
	r.run("REBUILD TABLE gates;")
	r.shows("SELECT * FROM gates;", `"b" 4`, `"c" 1`)
}

func TestAPanicEndsOnlyItsQuery(t *testing.T) {
	r := newTapRig(t, "never")
	var armed atomic.Bool
	armed.Store(true)
	r.engine.runtime.AtStep = func(string) error {
		if armed.Swap(false) {
			panic("a fault that the test injected")
		}
		return nil
	}
	r.run(countGates)
	r.tap(0, 1, "a")
	r.fails("FLUSH;", "GATES...internal error: a fault that the test injected")
	r.run("CREATE TABLE others AS SELECT gate, COUNT(*) AS n FROM taps GROUP BY gate;")
	r.tap(0, 1, "a")
	r.shows("SELECT * FROM others;", `"a" 1`)
	r.untilAQueryShows(`GATES..."ERROR"...a fault that the test injected`)
	r.run("RESUME gates;")
	r.shows("SELECT * FROM gates;", `"a" 2`)
}

func TestAClusterWithoutTransactions(t *testing.T) {
	t.Parallel()
	b := kafkatest.StartFake(t)
	refusal := kerr.TransactionalIDAuthorizationFailed
	if allFaults {
		refusal = kerr.CoordinatorNotAvailable // which is worth asking again, for ten seconds
	}
	b.Fake.ControlKey(int16(kmsg.FindCoordinator), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.Fake.KeepControl()
		reply := request.ResponseKind().(*kmsg.FindCoordinatorResponse)
		reply.ErrorCode = refusal.Code
		return reply, nil, true
	})
	r := folderRig(t, Config{Brokers: []string{b.Addr}, DataDir: t.TempDir()}, "")
	r.run("CREATE STREAM taps (gate STRING) WITH (kafka_topic='taps', partitions=1, value_format='JSON');")
	r.fails(countGates, "'processing.guarantee' = 'at_least_once'...'tumble.sink' = 'none'")
	r.runAll("SET 'tumble.sink' = 'none'; CREATE TABLE here AS SELECT gate, COUNT(*) AS n FROM taps GROUP BY gate; UNSET 'tumble.sink';")
	r.runAll("SET 'processing.guarantee' = 'at_least_once';" + countGates)
	r.tap(0, 1, "a")
	r.shows("SELECT * FROM here;", `"a" 1`)
	r.shows("SELECT * FROM gates;", `"a" 1`)
	r.sameSet("the sink", r.sinkValues("GATES"), []string{`{"N":1}`})
	if _, err := b.Client.Topic(t.Context(), "HERE"); err == nil {
		t.Error("the local table has a topic")
	}
}

// It counts the goroutines of the process, so it runs alone.
func TestCancelledQueriesLeaveNothing(t *testing.T) {
	b := kafkatest.StartFake(t)
	b.CreateTopic(t, "events", loadPartitions)
	b.Produce(t, "events", loadRecords(0, 3000)...)
	between := newRelay(t, b.Addr)
	r := folderRig(t, Config{Brokers: between.addrs, DataDir: t.TempDir(), Memory: 2000}, "")
	r.runAll("CREATE STREAM events (id BIGINT, k INT) WITH (kafka_topic='events', value_format='JSON');")
	queries := []string{
		"SELECT * FROM events EMIT CHANGES;", "SELECT k, COUNT(*) FROM events GROUP BY k EMIT CHANGES;", "PRINT events FROM BEGINNING;",
		"SELECT id, COUNT(*) FROM events GROUP BY id;", "SELECT * FROM events ORDER BY k;",
	}
	goroutines, files := runtime.NumGoroutine(), filesIn(r, r.engine.Dir())
	var running sync.WaitGroup
	for worker := range 5 {
		running.Go(func() {
			for i := range quickOrAll(6, 200) {
				cancelAfter(r, queries[(worker+i)%len(queries)], i%3)
			}
		})
	}
	running.Wait()
	// The client keeps a few connections for the next query. Each has goroutines in the broker and the relay.
	const idle = 8
	r.until("connections and goroutines to end", func() bool { return between.open.Load() <= idle && runtime.NumGoroutine() <= goroutines+5*idle })
	t.Logf("%d connections and %d goroutines, after %d", between.open.Load(), runtime.NumGoroutine(), goroutines)
	r.sameSet("the data folder", filesIn(r, r.engine.Dir()), files)
	r.shows("SHOW QUERIES;")
	r.must(r.engine.Close())
	r.until("Close to end the rest", func() bool { return between.open.Load() == 0 && runtime.NumGoroutine() <= goroutines })
}

func cancelAfter(r *rig, sql string, events int) {
	ctx, cancel := context.WithCancel(r.t.Context())
	defer cancel()
	session := r.engine.NewSession()
	_, err := session.Set("auto.offset.reset", "earliest")
	if err == nil {
		err = session.Run(ctx, sql, func(Event) error {
			if events--; events < 0 {
				cancel()
			}
			return nil
		})
	}
	if err != nil && !strings.Contains(err.Error(), context.Canceled.Error()) {
		r.t.Errorf("%s: %v", sql, err)
	}
}

func filesIn(r *rig, dir string) (names []string) {
	r.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, filepath.ToSlash(path[len(dir)+1:]))
		}
		return err
	}))
	return names
}

func TestARecordThatTheSinkRefusesIsCounted(t *testing.T) {
	r := newTapRig(t, "never")
	r.run("CREATE STREAM padded AS SELECT LPAD(gate, CAST(gate AS INT), 'x') AS gate FROM taps;")
	for _, size := range []int{2_000_000, 3} {
		r.Produce(t, r.prefix+"taps", kafka.Outgoing{Value: fmt.Appendf(nil, `{"gate":"%d"}`, size)})
	}
	o := r.run("SELECT * FROM padded;")
	if r.sameSet("padded", o.rows(), []string{`"xx3"`}); !anyLineHas(r.run("DESCRIBE padded EXTENDED;").rows(), "max.message.bytes") {
		t.Errorf("the limit is not named: %q", r.run("DESCRIBE padded EXTENDED;").rows())
	}
}
