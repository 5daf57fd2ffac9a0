package function

import (
	"fmt"
	"math"
	"math/big"

	"tumble/engine/internal/value"
)

// moments is variance, deviation and correlation. Sums of squares are usually
// avoided because subtracting them loses digits; these are exact, so it does not.
type moments struct {
	column[momentSums]
	*statistic
}

// The sums in a momentSums. A statistic of one argument uses the first two.
const (
	sumX = iota
	sumXX
	sumY
	sumYY
	sumXY
	momentCount
)

type momentSums struct {
	count int64
	sums  [momentCount]exactSum
}

// A statistic is what a call makes of the sums.
type statistic struct {
	name      string
	sums      int // how many it uses
	compute   func(*momentSums) (result float64, defined bool)
	undefined value.Value
}

func bindStatistic(c *Call, compute func(*momentSums) (float64, bool)) (func() Accumulator, error) {
	s := &statistic{name: c.Name, sums: sumY, compute: compute, undefined: value.Double(0)}
	if len(c.Args) == 2 {
		s.sums, s.undefined = momentCount, value.Double(math.NaN())
	}
	if c.Widen {
		s.undefined = value.Null
	}
	return func() Accumulator { return &moments{statistic: s} }, nil
}

func statisticOf(compute func(*momentSums) (float64, bool)) []Overload {
	return []Overload{{Sig: "x DOUBLE -> DOUBLE", Aggregate: func(c *Call) (func() Accumulator, error) { return bindStatistic(c, compute) }}}
}

func (a *moments) Add(group int, args []value.Value, _ *Position) {
	a.cells[group].fold(args, 1, (*exactSum).add)
}

func (a *moments) Retract(group int, args []value.Value) {
	a.cells[group].fold(args, -1, (*exactSum).remove)
}

func (m *momentSums) fold(args []value.Value, rows int64, apply func(*exactSum, float64)) {
	if args[0].IsNull() || args[len(args)-1].IsNull() {
		return
	}
	product := func(sum int, a, b float64) {
		rounded := float64(a * b) // the conversion forbids fusing this with a later addition
		apply(&m.sums[sum], rounded)
		if isFinite(rounded) {
			apply(&m.sums[sum], math.FMA(a, b, -rounded))
		}
	}
	m.count += rows
	x := args[0].Float()
	apply(&m.sums[sumX], x)
	product(sumXX, x, x)
	if len(args) == 2 {
		y := args[1].Float()
		apply(&m.sums[sumY], y)
		product(sumYY, y, y)
		product(sumXY, x, y)
	}
}

func (a *moments) Merge(group int, from Accumulator, fromGroup int) {
	m, other := &a.cells[group], &from.(*moments).cells[fromGroup]
	m.count += other.count
	for i := range a.sums {
		m.sums[i].merge(other.sums[i])
	}
}

func (a *moments) Result(env *Env, group int) value.Value {
	m := &a.cells[group]
	if !m.sums[sumX].finite() || !m.sums[sumY].finite() {
		return value.Double(math.NaN())
	}
	if !m.sums[sumXX].finite() || !m.sums[sumYY].finite() {
		return env.Fail(fmt.Errorf("%s met a number whose square does not fit DOUBLE", a.name))
	}
	if result, defined := a.compute(m); defined {
		return value.Double(result)
	}
	return a.undefined
}

func (a *moments) Append(dst []byte, group int) []byte {
	m := &a.cells[group]
	dst = appendState(dst, m.count)
	for i := range a.sums {
		dst = m.sums[i].append(dst)
	}
	return dst
}

func (a *moments) Load(group int, src []byte) ([]byte, error) {
	r, m := readState(src), &a.cells[group]
	m.count = r.int()
	for i := range a.sums {
		m.sums[i] = r.exactSum()
	}
	return r.rest, r.err
}

// spread returns n·Σab − Σa·Σb, which is n² times the covariance.
func (m *momentSums) spread(a, b, ab int) *big.Float {
	products, sums := m.sums[ab].exact(), m.sums[a].exact()
	products.Mul(products, new(big.Float).SetInt64(m.count))
	return products.Sub(products, sums.Mul(sums, m.sums[b].exact()))
}

// variance divides by the number of values less some: 1 for a sample, 0 for a population.
func (m *momentSums) variance(less int64) (float64, bool) {
	if m.count <= less {
		return 0, false
	}
	by := big.NewFloat(float64(m.count) * float64(m.count-less))
	variance, _ := by.Quo(m.spread(sumX, sumX, sumXX), by).Float64()
	return max(variance, 0), true // a square that underflows can leave it below
}

func varianceOf(less int64) func(*momentSums) (float64, bool) {
	return func(m *momentSums) (float64, bool) { return m.variance(less) }
}

func deviationOf(less int64) func(*momentSums) (float64, bool) {
	return func(m *momentSums) (float64, bool) {
		variance, defined := m.variance(less)
		return math.Sqrt(variance), defined
	}
}

func (m *momentSums) correlation() (float64, bool) {
	x, y := m.spread(sumX, sumX, sumXX), m.spread(sumY, sumY, sumYY)
	if x.Sign() <= 0 || y.Sign() <= 0 {
		return 0, false
	}
	by := new(big.Float).SetPrec(128)
	by.Sqrt(by.Mul(x, y))
	r, _ := by.Quo(m.spread(sumX, sumY, sumXY), by).Float64()
	return r, true
}
