package engine

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"tumble/engine/internal/embedded"
	"tumble/engine/internal/kafka"
	"tumble/engine/internal/registry"
)

// A cluster is a connection to Kafka, and the embedded broker if this process runs it.
type cluster struct {
	*kafka.Client
	brokers  []string
	broker   *embedded.Broker
	registry *registry.Client // nil if there is none
}

// connect reaches the configured brokers. With none, it uses the embedded broker
// of the data folder, and starts it unless another process has.
func connect(ctx context.Context, config Config) (*cluster, error) {
	file := cmp.Or(config.Client, new(ClientConfig)).file
	c, access := &cluster{brokers: config.Brokers}, file.Kafka
	if len(c.brokers) == 0 {
		c.brokers = access.Brokers
	}
	schemas, err := file.Registry(config.SchemaRegistry)
	if err == nil && schemas.URL != "" {
		c.registry, err = registry.New(schemas)
	}
	if err != nil {
		return nil, err
	}
	if access.Embedded = len(c.brokers) == 0; access.Embedded {
		// Only a file that is about the registry alone goes with the embedded broker.
		if config.Client != nil && (schemas.URL == "" || access.TLS != nil || access.Login != nil) {
			return nil, errors.New("the --config file names no broker; add bootstrap.servers=HOST:PORT to it, or give -b")
		}
		if err := c.findOrStart(ctx, config); err != nil {
			return nil, err
		}
	}
	access.Brokers, access.Node = c.brokers, config.Node != nil
	if c.Client, err = kafka.Connect(ctx, access); err != nil {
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
			return c.useEmbeddedRegistry(dir)
		}
		if c.broker, err = embedded.Start(dir); err == nil {
			c.brokers = []string{c.broker.Addr()}
			return c.useEmbeddedRegistry(dir)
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
	c.registry.Close()
	if c.Client != nil {
		err = c.Close()
	}
	if c.broker != nil {
		err = errors.Join(err, c.broker.Close())
	}
	return err
}
