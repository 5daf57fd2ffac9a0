package engine

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// forSeeds runs a test on rigs of random tunings, whose streams of samples have random numbers of partitions.
func forSeeds(t *testing.T, seeds, clusters int, test func(r *rig, rng *rand.Rand, topic string, partitions int)) {
	t.Parallel()
	for seed := range seeds + clusters {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(uint64(seed), 0))
			tune, partitions := tuning{batchSize: oneOf(rng, 0, 1, 2, 17), memory: oneOf[int64](rng, 0, 2000, 30000)}, []int{1, 2, 5}[seed%3]
			if seed >= seeds {
				tune.nodes = 2 + seed%2
			}
			t.Logf("%d partitions, %+v", partitions, tune)
			r := newRig(t, tune)
			test(r, rng, r.sampleStream(partitions), partitions)
		})
	}
}

func (r *rig) sameLines(what string, got, want []string) {
	r.t.Helper()
	if slices.Equal(got, want) {
		return
	}
	only := func(a, b []string) []string {
		a = slices.DeleteFunc(slices.Clone(a), func(line string) bool { return slices.Contains(b, line) })
		return a[:min(len(a), 5)]
	}
	r.t.Errorf("%s\ngave %d rows, want %d; wrong: %q; missing: %q", what, len(got), len(want), only(got, want), only(want, got))
}

func TestRandomSnapshotsMatchTheReference(t *testing.T) {
	forSeeds(t, 6, 0, func(r *rig, rng *rand.Rand, topic string, partitions int) {
		samples := randomSamples(rng, 200, partitions)
		r.produceSamples(topic, samples)
		for range 20 {
			a := randomAggregation(rng, -1)
			r.sameLines(a.sql(), sortedLines(r.run("%s;", a.sql()).rows()), a.rows(samples, everyGroup))
			sql, want := randomListing(rng, samples)
			r.sameLines(sql, r.run("%s;", sql).rows(), want)
		}
	})
}

// randomListing returns a query whose rows are in order, and those rows.
func randomListing(rng *rand.Rand, all []sample) (sql string, rows []string) {
	where, limit, offset := randomTest(rng, 2), oneOf(rng, 1, 7, 500), oneOf(rng, 0, 3)
	samples := slices.DeleteFunc(slices.Clone(all), func(s sample) bool { return !where.is(s) })
	slices.SortFunc(samples, func(a, b sample) int {
		return cmp.Or(cmp.Compare(b.K, a.K), cmp.Compare(a.time, b.time), cmp.Compare(a.ID, b.ID))
	})
	over := "OVER (PARTITION BY k ORDER BY ROWTIME, id)"
	shape := oneOf(rng,
		clause[func(i, n int) string]{"id, v", func(i, _ int) string { return fmt.Sprint(samples[i].ID, " ", samples[i].v()) }},
		clause[func(i, n int) string]{"DISTINCT k, ROWTIME", func(i, _ int) string { return fmt.Sprintf("%q %d", samples[i].K, samples[i].time) }},
		clause[func(i, n int) string]{"ROW_NUMBER() " + over + ", LAG(v) " + over, func(i, n int) string {
			if n == 1 {
				return "1 null"
			}
			return fmt.Sprint(n, " ", samples[i-1].v())
		}})
	for i, n := 0, 1; i < len(samples); i, n = i+1, n+1 {
		if i > 0 && samples[i].K != samples[i-1].K {
			n = 1
		}
		rows = append(rows, shape.is(i, n))
	}
	order := "k DESC, ROWTIME, id"
	if strings.HasPrefix(shape.sql, "DISTINCT") {
		order, rows = "1 DESC, 2", slices.Compact(rows)
	}
	sql = fmt.Sprintf("SELECT %s FROM samples WHERE %s ORDER BY %s LIMIT %d OFFSET %d", shape.sql, where.sql, order, limit, offset)
	return sql, rows[min(offset, len(rows)):min(offset+limit, len(rows))]
}

// A keptTable is a table of a random aggregation.
type keptTable struct {
	aggregation
	name, create string
}

