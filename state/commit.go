package state

import (
	"encoding/binary"
	"errors"

	"github.com/dgraph-io/badger/v4"
)

// A delta within both limits fits in one badger transaction.
const (
	smallSize  = 1 << 20
	smallCount = 10_000
)

// The first byte of a seal.
const (
	undecided = iota // the owner's note follows
	decided          // it only waits to be applied
)

// Commit makes a delta's changes, all or none.
func (s *Space) Commit(d *Delta) error {
	if err := checkRoom(s.dir, d.size); err != nil {
		return err
	}
	switch {
	case d.size <= smallSize && d.count <= smallCount:
		return s.db.Update(func(txn *badger.Txn) error { return s.replay(d, txn) })
	case !s.db.Opts().SyncWrites: // a scratch space has no crash to survive
		return s.inBatch(func(w writer) error { return s.replay(d, w) })
	}
	if err := s.stage(d, []byte{decided}); err != nil {
		return err
	}
	return s.Apply()
}

func (s *Space) replay(d *Delta, to writer) error {
	for _, chunk := range d.chunks {
		if err := replay(chunk, s.prefix, to); err != nil {
			return err
		}
	}
	return nil
}

// Stage writes a delta to disk beside the space, to be applied or discarded. The
// note is for whoever has to choose after a crash.
func (s *Space) Stage(d *Delta, note []byte) error {
	if err := checkRoom(s.dir, d.size); err != nil {
		return err
	}
	return s.stage(d, append([]byte{undecided}, note...))
}

func (s *Space) stage(d *Delta, seal []byte) error {
	err := s.inBatch(func(w writer) error {
		for i, chunk := range d.chunks {
			if err := w.Set(binary.BigEndian.AppendUint32(numbered(chunkPrefix, s.number), uint32(i)), chunk); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.setSeal(seal)
}

func (s *Space) setSeal(seal []byte) error {
	return s.db.Update(func(txn *badger.Txn) error { return txn.Set(numbered(sealPrefix, s.number), seal) })
}

// Recover finishes what a crash or an error left unfinished. If a staged delta
// still needs Apply or Discard, it returns its note.
func (s *Space) Recover() (note []byte, staged bool, err error) {
	var seal []byte
	err = s.db.View(func(txn *badger.Txn) error {
		item, err := txn.Get(numbered(sealPrefix, s.number))
		if err == nil {
			seal, err = item.ValueCopy(nil)
		}
		return err
	})
	switch {
	case errors.Is(err, badger.ErrKeyNotFound):
		return nil, false, s.dropChunks()
	case err != nil:
		return nil, false, err
	case len(seal) == 0:
		return nil, false, errDamagedDelta
	case seal[0] == decided:
		return nil, false, s.Apply()
	}
	return seal[1:], true, nil
}

// Apply makes the changes of the staged delta, and drops it. Should it fail,
// readers go on seeing the space as it was until Recover has finished the work.
func (s *Space) Apply() error {
	// Once a part is applied the delta can no longer be discarded.
	if err := s.setSeal([]byte{decided}); err != nil {
		return err
	}
	s.freeze()
	err := s.eachChunk(func(w writer, item *badger.Item) error {
		chunk, err := item.ValueCopy(nil)
		if err != nil {
			return err
		}
		return replay(chunk, s.prefix, w)
	})
	if err != nil {
		return err
	}
	s.thaw()
	return s.Discard()
}

// Discard drops the staged delta.
func (s *Space) Discard() error {
	if err := s.db.Update(func(txn *badger.Txn) error { return txn.Delete(numbered(sealPrefix, s.number)) }); err != nil {
		return err
	}
	return s.dropChunks()
}

func (s *Space) dropChunks() error {
	return s.eachChunk(func(w writer, item *badger.Item) error { return w.Delete(item.KeyCopy(nil)) })
}

func (s *Space) eachChunk(visit func(writer, *badger.Item) error) error {
	return s.inBatch(func(w writer) error {
		return s.db.View(func(txn *badger.Txn) error {
			return each(txn, numbered(chunkPrefix, s.number), func(item *badger.Item) error { return visit(w, item) })
		})
	})
}

// inBatch writes in order, in as many transactions as it takes.
func (s *Space) inBatch(write func(writer) error) error {
	batch := s.db.NewWriteBatch()
	defer batch.Cancel()
	if err := write(batch); err != nil {
		return err
	}
	return batch.Flush()
}
