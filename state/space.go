package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/y"
)

// A Space is an ordered set of keys and values. Any goroutine may read it, and
// one at a time may change it.
type Space struct {
	db     *badger.DB
	dir    string
	number uint32
	prefix []byte

	mu sync.Mutex
	// frozen is what readers see while a delta is being applied.
	frozen *frozenView
}

type frozenView struct {
	txn   *badger.Txn
	users int
}

// Space returns a numbered space. Its readers and its writer must share the one
// Space, and must not read it before they have settled a staged delta.
func (s *Store) Space(number uint32) *Space {
	return &Space{db: s.db, dir: s.dir, number: number, prefix: numbered(dataPrefix, number)}
}

func (s *Store) scratchDir() string { return filepath.Join(s.dir, "scratch") }

// Scratch returns a space for what does not fit in memory, and a function that
// removes it. It does not outlast the process.
func (s *Store) Scratch() (space *Space, remove func() error, err error) {
	if err := os.MkdirAll(s.scratchDir(), 0o700); err != nil {
		return nil, nil, err
	}
	dir, err := os.MkdirTemp(s.scratchDir(), "")
	if err != nil {
		return nil, nil, err
	}
	db, err := openBadger(dir, false)
	if err != nil {
		return nil, nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &Space{db: db, dir: dir}, func() error { return errors.Join(db.Close(), os.RemoveAll(dir)) }, nil
}

// Size estimates the bytes that the space takes in files. It leaves out the latest
// few megabytes written to the store, which are still only in its log.
func (s *Space) Size() (size int64) {
	for _, table := range s.db.Tables() {
		from, to := y.ParseKey(table.Left), y.ParseKey(table.Right)
		if bytes.Compare(to, s.prefix) < 0 || bytes.Compare(from, numbered(dataPrefix, s.number+1)) >= 0 {
			continue
		}
		size += int64(table.OnDiskSize) / spacesBetween(from, to)
	}
	return size
}

// spacesBetween guesses how many spaces share a file whose keys run from one to another.
func spacesBetween(from, to []byte) int64 {
	if from[0] != dataPrefix || to[0] != dataPrefix {
		return 1
	}
	return int64(binary.BigEndian.Uint32(to[1:])-binary.BigEndian.Uint32(from[1:])) + 1
}

// Read calls read with a cursor over the space as it is between two deltas.
func (s *Space) Read(read func(*Cursor) error) error {
	s.mu.Lock()
	view := s.frozen
	if view == nil {
		view = &frozenView{txn: s.db.NewTransaction(false)}
	}
	view.users++
	s.mu.Unlock()
	c := Cursor{txn: view.txn, prefix: s.prefix}
	defer func() {
		if c.it != nil {
			c.it.Close()
		}
		s.release(view)
	}()
	return read(&c)
}

func (s *Space) release(view *frozenView) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if view.users--; view.users == 0 {
		view.txn.Discard()
	}
}

func (s *Space) freeze() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.frozen == nil {
		s.frozen = &frozenView{txn: s.db.NewTransaction(false), users: 1}
	}
}

func (s *Space) thaw() {
	s.mu.Lock()
	view := s.frozen
	s.frozen = nil
	s.mu.Unlock()
	s.release(view)
}

// A Cursor reads one unchanging version of a space. The slices that it gives are
// valid until its next step.
type Cursor struct {
	txn        *badger.Txn
	it         *badger.Iterator
	prefix     []byte
	key, value []byte
}

func (c *Cursor) full(key []byte) []byte {
	c.key = append(append(c.key[:0], c.prefix...), key...)
	return c.key
}

// Get returns the value of a key.
func (c *Cursor) Get(key []byte) (value []byte, found bool, err error) {
	item, err := c.txn.Get(c.full(key))
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, false, nil
	}
	if err == nil {
		c.value, err = item.ValueCopy(c.value[:0])
	}
	return c.value, err == nil, err
}

// ErrStop, returned by the visitor of a Scan, ends it without an error.
var ErrStop = errors.New("stop the scan")

// Scan visits the keys in [from, to) in order. The visitor may call Get, and Skip.
func (c *Cursor) Scan(from, to []byte, visit func(key, value []byte) error) error {
	if c.it == nil {
		c.it = c.txn.NewIterator(badger.IteratorOptions{Prefix: c.prefix})
	}
	var key, value []byte
	for c.it.Seek(c.full(from)); c.it.Valid(); {
		item := c.it.Item()
		key = append(key[:0], item.Key()[len(c.prefix):]...)
		if bytes.Compare(key, to) >= 0 {
			break
		}
		var err error
		if value, err = item.ValueCopy(value[:0]); err != nil {
			return err
		}
		c.it.Next()
		if err := visit(key, value); errors.Is(err, ErrStop) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Skip moves a Scan on to the first key at or after one that lies ahead.
func (c *Cursor) Skip(key []byte) {
	target := c.full(key)
	// A seek costs as much as a dozen steps.
	for range 8 {
		if !c.it.Valid() || bytes.Compare(c.it.Item().Key(), target) >= 0 {
			return
		}
		c.it.Next()
	}
	c.it.Seek(target)
}
