package engine

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"tumble/engine/internal/kafka/kafkatest"
)

// A relay stands between an engine and its brokers, and spoils replies halfway through.
type relay struct {
	addrs []string
	// ports maps each broker's address, as replies spell it, to the relay's.
	ports map[string][]byte
	// One reply in cutOneIn is cut, and one in hangOneIn hangs; 0 means none.
	cutOneIn, hangOneIn atomic.Int64
	cut, hung, open     atomic.Int64

	mu  sync.Mutex
	rng *rand.Rand
}

func newRelay(t *testing.T, brokers string) *relay {
	p := &relay{ports: map[string][]byte{}, rng: rand.New(rand.NewPCG(6, 2))}
	spell := func(addr string) []byte {
		parsed := netip.MustParseAddrPort(addr)
		return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
	}
	for broker := range strings.SplitSeq(brokers, ",") {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = l.Close() })
		p.addrs, p.ports[string(spell(broker))] = append(p.addrs, l.Addr().String()), spell(l.Addr().String())
		go func() {
			for client, err := l.Accept(); err == nil; client, err = l.Accept() {
				go p.carry(client, broker)
			}
		}()
	}
	return p
}

func (p *relay) draw(oneIn *atomic.Int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	n := oneIn.Load()
	return n > 0 && p.rng.Int64N(n) == 0
}

func (p *relay) carry(client net.Conn, broker string) {
	p.open.Add(1)
	defer p.open.Add(-1)
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", broker)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	for size := make([]byte, 4); err == nil; {
		if _, err = io.ReadFull(server, size); err != nil {
			return
		}
		reply := append(slices.Clone(size), make([]byte, binary.BigEndian.Uint32(size))...)
		if _, err = io.ReadFull(server, reply[4:]); err != nil {
			return
		}
		for theirs, ours := range p.ports {
			reply = bytes.ReplaceAll(reply, []byte(theirs), ours)
		}
		if cut := p.draw(&p.cutOneIn); cut || p.draw(&p.hangOneIn) {
			if _, _ = client.Write(reply[:len(reply)/2]); cut {
				p.cut.Add(1)
			} else {
				p.hung.Add(1)
				_, _ = io.Copy(io.Discard, server)
			}
			return
		}
		_, err = client.Write(reply)
	}
}

// A storm is an engine behind a relay, with records arriving and snapshots being asked for all the while.
type storm struct {
	*rig
	*relay
	batches, exact, refused atomic.Int64
}

func weather(t *testing.T, b *kafkatest.Broker, faults func(*storm)) {
	s := &storm{relay: newRelay(t, b.Addr)}
	s.rig = folderRig(t, Config{Brokers: s.addrs, DataDir: t.TempDir()}, newPrefix())
	s.Broker = b
	s.runAll(faultQueries + "CREATE STREAM fixed (id BIGINT) WITH (kafka_topic='~fixed', partitions=3, value_format='JSON');")
	s.Produce(t, s.prefix+"fixed", loadRecords(1, 3000)...)
	ctx, calm := context.WithCancel(t.Context())
	var acknowledged []int64
	var busy sync.WaitGroup
	defer busy.Wait()
	defer calm()
	busy.Go(func() {
		keepWriting(ctx, b.Client, s.prefix+"events", 0, func(first int64) {
			acknowledged = append(acknowledged, first)
			s.batches.Add(1)
		})
	})
	busy.Go(func() { s.keepCounting(ctx) })
	faults(s)
	s.settle("the last fault")
	calm()
	busy.Wait()
	s.recount(acknowledged)
	t.Logf("%d replies were cut and %d hung; %d snapshots were exact and %d failed", s.cut.Load(), s.hung.Load(), s.exact.Load(), s.refused.Load())
	s.run("TERMINATE ALL;")
	s.deleteTopics()
}

func (s *storm) keepCounting(ctx context.Context) {
	for pace := time.Tick(200 * time.Millisecond); ctx.Err() == nil; <-pace {
		switch o := s.ask(ctx, "SELECT COUNT(*), SUM(id) FROM fixed;"); {
		case o.err == nil && slices.Equal(o.rows(), []string{"3000 4501500"}):
			s.exact.Add(1)
		case o.err == nil || o.rows() != nil:
			s.t.Errorf("a snapshot gave %q, %v", o.rows(), o.err)
		case ctx.Err() == nil:
			s.refused.Add(1)
		}
	}
}

// ask runs a statement in a session of its own.
func (r *rig) ask(ctx context.Context, sql string) *outcome {
	o := new(outcome)
	o.err = r.engine.NewSession().Run(ctx, sql, func(e Event) error {
		o.add(e)
		return nil
	})
	return o
}

func (r *rig) until(what string, done func() bool) {
	r.t.Helper()
	for pace, deadline := time.Tick(10*time.Millisecond), time.Now().Add(3*time.Minute); !done(); <-pace {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting for %s: %q", what, r.run("SHOW QUERIES;").rows())
		}
	}
}

// settle waits until more records have arrived, and every query has committed them.
func (s *storm) settle(after string) {
	s.t.Helper()
	began, batches := time.Now(), s.batches.Load()
	s.until("recovery from "+after, func() bool {
		if queries := s.run("SHOW QUERIES;").rows(); anyLineHas(queries, `"ERROR"`) {
			s.t.Fatalf("a query gave up after %s: %q", after, queries)
		}
		ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
		defer cancel()
		return s.batches.Load() > batches+2 && s.ask(ctx, "FLUSH;").err == nil
	})
	s.t.Logf("caught up %.1f s after %s", time.Since(began).Seconds(), after)
}

func (s *storm) cutReplies() {
	s.cutOneIn.Store(15)
	s.until("cut replies", func() bool { return s.cut.Load() >= int64(quickOrAll(60, 200)) })
	s.cutOneIn.Store(0)
}

func TestRepliesCutShort(t *testing.T) {
	t.Parallel()
	weather(t, kafkatest.Start(t), (*storm).cutReplies)
}

// TestThreeNodes breaks the cluster that .ci/faults-cluster keeps in $TUMBLE_TEST_CLUSTER. Every node
// is taken down, so each leader and each coordinator has to move.
func TestThreeNodes(t *testing.T) {
	dir := os.Getenv("TUMBLE_TEST_CLUSTER")
	if dir == "" {
		t.Skip(".ci/faults runs it")
	}
	weather(t, kafkatest.Start(t), func(s *storm) {
		nodes := func(format string, args ...any) {
			out, err := exec.Command("../.ci/faults-cluster", append([]string{dir}, strings.Fields(fmt.Sprintf(format, args...))...)...).CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
		}
		s.settle("the start")
		s.hangOneIn.Store(100)
		s.cutReplies()
		s.until("hung replies", func() bool { return s.hung.Load() >= 5 })
		s.hangOneIn.Store(0)
		s.settle("cut and hung replies")
		nodes("kill 1")
		s.settle("a node was killed")
		nodes("up 1")
		for node := 1; node <= 3; node++ {
			nodes("down %d", node)
			s.settle("a node was shut down")
			nodes("up %d", node)
		}
		nodes("kill 1 2 3")
		outage := time.After(time.Minute)
		s.until("queries to say why they wait", func() bool { return anyLineHas(s.run("SHOW QUERIES;").rows(), "does not answer") })
		s.run("SET 'tumble.pull.wait' = 'false';")
		stale := s.run("SELECT * FROM totals;")
		t.Logf("meanwhile: %q\n%q", stale.said, s.run("SHOW QUERIES;").rows())
		s.run("UNSET 'tumble.pull.wait';")
		<-outage
		nodes("up 1 2 3")
	})
}
