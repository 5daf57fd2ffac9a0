package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"tumble/engine"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func firstCell(t *testing.T, l link, sql string) (cell string) {
	t.Helper()
	succeed(t, l.Run(t.Context(), sql, func(e engine.Event) error {
		if e.Rows != nil && cell == "" {
			cell = string(e.Rows[0].Values[0])
		}
		return nil
	}))
	return cell
}

func TestASecondTumbleAttachesAndThenTakesOver(t *testing.T) {
	o := &options{dataDir: filepath.Join(t.TempDir(), strings.Repeat("long", 30))}
	first, err := o.hold(t.Context())
	succeed(t, err)
	socket := filepath.Join(first.engine.Dir(), socketName)
	if info, err := os.Stat(socket); err != nil || info.Mode() != os.ModeSocket|0o600 {
		t.Errorf("the socket is %v, %v", info, err)
	}
	succeed(t, o.withLink(t.Context(), new(remoteFlags), func(l link) error {
		if !strings.HasPrefix(l.about, "Attached") {
			t.Errorf("it says %q", l.about)
		}
		firstCell(t, l, "CREATE STREAM s (n INT) WITH (kafka_topic='s', value_format='JSON', partitions=1)")
		firstCell(t, l, "DEFINE n = '7'")
		var leaving errgroup.Group
		err := l.Run(t.Context(), "SELECT * FROM s EMIT CHANGES", func(e engine.Event) error {
			if e.Header != nil {
				leaving.Go(func() error { return first.release(t.Context()) })
			}
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), "has exited") {
			t.Errorf("the push query ended with %v", err)
		}
		succeed(t, leaving.Wait())
		succeed(t, os.WriteFile(socket, nil, 0o600)) // as if left by a crash
		firstCell(t, l, "INSERT INTO s VALUES (${n})")
		if got := firstCell(t, l, "SELECT n FROM s"); got != "7" {
			t.Errorf("got %s", got)
		}
		return nil
	}))
}

func TestTumblesStartedTogetherAllWork(t *testing.T) {
	o := &options{dataDir: t.TempDir()}
	var all errgroup.Group
	for range 3 {
		all.Go(func() error {
			return o.withLink(t.Context(), new(remoteFlags), func(l link) (err error) {
				err = l.Run(t.Context(), "CREATE STREAM IF NOT EXISTS s (n INT) WITH (kafka_topic='s', value_format='JSON', partitions=1)", ignoreEvent)
				for i := 0; i < 10 && err == nil; i++ {
					err = l.Run(t.Context(), "INSERT INTO s VALUES (1)", ignoreEvent)
				}
				return err
			})
		})
	}
	succeed(t, all.Wait())
	succeed(t, o.withLink(t.Context(), new(remoteFlags), func(l link) error {
		if got := firstCell(t, l, "SELECT COUNT(*) FROM s"); got != "30" {
			t.Errorf("there are %s rows", got)
		}
		return nil
	}))
}