func (r *rig) createRandomTable(rng *rand.Rand, name string, partitions int) keptTable {
	table := keptTable{aggregation: randomAggregation(rng, oneOf[int64](rng, -1, 0, 25)), name: name}
	if table.window.gap > 0 && partitions > 1 {
		table.window.grace = -1 // whether a record finds a session to join depends on what other partitions have given
	}
	table.create = fmt.Sprintf("CREATE TABLE %s AS %s", name, table.sql())
	if table.window.final = table.window.grace >= 0 && rng.IntN(2) == 0; table.window.final {
		table.create += " EMIT FINAL"
	}
	cache := oneOf(rng, 0, 1000000)
	r.run("SET 'cache.max.bytes.buffering' = '%d';", cache)
	r.run("%s;", table.create)
	table.create += fmt.Sprint(" -- with a cache of ", cache)
	return table
}

// want gives the table's rows once it has read some samples.
func (table keptTable) want(samples []sample, partitions int) []string {
	clocks := make([]int64, partitions)
	for _, s := range samples {
		clocks[s.partition] = s.clock
	}
	return table.rows(samples, func(g *sampleGroup) bool {
		return !table.window.final || table.window.closed(g.end, slices.Min(clocks))
	})
}

func TestRandomTablesMatchTheReference(t *testing.T) {
	forSeeds(t, 9, 3*len(clusterTunings()), func(r *rig, rng *rand.Rand, topic string, partitions int) {
		samples := randomSamples(rng, 160, partitions)
		var tables []keptTable
		for read := 40; read <= len(samples); read += 40 {
			// The later tables begin with a backfill.
			tables = append(tables, r.createRandomTable(rng, fmt.Sprint("T", read), partitions))
			r.produceSamples(topic, samples[read-40:read])
			if rng.IntN(2) == 0 {
				r.failAt.Store(new(oneOf(rng, "none", "written", "staged", "committed")))
				r.restart()
			}
			for _, table := range tables {
				got := r.run("SELECT %s FROM %s;", table.columns(), table.name).rows()
				r.sameLines(table.create, sortedLines(got), table.want(samples[:read], partitions))
			}
		}
		for _, table := range tables {
			r.checkSink(table, table.want(samples, partitions))
		}
	})
}

// checkSink ends a table's query, so that its rows come from its topic.
func (r *rig) checkSink(table keptTable, want []string) {
	r.run("TERMINATE %s;", table.name)
	o := r.run("SELECT %s FROM %s;", table.columns(), table.name)
	r.sameLines("the topic of "+table.create, sortedLines(o.rows()), want)
	if table.window.final && o.progress.Read != int64(len(want)) {
		r.t.Errorf("%s\nwrote %d records for %d windows", table.create, o.progress.Read, len(want))
	}
}

func TestRandomPushQueriesMatchTheReference(t *testing.T) {
	forSeeds(t, 6, 0, func(r *rig, rng *rand.Rand, topic string, partitions int) {
		samples := randomSamples(rng, 200, partitions)
		r.produceSamples(topic, samples)
		for range 3 {
			a := randomAggregation(rng, oneOf[int64](rng, -1, 10))
			if a.window.gap > 0 && partitions > 1 {
				a.window.grace = -1
			}
			r.run("SET 'cache.max.bytes.buffering' = '%d';", oneOf(rng, 0, 1000000))
			want := a.rows(samples, everyGroup)
			o := r.watch(a.sql()+" EMIT CHANGES;", func(o *outcome) bool { return slices.Equal(sortedLines(o.rows()), want) })
			r.must(o.err)
			r.sameLines(a.sql(), sortedLines(o.rows()), want)
		}
	})
}

func TestAFailedCheckpointLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"written", "staged", "committed", "applied"} {
		for _, restart := range []bool{true, false} {
			t.Run(fmt.Sprintf("after=%s,restart=%t", step, restart), func(t *testing.T) {
				t.Parallel()
				failCheckpoints(newRig(t, tuning{batchSize: 7}), step, restart)
			})
		}
	}
}

