package engine

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"tumble/engine/internal/kafka"
)

// This file is the plain reference that random queries are compared with. It shares no code with the engine.

// A sample is one record of the stream that sampleStream declares.
type sample struct {
	ID int64  `json:"id"`
	K  string `json:"k"`
	V  *int64 `json:"v"`

	partition, offset, time int64
	clock                   int64 // the largest time in its partition, its own included
}

func (r *rig) sampleStream(partitions int) (topic string) {
	topic = r.prefix + "samples"
	r.run("SET 'auto.offset.reset' = 'earliest';")
	r.run("SET 'tumble.idle.timeout' = 'never';")
	r.run("CREATE STREAM samples (id BIGINT, k STRING, v INT) WITH (kafka_topic='%s', partitions=%d, value_format='JSON');", topic, partitions)
	return topic
}

// randomSamples come roughly in time order, each partition at a pace of its own.
func randomSamples(rng *rand.Rand, n, partitions int) []sample {
	samples, last := make([]sample, n), make([]sample, partitions)
	for i := range samples {
		p := rng.IntN(partitions)
		s := sample{ID: int64(i), K: fmt.Sprint("k", rng.IntN(1+rng.IntN(12))), partition: int64(p), offset: last[p].offset}
		s.time = max(0, last[p].clock+rng.Int64N(int64(8+4*p)))
		if rng.IntN(4) == 0 {
			s.time = max(0, s.time-rng.Int64N(90))
		}
		if rng.IntN(6) > 0 {
			s.V = new(rng.Int64N(41) - 20)
		}
		s.clock = max(s.time, last[p].clock)
		samples[i], last[p] = s, sample{offset: s.offset + 1, clock: s.clock}
	}
	return samples
}

func (r *rig) produceSamples(topic string, samples []sample) {
	records := make([]kafka.Outgoing, len(samples))
	for i, s := range samples {
		text, err := json.Marshal(s)
		r.must(err)
		records[i] = kafka.Outgoing{Partition: int32(s.partition), Time: s.time, Value: text}
	}
	r.Produce(r.t, topic, records...)
}

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// A clause is a piece of SQL and what it means.
type clause[F any] struct {
	sql string
	is  F
}

type sampleTest = clause[func(sample) bool]

// randomTest has no NOT, so that NULL can count as false.
func randomTest(rng *rand.Rand, depth int) sampleTest {
	if depth > 0 && rng.IntN(2) == 0 {
		a, b := randomTest(rng, depth-1), randomTest(rng, depth-1)
		return oneOf(rng,
			sampleTest{"(" + a.sql + " AND " + b.sql + ")", func(s sample) bool { return a.is(s) && b.is(s) }},
			sampleTest{"(" + a.sql + " OR " + b.sql + ")", func(s sample) bool { return a.is(s) || b.is(s) }})
	}
	n := rng.Int64N(20)
	return oneOf(rng,
		sampleTest{"TRUE", func(sample) bool { return true }},
		sampleTest{"v IS NULL", func(s sample) bool { return s.V == nil }},
		sampleTest{fmt.Sprint("v < ", n), func(s sample) bool { return s.V != nil && *s.V < n }},
		sampleTest{"k <> 'k1'", func(s sample) bool { return s.K != "k1" }},
		sampleTest{fmt.Sprint("ROWOFFSET > ", n), func(s sample) bool { return s.offset > n }},
		sampleTest{fmt.Sprint(3*n, " >= ROWOFFSET"), func(s sample) bool { return 3*n >= s.offset }},
		sampleTest{fmt.Sprintf("ROWPARTITION IN (0, %d)", n%4), func(s sample) bool { return s.partition == 0 || s.partition == n%4 }},
		sampleTest{fmt.Sprint("ROWTIME >= ", 9*n), func(s sample) bool { return s.time >= 9*n }},
		sampleTest{fmt.Sprintf("ROWTIME BETWEEN %d AND %d", n, 20*n), func(s sample) bool { return s.time >= n && s.time <= 20*n }})
}

func (s sample) v() string {
	if s.V == nil {
		return "null"
	}
	return strconv.FormatInt(*s.V, 10)
}

type sampleAggregate = clause[func([]sample) string]

// overV makes an aggregate of the sorted values of v, which gives ifNone when there is none.
func overV(sql, ifNone string, of func([]int64) int64) sampleAggregate {
	return sampleAggregate{sql, func(group []sample) string {
		var values []int64
		for _, s := range group {
			if s.V != nil {
				values = append(values, *s.V)
			}
		}
		if slices.Sort(values); values == nil {
			return ifNone
		}
		return strconv.FormatInt(of(values), 10)
	}}
}

func sumOf(values []int64) (sum int64) {
	for _, v := range values {
		sum += v
	}
	return sum
}

var sampleAggregates = []sampleAggregate{
	{"COUNT(*)", func(group []sample) string { return strconv.Itoa(len(group)) }},
	overV("COUNT(v)", "0", func(v []int64) int64 { return int64(len(v)) }),
	overV("COALESCE(SUM(v), 0)", "0", sumOf),
	overV("MIN(v)", "null", slices.Min),
	overV("MAX(v)", "null", slices.Max),
	overV("COUNT(DISTINCT v)", "0", func(v []int64) int64 { return int64(len(slices.Compact(v))) }),
	overV("COUNT(*) FILTER (WHERE v >= 0)", "0", func(v []int64) int64 {
		negative, _ := slices.BinarySearch(v, 0)
		return int64(len(v) - negative)
	}),
	overV("PERCENTILE_DISC(v, 0.5)", "null", func(v []int64) int64 { return v[(len(v)-1)/2] }),
}

