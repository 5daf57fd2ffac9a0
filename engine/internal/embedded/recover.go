package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// A logDir is kfake's data folder.
type logDir string

func (d logDir) file(name string) string { return filepath.Join(string(d), name) }

func (d logDir) partition(topic string, partition int32) string {
	return filepath.Join(d.file("partitions"), fmt.Sprintf("%s-%d", topic, partition))
}

// size adds up the segments. What it cannot read counts for nothing.
func (d logDir) size() (size int64) {
	_ = filepath.WalkDir(d.file("partitions"), func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Ext(path) == segmentExt {
			size += fileSize(path)
		}
		return nil
	})
	return size
}

// fileSize is 0 for a file that is not there.
func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// recover puts the files in order before kfake reads them, and returns the
// starts to restore after that. It can itself be interrupted and run again.
//
// It finishes the commit that had begun, if any, and gives every other open
// transaction an abort marker. kfake would reopen those after a clean stop; after
// a crash it aborts them without a marker, so that readers also drop whatever
// their producer ids write later.
func (d logDir) recover(j *journal) ([]partitionStart, error) {
	partitions, err := d.readPartitions()
	if err != nil {
		return nil, err
	}
	begun, err := d.begunCommit(j, partitions)
	if err != nil {
		return nil, err
	}
	var starts []partitionStart
	for _, p := range partitions {
		if err := p.endTransactions(begun); err != nil {
			return nil, err
		}
		if p.start.offset > 0 {
			starts = append(starts, p.start)
		}
	}
	var offsets []groupOffset
	if begun != nil {
		offsets = begun.Offsets
	}
	if err := d.mendGroups(offsets); err != nil {
		return nil, err
	}
	return starts, errors.Join(j.settle(), d.forgetClients())
}

func (d logDir) readPartitions() ([]*partitionLog, error) {
	entries, err := os.ReadDir(d.file("partitions"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var partitions []*partitionLog
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		p, err := readPartition(filepath.Join(d.file("partitions"), entry.Name()))
		if err != nil {
			return nil, err
		}
		partitions = append(partitions, p)
	}
	return partitions, nil
}

// begunCommit returns the journal's commit if kfake had written any of it.
func (d logDir) begunCommit(j *journal, partitions []*partitionLog) (*commit, error) {
	c, err := j.load()
	if err != nil {
		return nil, err
	}
	if c != nil && (d.groupsSize() != c.GroupsSize ||
		slices.ContainsFunc(partitions, func(p *partitionLog) bool { return p.committed[c.Producer] >= c.UnixMilli })) {
		return c, nil
	}
	return nil, j.settle()
}

// forgetClients drops the last run's producers and group members. A producer
// whose transaction was just aborted must fail, not be told that it committed;
// and a group must not wait for members that went with the process.
func (d logDir) forgetClients() error {
	for _, name := range []string{"session_state.json", "pids.log", "seq_windows.json"} {
		if err := os.Remove(d.file(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
