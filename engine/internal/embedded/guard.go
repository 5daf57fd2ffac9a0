package embedded

import (
	"errors"
	"fmt"
	"net"
	"runtime"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tumble/engine/internal/kafka"
)

// maxPartitions bounds a topic, each of whose partitions keeps two files open.
const maxPartitions = 1000

// A guard sees each request just before kfake handles it. kfake handles one at
// a time, so by then the one before is done.
type guard struct {
	cluster *kfake.Cluster
	log     logDir
	journal *journal
	limit   int64

	mu       sync.Mutex
	closed   bool
	size     int64 // of the log, or more
	refusals []*kfake.FaultHandle
}

// control is the hook that kfake calls. An error closes the client's connection.
func (g *guard) control(req kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive // kfake fixes the order
	// A hook keeps the last request of every connection that it ever saw, so
	// each one serves once and installs the next.
	g.cluster.DropControl()
	g.cluster.Control(g.control)
	err := g.admit(req)
	return nil, err, err != nil
}

func (g *guard) admit(req kmsg.Request) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return net.ErrClosed
	}
	for _, refusal := range g.refusals {
		refusal.Remove()
	}
	g.refusals = nil
	if err := g.journal.settle(); err != nil {
		return err
	}
	if endsTransaction(req) && diskFull(string(g.log)) {
		return errDiskFull
	}
	switch req := req.(type) {
	case *kmsg.ProduceRequest:
		g.checkRoom(req)
	case *kmsg.MetadataRequest:
		g.createMissing(req)
	case *kmsg.CreateTopicsRequest:
		for _, t := range req.Topics {
			g.checkName(t.Topic)
			g.checkPartitions(t.Topic, max(int(t.NumPartitions), len(t.ReplicaAssignment)))
		}
	case *kmsg.CreatePartitionsRequest:
		for _, t := range req.Topics {
			g.checkPartitions(t.Topic, int(t.Count))
		}
	case *kmsg.DeleteRecordsRequest:
		return g.noteStarts(req)
	case *kmsg.TxnOffsetCommitRequest:
		g.journal.stage(req)
	case *kmsg.EndTxnRequest:
		return g.journal.begin(req)
	}
	return nil
}

// close refuses all further requests, and waits until the last is done.
func (g *guard) close() error {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	// kfake takes orders while a hook runs, so it could save its files and only
	// then handle the request that the hook had let through.
	for g.cluster.CurrentNode() >= 0 {
		runtime.Gosched()
	}
	g.cluster.ListenAddrs() // answered between requests
	return g.journal.settle()
}

// refuse makes kfake answer this request with err, for the topic or, if it is "", for all.
func (g *guard) refuse(topic string, err *kerr.Error) {
	g.refusals = append(g.refusals, g.cluster.Fault(kfake.Fault{Topic: topic, Err: err}))
}

func (g *guard) checkName(topic string) bool {
	valid := kafka.CheckTopicName(topic) == nil
	if !valid {
		g.refuse(topic, kerr.InvalidTopicException)
	}
	return valid
}

func (g *guard) checkPartitions(topic string, partitions int) {
	if partitions > maxPartitions {
		g.refuse(topic, kerr.InvalidPartitions)
	}
}

// createMissing creates the topics that a producer asks about. kfake can do that
// itself, but does not store them, so a crash would lose them with their records.
func (g *guard) createMissing(req *kmsg.MetadataRequest) {
	if req.Version >= 4 && !req.AllowAutoTopicCreation { // earlier versions cannot decline
		return
	}
	for _, t := range req.Topics {
		if t.Topic == nil || t.TopicID != [16]byte{} || !g.checkName(*t.Topic) {
			continue
		}
		var refusal *kerr.Error
		if err := g.cluster.CreateTopic(*t.Topic, -1, nil); errors.As(err, &refusal) && refusal != kerr.TopicAlreadyExists {
			g.refuse(*t.Topic, refusal)
		}
	}
}

// spareRoom is the disk space below which nothing is written, since kfake loses records once a write has failed.
const spareRoom = 100 << 20

var errDiskFull = &kerr.Error{Code: kerr.KafkaStorageError.Code, Message: "the embedded broker's disk is full: free some space"}

func endsTransaction(req kmsg.Request) bool {
	start, starts := req.(*kmsg.InitProducerIDRequest)
	return req.Key() == int16(kmsg.EndTxn) || starts && start.TransactionalID != nil
}

func (g *guard) checkRoom(req *kmsg.ProduceRequest) {
	if diskFull(string(g.log)) {
		g.refuse("", errDiskFull)
		return
	}
	var size int64
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			size += int64(len(p.Records))
		}
	}
	if g.size+size > g.limit {
		g.size = g.log.size() // topics may have been dropped since
	}
	if g.size+size <= g.limit {
		g.size += size
		return
	}
	g.refuse("", &kerr.Error{
		Code:    kerr.PolicyViolation.Code,
		Message: fmt.Sprintf("the embedded broker is full (it holds %d MiB): drop a topic, or use a Kafka cluster with --brokers", g.limit>>20),
	})
}
