package serde

import (
	"encoding/binary"
	"fmt"
)

// AppendWindow appends a window's bounds to a key, as Kafka Streams does: the
// end of a session, then the start of any window.
func AppendWindow(key []byte, start, end int64, session bool) []byte {
	if session {
		key = binary.BigEndian.AppendUint64(key, uint64(end))
	}
	return binary.BigEndian.AppendUint64(key, uint64(start))
}

// CutWindow undoes AppendWindow. Only a session's key holds an end: for other
// windows end is start, and the caller adds the window's size.
func CutWindow(key []byte, session bool) (rest []byte, start, end int64, err error) {
	size := 8
	if session {
		size = 16
	}
	if len(key) < size {
		return nil, 0, 0, fmt.Errorf("a windowed key ends in %d bytes of window, but this one has only %d: check WINDOW_TYPE", size, len(key))
	}
	rest = key[:len(key)-size]
	return rest, int64(binary.BigEndian.Uint64(key[len(key)-8:])), int64(binary.BigEndian.Uint64(key[len(rest):])), nil
}
