// Package embedded runs a Kafka broker inside the process, for people who have none.
package embedded

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kfake"
)

// ErrRunning means that a broker is already running on the folder.
var ErrRunning = errors.New("another process is running the embedded broker on this folder")

// A Broker is a running broker.
type Broker struct {
	cluster *kfake.Cluster
	lock    *flock.Flock
	addr    string
}

// Start runs a broker that keeps its topics in dir.
func Start(dir string) (*Broker, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	b := &Broker{lock: flock.New(filepath.Join(dir, "lock"))}
	if held, err := b.lock.TryLock(); err != nil {
		return nil, err
	} else if !held {
		return nil, ErrRunning
	}
	id, err := os.ReadFile(filepath.Join(dir, "id"))
	if errors.Is(err, fs.ErrNotExist) {
		id = []byte(rand.Text()[:22])
		err = os.WriteFile(filepath.Join(dir, "id"), id, 0o600)
	}
	if err == nil {
		b.cluster, err = kfake.NewCluster(kfake.NumBrokers(1), kfake.ClusterID(string(id)), kfake.DataDir(filepath.Join(dir, "log")),
			kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(1), kfake.BrokerConfigs(map[string]string{"log.retention.ms": "-1"}))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the embedded broker: %w", err), b.lock.Close())
	}
	b.addr = b.cluster.ListenAddrs()[0]
	if err := os.WriteFile(filepath.Join(dir, "address"), []byte(b.addr), 0o600); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Addr returns the broker's host and port.
func (b *Broker) Addr() string { return b.addr }

// Close stops the broker.
func (b *Broker) Close() error {
	b.cluster.Close()
	return b.lock.Close()
}

// Find returns the address of the broker that is running on dir.
func Find(dir string) (addr string, ok bool) {
	lock := flock.New(filepath.Join(dir, "lock"))
	if free, err := lock.TryRLock(); err != nil || free {
		_ = lock.Close()
		return "", false
	}
	text, err := os.ReadFile(filepath.Join(dir, "address"))
	if err != nil {
		return "", false
	}
	_, _, err = net.SplitHostPort(string(text))
	return string(text), err == nil
}
