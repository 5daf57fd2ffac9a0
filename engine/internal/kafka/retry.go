package kafka

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	// askPatience is how long a question is repeated; someone is usually waiting for the answer.
	askPatience = 10 * time.Second
	// writePatience outlasts the election of a new leader after a crash.
	writePatience = 30 * time.Second
)

// backOff returns the pause after a number of failures in a row. It starts
// small and grows slowly, because most refusals (a topic being created, markers
// being written) pass within milliseconds.
func backOff(failures int) time.Duration {
	if failures == 0 {
		return 0
	}
	pause := time.Millisecond
	for range min(failures-1, 24) {
		pause += pause / 3
	}
	return pause - rand.N(pause/4)
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// retry repeats attempt until it succeeds, must not be repeated, or has been failing for patience.
func retry(ctx context.Context, patience time.Duration, attempt func() error) error {
	var since time.Time
	for failures := 1; ; failures++ {
		err := attempt()
		if err == nil || !repeatable(err) {
			return err
		}
		if failures == 1 {
			since = time.Now()
		} else if time.Since(since) > patience {
			return err
		}
		if err := sleep(ctx, backOff(failures)); err != nil {
			return err
		}
	}
}
