package state

import (
	"encoding/binary"
	"errors"
)

// MaxKey is the length of the longest key.
const MaxKey = 60_000

// chunkSize is that of the values in which a delta is staged: badger writes a few
// large values ten times as fast as many small ones.
const chunkSize = 256 << 10

var errDamagedDelta = errors.New("a staged checkpoint is damaged")

// A Delta is a list of changes, of which the last to a key counts. The zero
// Delta is empty.
type Delta struct {
	chunks [][]byte // key length, key, value length plus one or 0 to delete, value
	size   int
	count  int
}

// Put sets a key. It copies both arguments.
func (d *Delta) Put(key, value []byte) { d.add(key, value, len(value)+1) }

// Delete removes a key.
func (d *Delta) Delete(key []byte) { d.add(key, nil, 0) }

// Size returns the bytes in d.
func (d *Delta) Size() int { return d.size }

func (d *Delta) add(key, value []byte, marker int) {
	size := len(key) + len(value) + 2*binary.MaxVarintLen32
	if len(d.chunks) == 0 {
		d.chunks = append(d.chunks, nil)
	} else if len(d.chunks[len(d.chunks)-1])+size > chunkSize {
		d.chunks = append(d.chunks, make([]byte, 0, max(size, chunkSize)))
	}
	chunk := &d.chunks[len(d.chunks)-1]
	*chunk = append(binary.AppendUvarint(*chunk, uint64(len(key))), key...)
	*chunk = append(binary.AppendUvarint(*chunk, uint64(marker)), value...)
	d.size += size
	d.count++
}

// A writer is a badger transaction or write batch.
type writer interface {
	Set(key, value []byte) error
	Delete(key []byte) error
}

// replay writes the changes in a chunk, with a prefix before each key.
func replay(chunk, prefix []byte, to writer) error {
	var keys []byte // badger keeps each key until it commits, so they share blocks
	for len(chunk) > 0 {
		length, n := binary.Uvarint(chunk)
		if n <= 0 || length > uint64(len(chunk)-n) {
			return errDamagedDelta
		}
		if size := len(prefix) + int(length); size > cap(keys) {
			keys = make([]byte, 0, max(size, min(len(chunk), 32<<10)))
		}
		key := append(append(keys, prefix...), chunk[n:n+int(length)]...)
		key, keys, chunk = key[:len(key):len(key)], key[len(key):], chunk[n+int(length):]
		marker, n := binary.Uvarint(chunk)
		var err error
		switch {
		case n <= 0 || marker > uint64(len(chunk)-n)+1:
			return errDamagedDelta
		case marker == 0:
			err, chunk = to.Delete(key), chunk[n:]
		default:
			end := n + int(marker) - 1
			err, chunk = to.Set(key, chunk[n:end]), chunk[end:]
		}
		if err != nil {
			return err
		}
	}
	return nil
}
