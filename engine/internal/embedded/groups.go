package embedded

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
)

// Each entry of kfake's log of groups is its length and its checksum, and then
// what those cover: a version and JSON. Numbers are little-endian.
const (
	groupsFile  = "groups.log"
	entryHeader = 8
	fileVersion = 1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A groupOffset is the entry for a committed offset.
type groupOffset struct {
	Type        string  `json:"type"`
	Group       string  `json:"g"`
	Topic       string  `json:"t"`
	Partition   int32   `json:"p"`
	Offset      int64   `json:"o"`
	LeaderEpoch int32   `json:"e"`
	Metadata    *string `json:"m"`
	UnixMilli   int64   `json:"lc"`
}

func (d logDir) groupsSize() int64 { return fileSize(d.file(groupsFile)) }

// mendGroups cuts off an entry that was partly written, which would hide all
// that come after it, and then appends offsets.
func (d logDir) mendGroups(offsets []groupOffset) error {
	path := d.file(groupsFile)
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if whole := wholeEntries(data); whole < len(data) {
		if err := os.Truncate(path, int64(whole)); err != nil {
			return err
		}
	}
	if len(offsets) == 0 {
		return nil
	}
	var entries []byte
	for _, offset := range offsets {
		text, err := json.Marshal(offset)
		if err != nil {
			return err
		}
		body := append(binary.LittleEndian.AppendUint16(nil, fileVersion), text...)
		entries = binary.LittleEndian.AppendUint32(entries, uint32(len(body)))
		entries = append(binary.LittleEndian.AppendUint32(entries, crc32.Checksum(body, castagnoli)), body...)
	}
	return writeSynced(path, os.O_APPEND, entries)
}

// wholeEntries returns the length of the sound entries that data begins with.
func wholeEntries(data []byte) (whole int) {
	for rest := data; len(rest) >= entryHeader; rest = data[whole:] {
		size, body := int64(binary.LittleEndian.Uint32(rest)), rest[entryHeader:]
		if size == 0 || size > int64(len(body)) || crc32.Checksum(body[:size], castagnoli) != binary.LittleEndian.Uint32(rest[4:]) {
			break
		}
		whole += entryHeader + int(size)
	}
	return whole
}
