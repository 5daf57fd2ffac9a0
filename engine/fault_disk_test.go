package engine

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"tumble/engine/internal/kafka/kafkatest"
)

// smallDisk returns a folder on a file system that .ci/faults has mounted for these tests to fill.
func smallDisk(t *testing.T) (mount, dir string) {
	if mount = os.Getenv("TUMBLE_TEST_DISK"); mount == "" {
		t.Skip(".ci/faults runs it")
	}
	dir = filepath.Join(mount, newPrefix())
	t.Cleanup(func() { _ = os.RemoveAll(dir) }) // it goes with the mount anyway
	return mount, dir
}

// fillDisk takes every free byte at once, as another program might, and returns what gives them back.
func (r *rig) fillDisk() (free func()) {
	ballast, err := os.Create(filepath.Join(r.dataDir, "ballast"))
	r.must(err)
	for block := make([]byte, 4<<20); err == nil; {
		_, err = ballast.Write(block)
	}
	return func() {
		r.must(ballast.Close())
		r.must(os.Remove(ballast.Name()))
	}
}

func TestAFullDisk(t *testing.T) {
	for name, brokers := range map[string][]string{"kafka": strings.Split(kafkatest.Start(t).Addr, ","), "embedded": nil} {
		t.Run(name, func(t *testing.T) {
			_, dir := smallDisk(t)
			r := folderRig(t, Config{Brokers: brokers, DataDir: dir, Memory: 8 << 20}, newPrefix())
			r.runAll(faultQueries)
			var acknowledged []int64
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			done := make(chan struct{})
			go func() {
				defer close(done)
				keepWriting(ctx, r.Client, r.prefix+"events", 0, func(first int64) { acknowledged = append(acknowledged, first) })
			}()
			for range 3 {
				r.run("FLUSH;")
				free := r.fillDisk()
				r.fails("CREATE TYPE t AS INT;", "free some space")
				if brokers != nil { // a full embedded broker takes no more records, so queries may have nothing to store
					r.untilAQueryShows("RETRYING...free some space")
				}
				free()
			}
			stop()
			<-done
			r.recount(acknowledged)
			free := r.fillDisk()
			r.fails("SELECT LPAD(CAST(id AS STRING), 20000, '0') AS pad FROM events ORDER BY k;", "free some space")
			t.Logf("closing on a full disk: %v", r.engine.Close())
			free()
			// A store that had no room to close stays locked until the process ends.
			moved := t.TempDir()
			r.must(os.CopyFS(moved, os.DirFS(dir)))
			folderRig(t, Config{Brokers: brokers, DataDir: moved}, r.prefix).recount(acknowledged)
		})
	}
}

func contentsOf(r *rig) map[string]string {
	contents := map[string]string{}
	for _, name := range filesIn(r, r.dataDir) {
		data, err := os.ReadFile(filepath.Join(r.dataDir, name))
		r.must(err)
		contents[name] = string(data)
	}
	return contents
}

// refusesToOpen checks that the folder is refused, and that its state is left as it was.
func (r *rig) refusesToOpen(want string) {
	r.t.Helper()
	before := contentsOf(r)
	e, err := Open(r.t.Context(), Config{DataDir: r.dataDir})
	if err == nil {
		r.t.Fatalf("it opened, and closed with %v", e.Close())
	}
	after := contentsOf(r)
	maps.DeleteFunc(before, func(name, text string) bool { return after[name] == text || strings.HasPrefix(name, "broker/") })
	if !strings.Contains(err.Error(), want) || len(before) > 0 {
		r.t.Errorf("it said %q and changed %d files, want %s", err, len(before), want)
	}
}

func TestAReadOnlyFolderIsRefused(t *testing.T) {
	mount, dir := smallDisk(t)
	r := &rig{t: t, dataDir: unpackOldFolder(t, dir)}
	r.must(exec.Command("mount", "-o", "remount,ro", mount).Run())
	defer func() { r.must(exec.Command("mount", "-o", "remount,rw", mount).Run()) }()
	r.refusesToOpen("read-only file system")
}

