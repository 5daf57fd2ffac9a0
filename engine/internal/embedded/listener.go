package embedded

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A request holds at least its header, and at most what Kafka takes by default.
const (
	smallestRequest = 10
	largestRequest  = 100 << 20
)

var errNotKafka = errors.New("not a Kafka request")

func loopback(port uint16) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// A listener gives kfake connections on which requests are checked, and none
// before the broker is ready. Closing it closes them.
type listener struct {
	net.Listener
	opened chan struct{}
	open   func()

	mu    sync.Mutex
	conns map[*conn]bool // nil once closed
}

// listenNear takes the port if it is free, and any other if not.
func listenNear(port uint16) (net.Listener, error) {
	if l, err := net.Listen("tcp", loopback(port)); err == nil {
		return l, nil
	}
	return net.Listen("tcp", loopback(0))
}

func listen(port uint16) (*listener, error) {
	inner, err := listenNear(port)
	if err != nil {
		return nil, err
	}
	l := &listener{Listener: inner, opened: make(chan struct{}), conns: map[*conn]bool{}}
	l.open = sync.OnceFunc(func() { close(l.opened) })
	return l, nil
}

func (l *listener) lend(_, _ string) (net.Listener, error) { return l, nil }

func (l *listener) Accept() (net.Conn, error) {
	<-l.opened
	inner, err := l.Listener.Accept()
	// kfake stops listening for good at any error, even a passing lack of descriptors.
	for err != nil && !errors.Is(err, net.ErrClosed) {
		time.Sleep(50 * time.Millisecond)
		inner, err = l.Listener.Accept()
	}
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conns == nil {
		return nil, errors.Join(net.ErrClosed, inner.Close())
	}
	c := &conn{Conn: inner, in: bufio.NewReader(inner), listener: l}
	l.conns[c] = true
	return c, nil
}

func (l *listener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conns == nil {
		return nil
	}
	err := l.Listener.Close()
	for c := range l.conns {
		_ = c.Conn.Close() // kfake may be closing it too
	}
	l.conns = nil
	l.open()
	return err
}

// A conn fails at a frame that is no request. kfake would allocate whatever
// size it claims, and panics at an unknown API key: a browser's GET is enough.
type conn struct {
	net.Conn
	in       *bufio.Reader
	left     int // bytes of the checked frame that are still to come
	listener *listener
}

func (c *conn) Read(p []byte) (int, error) {
	if c.left == 0 {
		head, err := c.in.Peek(6)
		if err != nil {
			return 0, err
		}
		size, key := binary.BigEndian.Uint32(head), int16(binary.BigEndian.Uint16(head[4:]))
		if size < smallestRequest || size > largestRequest || kmsg.RequestForKey(key) == nil {
			return 0, errNotKafka
		}
		c.left = 4 + int(size)
	}
	n, err := c.in.Read(p[:min(len(p), c.left)])
	c.left -= n
	return n, err
}

func (c *conn) Close() error {
	c.listener.mu.Lock()
	delete(c.listener.conns, c)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}
