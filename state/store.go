// Package state keeps keyed state on disk, and changes it all at once or not at all.
//
// A Store holds a log, and numbered spaces of ordered keys. A space changes only
// by a Delta. A delta that must agree with something outside, such as a Kafka
// transaction, is first staged; after a crash it is still there, and its owner
// decides whether to apply or discard it. Readers never see part of a delta.
// The package knows nothing of what keys and values mean.
package state

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

// formatVersion is that of everything in a store. It is kept in a plain file, so
// that a newer store is refused before anything in it is touched.
const formatVersion = 1

// The first byte of each key in badger. Each is followed by a number.
const (
	logPrefix      = 'l' // of an entry
	manifestPrefix = 'm' // of a space
	blockPrefix    = 'b' // of a space; then those of a run, a block and a piece
)

// A Store is the state in one folder. It is safe for concurrent use.
type Store struct {
	db  *badger.DB
	dir string
	id  string
}

// Open opens the store in dir, or makes one.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	s := &Store{dir: dir}
	err := s.identify()
	if err == nil {
		s.db, err = openBadger(filepath.Join(dir, "badger"), true)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the state in %s: %w", dir, err)
	}
	if err := os.RemoveAll(s.scratchDir()); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) identify() error {
	const layout = "tumble state format %d\nid %s\n"
	path := filepath.Join(s.dir, "FORMAT")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Join(s.dir, "badger")); err == nil {
			return errors.New("its FORMAT file is missing")
		}
		text = fmt.Appendf(nil, layout, formatVersion, strings.ToLower(rand.Text()[:12]))
		err = writeWhole(path, text)
	}
	if err != nil {
		return err
	}
	var version int
	_, err = fmt.Sscanf(string(text), layout, &version, &s.id)
	switch {
	case version > formatVersion:
		return fmt.Errorf("a newer tumble wrote it, in format %d, and this one reads format %d: upgrade tumble", version, formatVersion)
	case err != nil:
		return errors.New("its FORMAT file is damaged")
	}
	return nil
}

// writeWhole makes a file that, after any crash, is either whole or absent.
func writeWhole(path string, text []byte) error {
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(text)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

func openBadger(dir string, durable bool) (*badger.DB, error) {
	if err := checkRoom(filepath.Dir(dir), 0); err != nil {
		return nil, err
	}
	// The memtable must never shrink: badger exits if it cannot replay a larger one.
	o := badger.DefaultOptions(dir).WithLogger(nil).WithSyncWrites(durable).WithMetricsEnabled(false).
		WithMemTableSize(16 << 20).WithNumMemtables(2).WithValueLogFileSize(16 << 20).WithValueThreshold(1 << 20).
		WithNumLevelZeroTables(2).WithNumLevelZeroTablesStall(8).WithNumCompactors(2).WithBlockCacheSize(0).WithCompression(options.None).WithDetectConflicts(false)
	db, err := badger.Open(o)
	// A crash can leave an empty memtable file and an empty value log; each fails Open once.
	for range 2 {
		if err != nil {
			db, err = badger.Open(o)
		}
	}
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n") // the rest is a stack
		return nil, errors.New(cause)
	}
	return db, nil
}

// ID returns a name that the store was given at random when it was made.
func (s *Store) ID() string { return s.id }

// Close closes the store. Nothing may be using it.
func (s *Store) Close() error { return s.db.Close() }

// Log returns the entries of the log, in order.
func (s *Store) Log() (entries [][]byte, err error) {
	err = s.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte{logPrefix}})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			entry, err := it.Item().ValueCopy(nil)
			if err != nil {
				return err
			}
			entries = append(entries, entry)
		}
		return nil
	})
	return entries, err
}

// Append writes entry number n of the log. It is on disk when Append returns.
func (s *Store) Append(n uint32, entry []byte) error {
	if err := checkRoom(s.dir, len(entry)); err != nil {
		return err
	}
	return s.db.Update(func(txn *badger.Txn) error { return txn.Set(numbered(logPrefix, n), entry) })
}

// Prune empties every space that keep does not want. None of them may be in use.
func (s *Store) Prune(keep func(space uint32) bool) error {
	return inBatch(s.db, func(b *batch) error {
		wanted := func(number []byte) bool { return keep(binary.BigEndian.Uint32(number)) }
		if err := b.deleteUnless([]byte{manifestPrefix}, 4, wanted); err != nil {
			return err
		}
		return b.deleteUnless([]byte{blockPrefix}, 4, wanted)
	})
}

func numbered(prefix byte, n uint32) []byte {
	return binary.BigEndian.AppendUint32([]byte{prefix}, n)
}
