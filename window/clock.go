package window

// A Clock is the largest time that a partition has had.
type Clock struct {
	Time int64 // NoTime until it has had a record
	// Idle is set if the partition has nothing to read, and has had nothing for a while.
	Idle bool
}

// Leading returns the index of the clock that closes windows: the slowest of
// those that are not idle, or the largest if all are. There must be a clock.
func Leading(clocks []Clock) int {
	slowest, largest := -1, 0
	for i, c := range clocks {
		if !c.Idle && (slowest < 0 || c.Time < clocks[slowest].Time) {
			slowest = i
		}
		if c.Time > clocks[largest].Time {
			largest = i
		}
	}
	if slowest < 0 {
		return largest
	}
	return slowest
}