// failCheckpoints makes a query's first checkpoint fail, and later ones, for each of two queries in turn.
func failCheckpoints(r *rig, step string, restart bool) {
	topic, samples := r.sampleStream(2), randomSamples(rand.New(rand.NewPCG(1, 1)), 120, 2)
	counts := aggregation{
		where: sampleTest{"TRUE", func(sample) bool { return true }}, window: windowing{size: 50, advance: 50, grace: -1}, aggregates: sampleAggregates[:3],
	}
	r.run("SET 'commit.interval.ms' = '10';")
	r.run("SET 'cache.max.bytes.buffering' = '0';")
	r.CreateTopic(r.t, r.prefix+"COUNTS", 2) // one that is not compacted keeps every update
	r.run("CREATE TABLE counts AS %s;", counts.sql())
	r.run("CREATE STREAM ids AS SELECT id FROM samples;")
	for i, name := range []string{"counts", "ids", "counts", "ids"} {
		r.run("PAUSE ALL;")
		r.produceSamples(topic, samples[30*i:30*i+30])
		select {
		case <-r.failures:
		default:
		}
		r.failAt.Store(&step)
		r.run("RESUME %s;", name)
		select {
		case <-r.failures:
		case <-time.After(time.Minute):
			r.t.Fatalf("no checkpoint of %s reached the step", name)
		}
		if restart {
			r.restart()
		}
		r.failAt.Store(nil)
		r.run("FLUSH;")
	}
	r.run("RESUME ALL;")
	r.sameLines("counts", sortedLines(r.run("SELECT %s FROM counts;", counts.columns()).rows()), counts.rows(samples, everyGroup))
	r.sameLines("ids", r.run("SELECT COUNT(*), COUNT(DISTINCT id) FROM ids;").rows(), []string{"120 120"})
	if updates := len(r.Read(r.t, r.prefix+"COUNTS")); updates != len(samples) {
		r.t.Errorf("%d records gave %d updates", len(samples), updates)
	}
}

func TestSeeksAndLookUpsReadLittle(t *testing.T) {
	t.Parallel()
	r := newRig(t, tuning{batchSize: 100})
	topic, samples := r.sampleStream(2), make([]sample, 4000)
	for i := range samples {
		samples[i] = sample{ID: int64(i), K: fmt.Sprint("k", i%20), partition: int64(i % 2), time: int64(i)}
	}
	r.produceSamples(topic, samples)
	r.run("CREATE TABLE counts AS SELECT k, COUNT(*) AS n FROM samples WINDOW TUMBLING (SIZE 40 MILLISECONDS) GROUP BY k;")
	for _, c := range []struct {
		from, want string
		most       int64
	}{
		{"samples WHERE ROWOFFSET > 1994", "10", 12},
		{"samples WHERE ROWPARTITION = 1 AND ROWOFFSET < 5", "5", 6},
		{"samples WHERE ROWTIME > 3989 AND k <> 'k19'", "9", 12},
		{topic + " WHERE ROWTIME >= 3990", "10", 12},
		{"(SELECT id FROM samples LIMIT 5)", "5", 1000},
		{"counts WHERE k = 'k1'", "100", 100},
		{"counts WHERE k = 'k1' AND WINDOWSTART = 400", "1", 3},
		{"counts WHERE k IN ('k1', 'k2') AND WINDOWSTART > 3800", "8", 12},
		{"counts WHERE k = 'k1' AND WINDOWEND <= 120", "3", 5},
		{"counts WHERE k = 'k1' AND WINDOWEND > 3900", "3", 5},
		{"counts WHERE WINDOWSTART >= 3960", "20", 60},
	} {
		o := r.run("SELECT COUNT(*) FROM %s;", c.from)
		if r.sameLines(c.from, o.rows(), []string{c.want}); o.progress.Read > c.most {
			t.Errorf("%s\nread %d records, want at most %d", c.from, o.progress.Read, c.most)
		}
	}
}

// Lanes stop looking for repeated keys after a partial that had few.
func TestKeysThatSeldomRepeatAreStillMerged(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs many records")
	}
	t.Parallel()
	r := newRig(t, tuning{})
	topic, samples := r.sampleStream(1), make([]sample, 90_000)
	for i := range samples {
		samples[i] = sample{ID: int64(i), K: fmt.Sprint("k", min(i, 70_000+i%10))}
	}
	r.produceSamples(topic, samples)
	const sizes = "SELECT n, COUNT(*) FROM (SELECT COUNT(*) AS n FROM samples GROUP BY k) GROUP BY n ORDER BY n;"
	r.sameLines(sizes, r.run(sizes).rows(), []string{"1 70000", "2000 10"})
}
