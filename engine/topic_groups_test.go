package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"tumble/engine/internal/kafka"
)

// consume reads to the end of a topic in the group of the same name.
func (b *topicBench) consume(name string, options ReadOptions) *topicAnswer {
	b.t.Helper()
	a := new(topicAnswer)
	options.Group = name
	b.must(b.topics.Read(b.ctx, name, options, nil, a.emit))
	return a
}

func (b *topicBench) await(what string, done func() bool) {
	b.t.Helper()
	for tick := time.Tick(20 * time.Millisecond); !done(); <-tick {
		if b.ctx.Err() != nil {
			b.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestAGroupCommitsOnlyWhatWasDelivered(t *testing.T) {
	b := newTopicBench(t)
	name := b.Topic(t, 1)
	b.Produce(t, name, wordRecords(0, "a b c")...)
	b.begin(name, "aborted").Abort()
	b.begin(name, "d").Commit()
	all := ReadOptions{FromBeginning: true}

	b.equal(b.consume(name, ReadOptions{FromBeginning: true, Limit: new(int64(2))}).printed(), "a b")
	b.equal(b.run("DESCRIBE GROUP %s", name), `"`+name+`" 0 2 7 5 null null`)

	broken := errors.New("broken pipe")
	err := b.topics.Read(b.ctx, name, ReadOptions{Group: name}, func([]Record) error { return broken }, new(topicAnswer).emit)
	b.equal(errors.Is(err, broken), "true")

	b.equal(b.consume(name, all).printed(), "c d")
	b.equal(b.run("DESCRIBE GROUP %s", name), `"`+name+`" 0 7 7 0 null null`)
	b.contains(b.run("SHOW GROUPS"), `"`+name+`" "Empty" 0`)
}

func TestANewGroupKeepsItsStart(t *testing.T) {
	b := newTopicBench(t)
	name := b.Topic(t, 1)
	b.Produce(t, name, wordRecords(0, "old")...)
	b.equal(b.consume(name, ReadOptions{}).printed(), "")
	b.Produce(t, name, wordRecords(0, "lost kept")...)
	b.DeleteRecords(t, name, 0, 2)
	a := b.consume(name, ReadOptions{})
	b.equal(a.printed(), "kept")
	b.contains(a.said, "stood at offset 1")
}

func TestMembersSharePartitions(t *testing.T) {
	b := newTopicBench(t)
	name := b.Topic(t, 2)
	var mu sync.Mutex
	var got [2][]string
	received := func(n int) func() bool {
		return func() bool {
			mu.Lock()
			defer mu.Unlock()
			return len(got[0])+len(got[1]) >= n
		}
	}
	join := func(member int) (leave func()) {
		ctx, cancel := context.WithCancel(b.ctx)
		ended := make(chan error)
		go func() {
			ended <- b.topics.Read(ctx, name, ReadOptions{Group: name, FromBeginning: true, Follow: true}, func(records []Record) error {
				mu.Lock()
				defer mu.Unlock()
				for _, r := range records {
					got[member] = append(got[member], string(r.Value))
				}
				return nil
			}, new(topicAnswer).emit)
		}()
		return func() {
			cancel()
			b.equal(errors.Is(<-ended, context.Canceled), "true")
		}
	}
	produce := func(first, second string) {
		b.Produce(t, name, append(wordRecords(0, first), wordRecords(1, second)...)...)
	}

	produce("a", "b")
	leaveFirst := join(0)
	b.await("the first member has read", received(2))
	leaveSecond := join(1)
	b.await("both hold a partition", func() bool { return strings.Contains(b.run("SHOW TOPICS EXTENDED").String(), name+`" 2 1 2 1`) })
	produce("c", "d")
	b.await("both have read", received(4))
	b.contains(b.try(new(topicAnswer), "RESET GROUP %s TO EARLIEST EXECUTE", name), "is in use")
	leaveFirst()
	produce("e", "f")
	b.await("the second has taken over", received(6))
	leaveSecond()

	b.equal(slices.Sorted(slices.Values(slices.Concat(got[:]...))), "[a b c d e f]")
	b.equal(len(got[0]), "3")
}

func TestResetGroup(t *testing.T) {
	b := newTopicBench(t)
	name := b.Topic(t, 1)
	start := time.Now().Add(-time.Hour).Truncate(time.Second)
	for i := range int64(4) {
		b.Produce(t, name, kafka.Outgoing{Time: start.UnixMilli() + 1000*i, Value: fmt.Append(nil, i)})
	}
	b.consume(name, ReadOptions{})
	moves := func(from, to int) string { return fmt.Sprintf("%q 0 %d %d", name, from, to) }

	preview := b.run("RESET GROUP %s TO EARLIEST", name)
	b.equal(preview, moves(4, 0))
	b.contains(preview.said, "EXECUTE")
	b.equal(b.run("RESET GROUP %s TO OFFSET 1 EXECUTE", name), moves(4, 1))
	b.equal(b.run("RESET GROUP %s TO LATEST", name), moves(1, 4))
	b.contains(b.run("RESET GROUP %s TO OFFSET 99", name).said, "nearest")
	b.equal(b.run("RESET GROUP %s TOPIC %[1]s TO TIME '%s' EXECUTE", name, start.Add(2*time.Second).Format(time.RFC3339)), moves(1, 2))
	b.equal(b.consume(name, ReadOptions{}).printed(), "2 3")

	b.contains(b.try(new(topicAnswer), "RESET GROUP %s TO TIME 'noon'", name), "not a time")
	b.contains(b.try(new(topicAnswer), "DESCRIBE GROUP %sx", name), "did you mean "+name)
}
