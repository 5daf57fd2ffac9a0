package embedded

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// After DeleteRecords, kfake forgets where a partition starts: deleted records
// come back after a crash, and an emptied partition counts from 0 again. So the
// start is kept in this file, in the partition's folder, which goes with its topic.
const startFile = "start"

type partitionStart struct {
	topic     string
	partition int32
	offset    int64
}

// noteStarts stores the starts that kfake is about to set.
func (g *guard) noteStarts(req *kmsg.DeleteRecordsRequest) error {
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			info := g.cluster.PartitionInfo(t.Topic, p.Partition)
			if info == nil {
				continue
			}
			if p.Offset == -1 {
				p.Offset = info.HighWatermark
			}
			if p.Offset <= info.LogStartOffset || p.Offset > info.HighWatermark {
				continue
			}
			// The number never gets shorter, so it can be overwritten in place.
			path := filepath.Join(g.log.partition(t.Topic, p.Partition), startFile)
			if err := writeSynced(path, 0, strconv.AppendInt(nil, p.Offset, 10)); err != nil {
				return err
			}
		}
	}
	return nil
}

// readStart returns the stored start of the partition in dir, whose offset is 0 if there is none.
func readStart(dir string) (partitionStart, error) {
	text, err := os.ReadFile(filepath.Join(dir, startFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return partitionStart{}, nil
	}
	name := filepath.Base(dir)
	dash := strings.LastIndexByte(name, '-')
	partition, nameErr := strconv.ParseInt(name[dash+1:], 10, 32)
	offset, textErr := strconv.ParseInt(string(text), 10, 64)
	return partitionStart{name[:max(dash, 0)], int32(partition), offset}, errors.Join(err, nameErr, textErr)
}

func restoreStarts(cluster *kfake.Cluster, starts []partitionStart) error {
	for _, s := range starts {
		if info := cluster.PartitionInfo(s.topic, s.partition); info != nil && s.offset > info.LogStartOffset {
			if err := cluster.DeleteRecords(s.topic, s.partition, min(s.offset, info.HighWatermark)); err != nil {
				return err
			}
		}
	}
	return nil
}
