package state

import "fmt"

// spareRoom covers badger's own files and a compaction.
const spareRoom = 128 << 20

// checkRoom refuses a write that might fill the disk, since badger writes through
// mapped memory, where a full disk ends the process.
func checkRoom(dir string, size int) error {
	// Badger writes each value twice: to its log, and to a table.
	need := spareRoom + 2*uint64(size)
	if free, known := freeBytes(dir); known && free < need {
		return fmt.Errorf("the disk that holds %s has %d MB free, and %d MB are needed: free some space", dir, free>>20, need>>20)
	}
	return nil
}
