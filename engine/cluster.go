package engine

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"tumble/engine/internal/embedded"
	"tumble/engine/internal/kafka"
)

// A cluster is a connection to Kafka, and the embedded broker if this process runs it.
type cluster struct {
	*kafka.Client
	brokers []string
	broker  *embedded.Broker
}

// connect reaches the configured brokers. With none, it uses the embedded broker
// of the data folder, and starts it unless another process has.
func connect(ctx context.Context, config Config) (*cluster, error) {
	c := &cluster{brokers: config.Brokers}
	local := len(c.brokers) == 0
	if local {
		if err := c.findOrStart(ctx, config); err != nil {
			return nil, err
		}
	}
	var err error
	if c.Client, err = kafka.Connect(ctx, kafka.Config{Brokers: c.brokers, Embedded: local}); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

// brokerStartWait is how long another process may take to start the embedded broker.
const brokerStartWait = 10 * time.Second

func (c *cluster) findOrStart(ctx context.Context, config Config) error {
	dir, err := config.dataDir()
	if err != nil {
		return err
	}
	dir = filepath.Join(dir, "broker")
	for began := time.Now(); ; {
		if addr, ok := embedded.Find(dir); ok {
			c.brokers = []string{addr}
			return nil
		}
		if c.broker, err = embedded.Start(dir); err == nil {
			c.brokers = []string{c.broker.Addr()}
			return nil
		}
		if !errors.Is(err, embedded.ErrRunning) || time.Since(began) > brokerStartWait {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (c *cluster) close() (err error) {
	if c.Client != nil {
		err = c.Close()
	}
	if c.broker != nil {
		err = errors.Join(err, c.broker.Close())
	}
	return err
}
