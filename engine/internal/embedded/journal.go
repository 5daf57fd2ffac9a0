package embedded

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A journal makes commits atomic. kfake writes a transaction's markers one
// partition at a time, and then its offsets, so a crash in between would show
// records without the offsets that say they were written. The journal holds the
// commit in progress, from just before the first of those writes until the next
// request, so that recovery can finish it.
type journal struct {
	path    string
	log     logDir
	staged  map[int64]commit // by producer id
	written bool
}

func newJournal(dir string, log logDir) *journal {
	return &journal{path: filepath.Join(dir, "commit"), log: log, staged: map[int64]commit{}}
}

// A producer is an epoch of a producer id.
type producer struct {
	ID    int64 `json:"id"`
	Epoch int16 `json:"epoch"`
}

type commit struct {
	Producer producer      `json:"producer"`
	Offsets  []groupOffset `json:"offsets"`
	// kfake may yet refuse the commit. It has begun it if there is a marker
	// from this time on, or if the log of groups is no longer this size.
	UnixMilli  int64 `json:"unixMilli"`
	GroupsSize int64 `json:"groupsSize"`
}

// take removes and returns what a producer has staged.
func (j *journal) take(p producer) commit {
	c := j.staged[p.ID]
	if c.Producer.Epoch > p.Epoch {
		return commit{Producer: p} // fenced: what is staged belongs to its successor
	}
	delete(j.staged, p.ID)
	if c.Producer != p {
		return commit{Producer: p}
	}
	return c
}

// stage notes offsets that are part of an open transaction.
func (j *journal) stage(req *kmsg.TxnOffsetCommitRequest) {
	c := j.take(producer{req.ProducerID, req.ProducerEpoch})
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			c.Offsets = append(c.Offsets, groupOffset{
				Type: "commit", Group: req.Group, Topic: t.Topic, Partition: p.Partition,
				Offset: p.Offset, LeaderEpoch: p.LeaderEpoch, Metadata: p.Metadata, UnixMilli: time.Now().UnixMilli(),
			})
		}
	}
	if _, fenced := j.staged[req.ProducerID]; !fenced {
		j.staged[req.ProducerID] = c
	}
}

// begin stores a commit. An abort needs nothing, since recovery aborts the rest.
func (j *journal) begin(req *kmsg.EndTxnRequest) error {
	c := j.take(producer{req.ProducerID, req.ProducerEpoch})
	if !req.Commit {
		return nil
	}
	c.UnixMilli, c.GroupsSize = time.Now().UnixMilli(), j.log.groupsSize()
	data, err := json.Marshal(c)
	if err == nil {
		j.written = true
		err = writeSynced(j.path, os.O_TRUNC, data)
	}
	if err != nil {
		j.staged[req.ProducerID] = c // the client will ask again
	}
	return err
}

// settle forgets the stored commit, which is done.
func (j *journal) settle() error {
	if !j.written {
		return nil
	}
	err := writeSynced(j.path, os.O_TRUNC, nil)
	j.written = err != nil
	return err
}

// load returns the commit that the last run left, or nil. One that was only
// partly stored had not begun.
func (j *journal) load() (*commit, error) {
	data, err := os.ReadFile(j.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	j.written = len(data) > 0
	if !json.Valid(data) {
		return nil, nil
	}
	c := new(commit)
	return c, json.Unmarshal(data, c)
}