// A windowing is no window, sessions with a gap, or windows of a size.
type windowing struct {
	gap, size, advance int64
	grace              int64 // -1 if nothing is late
	final              bool
}

func randomWindowing(rng *rand.Rand, grace int64) windowing {
	size := 5 + rng.Int64N(60)
	return oneOf(rng, windowing{grace: -1}, windowing{gap: size / 2, grace: grace},
		windowing{size: size, advance: size, grace: grace}, windowing{size: size, advance: 4 + rng.Int64N(size-4), grace: grace})
}

func (w windowing) sql() string {
	var grace string
	if w.grace >= 0 {
		grace = fmt.Sprintf(", GRACE PERIOD %d MILLISECONDS", w.grace)
	}
	switch {
	case w.gap > 0:
		return fmt.Sprintf("WINDOW SESSION (%d MILLISECONDS%s)", w.gap, grace)
	case w.size == 0:
		return ""
	case w.size == w.advance:
		return fmt.Sprintf("WINDOW TUMBLING (SIZE %d MILLISECONDS%s)", w.size, grace)
	}
	return fmt.Sprintf("WINDOW HOPPING (SIZE %d MILLISECONDS, ADVANCE BY %d MILLISECONDS%s)", w.size, w.advance, grace)
}

func (w windowing) closed(end, clock int64) bool {
	if w.gap > 0 {
		return w.grace >= 0 && clock > end+w.gap+w.grace
	}
	return w.grace >= 0 && clock >= end+w.grace
}

type sampleGroup struct {
	key        string
	start, end int64
	members    []sample
}

// add puts a sample in each group that it belongs to and is not late for.
func (w windowing) add(groups []*sampleGroup, s sample) []*sampleGroup {
	if w.gap > 0 {
		return w.addToSession(groups, s)
	}
	for start := int64(0); start <= s.time; start += w.advance {
		if end := start + w.size; w.size == 0 || s.time < end && !w.closed(end, s.clock) {
			i := slices.IndexFunc(groups, func(g *sampleGroup) bool { return g.key == s.K && g.start == start })
			if i < 0 {
				i, groups = len(groups), append(groups, &sampleGroup{key: s.K, start: start, end: end})
			}
			groups[i].members = append(groups[i].members, s)
		}
		if w.size == 0 {
			break
		}
	}
	return groups
}

func (w windowing) addToSession(groups []*sampleGroup, s sample) []*sampleGroup {
	joined := &sampleGroup{s.K, s.time, s.time, []sample{s}}
	var others []*sampleGroup
	for _, g := range groups {
		if g.key != s.K || s.time < g.start-w.gap || s.time > g.end+w.gap {
			others = append(others, g)
			continue
		}
		if w.final && w.closed(g.end, s.clock) {
			return groups // that session has been given out
		}
		joined.start, joined.end, joined.members = min(joined.start, g.start), max(joined.end, g.end), append(joined.members, g.members...)
	}
	if w.closed(joined.end, s.clock) {
		return groups
	}
	return append(others, joined)
}

// An aggregation is a query that groups samples by k.
type aggregation struct {
	where      sampleTest
	window     windowing
	aggregates []sampleAggregate
	least      int // HAVING COUNT(*) >= least
}

func randomAggregation(rng *rand.Rand, grace int64) aggregation {
	a := aggregation{where: randomTest(rng, 2), window: randomWindowing(rng, grace), least: oneOf(rng, 0, 0, 2)}
	for range 1 + rng.IntN(3) {
		a.aggregates = append(a.aggregates, oneOf(rng, sampleAggregates...))
	}
	return a
}

// columns names the columns of rows.
func (a aggregation) columns() string {
	names := []string{"k"}
	if a.window.sql() != "" {
		names = append(names, "ws", "we")
	}
	for i := range a.aggregates {
		names = append(names, fmt.Sprint("a", i))
	}
	return strings.Join(names, ", ")
}

func (a aggregation) sql() string {
	items := "k"
	if a.window.sql() != "" {
		items += ", WINDOWSTART AS ws, WINDOWEND AS we"
	}
	for i, aggregate := range a.aggregates {
		items += fmt.Sprintf(", %s AS a%d", aggregate.sql, i)
	}
	sql := fmt.Sprintf("SELECT %s FROM samples %s WHERE %s GROUP BY k", items, a.window.sql(), a.where.sql)
	if a.least > 0 {
		sql += fmt.Sprint(" HAVING COUNT(*) >= ", a.least)
	}
	return sql
}

// rows gives the sorted rows of the groups that keep accepts.
func (a aggregation) rows(samples []sample, keep func(*sampleGroup) bool) (rows []string) {
	var groups []*sampleGroup
	for _, s := range samples {
		if a.where.is(s) {
			groups = a.window.add(groups, s)
		}
	}
	for _, g := range groups {
		row := strconv.Quote(g.key)
		if a.window.sql() != "" {
			row += fmt.Sprintf(" %d %d", g.start, g.end)
		}
		for _, aggregate := range a.aggregates {
			row += " " + aggregate.is(g.members)
		}
		if len(g.members) >= a.least && keep(g) {
			rows = append(rows, row)
		}
	}
	return sortedLines(rows)
}

func everyGroup(*sampleGroup) bool { return true }
