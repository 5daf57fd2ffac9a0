package state

import (
	"encoding/json"
	"slices"
)

// smallRun is a number of keys below which runs count as one size, so that there are few.
const smallRun = 4096

// Commit makes a delta's changes, all or none.
func (s *Space) Commit(d *Delta) error {
	err := s.write(d, func(m *manifest, r *run) { m.Runs = append(slices.Clip(m.Runs), r) })
	if err != nil {
		return err
	}
	return s.tidy()
}

// Stage writes a delta to disk beside the space, to be applied or discarded. The
// note is for whoever has to choose after a crash.
func (s *Space) Stage(d *Delta, note []byte) error {
	return s.write(d, func(m *manifest, r *run) { m.Staged, m.Note = r, note })
}

// Apply makes the changes of the staged delta.
func (s *Space) Apply() error {
	if err := s.replace(func(*batch) (*manifest, error) { return &manifest{Runs: s.manifest.Load().all()}, nil }); err != nil {
		return err
	}
	return s.tidy()
}

// Discard drops the staged delta.
func (s *Space) Discard() error {
	m := &manifest{Runs: s.manifest.Load().Runs}
	if err := s.replace(func(*batch) (*manifest, error) { return m, nil }); err != nil {
		return err
	}
	return s.sweep(m)
}

func (s *Space) write(d *Delta, place func(*manifest, *run)) error {
	if s.unread {
		if _, _, err := s.Recover(); err != nil {
			return err
		}
	}
	if err := checkRoom(s.dir, d.size); err != nil {
		return err
	}
	return s.replace(func(b *batch) (*manifest, error) {
		w := s.newRun(b, d.count)
		if err := d.each(w.add); err != nil {
			return nil, err
		}
		r, err := w.finish()
		m := *s.manifest.Load()
		place(&m, r)
		return &m, err
	})
}

// replace writes a new manifest, in the last transaction of a batch that writes what it needs.
func (s *Space) replace(prepare func(*batch) (*manifest, error)) error {
	var m *manifest
	err := inBatch(s.db, func(b *batch) (err error) {
		if m, err = prepare(b); err != nil {
			return err
		}
		text, err := json.Marshal(m)
		if err != nil {
			return err
		}
		key := numbered(manifestPrefix, s.number)
		return b.set(key, sealed(key, text))
	})
	if err == nil {
		s.opening.Lock()
		defer s.opening.Unlock()
		s.manifest.Store(m)
	}
	return err
}

// tidy merges the newest runs once they outweigh the one before them several times
// over. So a key is rewritten only a few times, and old values take bounded room.
func (s *Space) tidy() error {
	old := s.manifest.Load()
	first, newer := -1, 0
	for i, r := range slices.Backward(old.Runs) {
		if newer >= (s.fanIn-1)*max(r.Count, smallRun) {
			first = i
		}
		newer += max(r.Count, smallRun)
	}
	if first < 0 {
		return nil
	}
	keys, size := 0, 0
	for _, r := range old.Runs[first:] {
		keys, size = keys+r.Count, size+int(r.Bytes)
	}
	if roomy := checkRoom(s.dir, size) == nil; !roomy {
		return nil // reads are slower until there is
	}
	m := *old
	err := s.replace(func(b *batch) (*manifest, error) {
		merged, err := s.merge(old.Runs[first:], first == 0, s.newRun(b, keys))
		m.Runs = append(slices.Clone(old.Runs[:first]), merged)
		return &m, err
	})
	if err != nil {
		return err
	}
	return s.sweep(&m)
}

// merge writes some runs as one. If they are the oldest, deletions have nothing left to hide.
func (s *Space) merge(runs []*run, oldest bool, w *runWriter) (*run, error) {
	c := &Cursor{space: s, runs: runs, txn: s.db.NewTransaction(false)}
	defer c.close()
	err := c.merge(nil, func(next *change) error {
		if next.deleted && oldest {
			return nil
		}
		return w.add(next)
	})
	if err != nil {
		return nil, err
	}
	return w.finish()
}
