package state

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// filled returns a delta that sets n keys to one value.
func filled(n int, value string) *Delta {
	d := new(Delta)
	for i := range n {
		d.Put(fmt.Appendf(nil, "k%06d", i), []byte(value))
	}
	return d
}

// census counts the keys that have each value.
func census(t *testing.T, s *Space) map[string]int {
	counts := map[string]int{}
	err := s.Read(func(c *Cursor) error {
		return c.Scan(nil, []byte{0xFF}, func(_, value []byte) error {
			counts[string(value)]++
			return nil
		})
	})
	if err != nil {
		t.Error(err)
	}
	return counts
}

func expect(t *testing.T, s *Space, want map[string]int) {
	t.Helper()
	if got := census(t, s); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestLastChangeToAKeyCounts(t *testing.T) {
	for _, n := range []int{10, 3 * smallCount} {
		space := open(t, t.TempDir()).Space(1)
		d := filled(n, "old")
		d.Delete([]byte("k000001"))
		d.Put([]byte("k000002"), []byte("new"))
		d.Put([]byte("k000003"), nil)
		must(t, space.Commit(d))
		expect(t, space, map[string]int{"old": n - 3, "new": 1, "": 1})
	}
}

func TestStagedDeltaOutlivesTheProcess(t *testing.T) {
	for want, settle := range map[string]func(*Space) error{"new": (*Space).Apply, "old": (*Space).Discard} {
		dir := t.TempDir()
		first := open(t, dir)
		must(t, first.Space(7).Commit(filled(30_000, "old")))
		must(t, first.Space(7).Stage(filled(30_000, "new"), []byte("epoch")))
		must(t, first.Close())

		second := open(t, dir)
		space := second.Space(7)
		note, staged, err := space.Recover()
		if must(t, err); !staged || string(note) != "epoch" || second.ID() != first.ID() {
			t.Fatalf("got note %q, staged %v, id %q for %q", note, staged, second.ID(), first.ID())
		}
		must(t, settle(space))
		expect(t, space, map[string]int{want: 30_000})
		if _, staged, err = space.Recover(); staged || err != nil {
			t.Fatalf("still staged: %v", err)
		}
	}
}

func TestRecoverFinishesADecidedDeltaAndDropsAnUnsealedOne(t *testing.T) {
	space := open(t, t.TempDir()).Space(1)
	must(t, space.stage(filled(40_000, "torn"), []byte{decided}))
	must(t, space.db.DropPrefix(numbered(sealPrefix, 1)))
	for range 2 {
		if _, staged, err := space.Recover(); staged || err != nil {
			t.Fatalf("staged %v: %v", staged, err)
		}
		must(t, space.stage(filled(5, "whole"), []byte{decided}))
	}
	expect(t, space, map[string]int{"whole": 5})
}

func TestReadersNeverSeePartOfADelta(t *testing.T) {
	space := open(t, t.TempDir()).Space(1)
	done := make(chan struct{})
	var reader sync.WaitGroup
	reader.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				if counts := census(t, space); len(counts) > 1 {
					t.Errorf("saw a mixture: %v", counts)
				}
			}
		}
	})
	for round := range 3 {
		must(t, space.Commit(filled(60_000, fmt.Sprint(round))))
	}
	close(done)
	reader.Wait()
}

func TestScanSkipsAndStops(t *testing.T) {
	space, remove, err := open(t, t.TempDir()).Scratch()
	must(t, err)
	must(t, space.Commit(filled(100, "v")))
	var seen []string
	must(t, space.Read(func(c *Cursor) error {
		return c.Scan([]byte("k000010"), []byte("k000090"), func(key, _ []byte) error {
			if seen = append(seen, string(key[5:])); len(seen) == 4 {
				return ErrStop
			}
			c.Skip(fmt.Appendf(nil, "k%06d", []int{13, 60, 61}[len(seen)-1]))
			return nil
		})
	}))
	if got := strings.Join(seen, " "); got != "10 13 60 61" {
		t.Errorf("saw %s", got)
	}
	must(t, remove())
	if _, err := os.Stat(space.dir); err == nil {
		t.Error("the scratch folder is still there")
	}
}

func TestPruneLeavesTheLogAndKeptSpaces(t *testing.T) {
	s := open(t, t.TempDir())
	for n := range uint32(3) {
		must(t, s.Space(n).Commit(filled(4, "v")))
		must(t, s.Append(n, []byte{byte('a' + n)}))
	}
	must(t, s.Prune(func(n uint32) bool { return n == 1 }))
	expect(t, s.Space(0), map[string]int{})
	expect(t, s.Space(1), map[string]int{"v": 4})
	expect(t, s.Space(2), map[string]int{})
	if log, err := s.Log(); err != nil || fmt.Sprintf("%s", log) != "[a b c]" {
		t.Errorf("the log is %s: %v", log, err)
	}
}

func TestOtherFormatsAreRefused(t *testing.T) {
	for text, want := range map[string]string{"tumble state format 2\nwhatever\n": "upgrade tumble", "\x00\x00": "damaged"} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "FORMAT"), []byte(text), 0o600))
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