func TestAFolderOfAnotherFormatIsRefused(t *testing.T) {
	t.Parallel()
	r := &rig{t: t, dataDir: unpackOldFolder(t, t.TempDir())}
	format, err := filepath.Glob(filepath.Join(r.dataDir, "cluster-*", "FORMAT"))
	r.must(err)
	r.must(os.WriteFile(format[0], []byte("tumble state format 99\n"), 0o600))
	r.refusesToOpen("upgrade tumble")
	r.must(os.WriteFile(format[0], nil, 0o600))
	r.refusesToOpen("damaged")
	r.must(os.Remove(format[0]))
	r.refusesToOpen("missing")
}

func TestANewFolderIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	t.Parallel()
	r := folderRig(t, Config{DataDir: filepath.Join(t.TempDir(), "new")}, "")
	for _, dir := range []string{r.dataDir, r.engine.Dir(), filepath.Join(r.dataDir, "broker")} {
		info, err := os.Stat(dir)
		if r.must(err); info.Mode() != fs.ModeDir|0o700 {
			t.Errorf("%s has mode %v", dir, info.Mode())
		}
	}
}

// answersOf returns what a folder's tables and topics hold, or else the first complaint.
func answersOf(t *testing.T, dir string) (rows []string, complaint string) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	e, err := Open(ctx, Config{DataDir: dir})
	if err != nil {
		return nil, err.Error()
	}
	defer func() { _ = e.Close() }() // it may complain of the damage too
	for _, name := range append([]string{"events"}, upgradedSources...) {
		o := (&rig{engine: e}).ask(ctx, "SELECT * FROM "+name+";")
		if o.err != nil {
			return nil, o.err.Error()
		}
		if anyLineHas(o.said, "out of date") {
			return nil, strings.Join(o.said[1:], " ")
		}
		rows = append(rows, o.rows()...)
	}
	return rows, ""
}

var damageNamed = regexp.MustCompile("damaged|cannot open the state|the log was cut short")

func TestDamagedStateIsNeverAnAnswer(t *testing.T) {
	if testing.Short() {
		t.Skip("it opens many folders")
	}
	t.Parallel()
	whole := &rig{t: t, dataDir: unpackOldFolder(t, t.TempDir())}
	contents := contentsOf(whole)
	want, complaint := answersOf(t, whole.dataDir)
	if complaint != "" {
		t.Fatal(complaint)
	}
	rng := rand.New(rand.NewPCG(6, 3))
	for _, name := range filesIn(whole, unpackOldFolder(t, t.TempDir())) {
		used := len(bytes.TrimRight([]byte(contents[name]), "\x00"))
		if !strings.HasPrefix(name, "cluster-") && !strings.Contains(name, "/events-0/") || used == 0 {
			continue
		}
		rounds := 3
		if filepath.Ext(name) == ".sst" {
			rounds = quickOrAll(4, 60)
		}
		for round := range rounds {
			r := &rig{t: t, dataDir: unpackOldFolder(t, t.TempDir())}
			path, at := filepath.Join(r.dataDir, name), rng.IntN(used)
			damage := []string{"removed", "cut short", "changed"}[min(round, 2)]
			switch data := []byte(contents[name]); round {
			case 0:
				r.must(os.Remove(path))
			case 1:
				r.must(os.Truncate(path, int64(at)))
			default:
				data[at] ^= 1 << rng.IntN(8)
				r.must(os.WriteFile(path, data, 0o600))
			}
			got, complaint := answersOf(t, r.dataDir)
			what := filepath.Base(name) + " " + damage
			if t.Logf("%s at %d: %.300s", what, at, complaint); complaint == "" {
				r.sameSet(what, got, want)
			} else if !damageNamed.MatchString(complaint) {
				t.Errorf("%s at %d is not called damage: %s", what, at, complaint)
			}
		}
	}
}
