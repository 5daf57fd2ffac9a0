package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// pulls measures requests to a server whose table is being updated at liveRate.
func pulls(d dataset) entry {
	length := period(d)
	d.keys, d.inTurn = min(d.records, manyKeys), true
	return entry{program: tumble, label: tumble, run: func(t *trial) (figures, error) {
		return t.feedTable(d, func(s *server, in *feed, f figures) error {
			if err := in.upTo(d.keys); err != nil {
				return err
			}
			// The producer may still hold the last keys.
			for found := false; !found; {
				var err error
				if found, err = s.pull(d.keys-1, true); err != nil {
					return err
				}
			}
			var wg sync.WaitGroup
			var feedErr error
			wg.Go(func() { _, feedErr = in.live(3 * length) })
			err := s.compareRequests(d.keys, length, f)
			wg.Wait()
			return errors.Join(err, feedErr)
		})
	}}
}

func (s *server) compareRequests(keys int, length time.Duration, f figures) error {
	anyKey := func(wait bool) func() error {
		return func() error {
			account := rand.IntN(keys)
			found, err := s.pull(account, wait)
			if err == nil && !found {
				err = fmt.Errorf("wrong answer: no row for account %d", account)
			}
			return err
		}
	}
	// The two that are compared take short turns, so that a slow spell of the machine falls on them alike.
	const turns = 10
	var infos, pulls, waiting load
	for range turns {
		if err := errors.Join(infos.repeat(length/turns, s.info), pulls.repeat(length/turns, anyKey(false))); err != nil {
			return err
		}
	}
	err := waiting.repeat(length, anyKey(true))
	f[infoRequests], f[requests], f[waitingRequests] = infos.rate(), pulls.rate(), waiting.rate()
	f.percentiles(pulls.waits)
	return err
}

// pull reports whether the table has a row for an account.
func (s *server) pull(account int, wait bool) (bool, error) {
	key := appendAccount(nil, account)
	body, err := s.post("/query-stream",
		fmt.Appendf(nil, `{"sql":"SELECT * FROM results WHERE k = '%s';","properties":{"tumble.pull.wait":"%t"}}`, key, wait))
	return bytes.Contains(body, key), err
}

// A load is some requests of one kind: how long each took, and how long they all did.
type load struct {
	waits []time.Duration
	took  time.Duration
}

func (l *load) rate() float64 { return float64(len(l.waits)) / l.took.Seconds() }

// repeat has every client make requests for a while.
func (l *load) repeat(length time.Duration, request func() error) error {
	waits, errs := make([][]time.Duration, clients), make([]error, clients)
	end := time.Now().Add(length)
	var wg sync.WaitGroup
	for i := range clients {
		wg.Go(func() {
			for began := time.Now(); began.Before(end) && errs[i] == nil; began = time.Now() {
				errs[i] = request()
				waits[i] = append(waits[i], time.Since(began))
			}
		})
	}
	wg.Wait()
	l.waits, l.took = append(l.waits, slices.Concat(waits...)...), l.took+length+time.Since(end)
	return errors.Join(errs...)
}
