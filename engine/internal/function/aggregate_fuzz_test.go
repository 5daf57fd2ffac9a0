package function_test

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// Whatever loads as the state of an aggregate works as one.
func FuzzLoad(f *testing.F) {
	var calls []aggregateCall
	r := rand.New(rand.NewPCG(1, 1))
	for i, sql := range slices.Concat(retractingCalls, streamCalls) {
		c, err := compileAggregate(sql, sampleColumns, snapshot)
		if err != nil {
			f.Fatal(err)
		}
		records, a := sampleRecords(r, c), c.withGroups(1)
		addRecords(a, 0, records[:min(len(records), 3)]...)
		calls = append(calls, c)
		f.Add(uint8(i), a.Append(nil, 0))
	}
	f.Fuzz(func(t *testing.T, call uint8, stored []byte) {
		c := calls[int(call)%len(calls)]
		a := c.withGroups(2)
		if _, err := a.Load(0, stored); err == nil {
			reload(t, a, 0)
			a.Merge(1, a, 0)
			c.result(a, 1)
		}
	})
}
