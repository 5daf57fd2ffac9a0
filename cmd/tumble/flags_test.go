package main

import (
	"reflect"
	"testing"

	"tumble/engine"
)

func TestFlagsOverrideTheEnvironment(t *testing.T) {
	t.Setenv("TUMBLE_BROKERS", "127.0.0.1:1")
	t.Setenv("TUMBLE_DATA_DIR", "data")
	t.Setenv("TUMBLE_MEMORY", "64MiB")
	t.Setenv("TUMBLE_FORMAT", "CSV")
	o := &options{}
	root := rootCommand(o)
	if err := root.ParseFlags([]string{"-b", "127.0.0.1:2, [::1]:3"}); err != nil {
		t.Fatal(err)
	}
	if err := readEnvironment(root.PersistentFlags()); err != nil {
		t.Fatal(err)
	}
	got, err := o.engineConfig()
	want := engine.Config{Brokers: []string{"127.0.0.1:2", "[::1]:3"}, DataDir: "data", Memory: 64 << 20}
	if err != nil || !reflect.DeepEqual(got, want) || o.format != "csv" {
		t.Errorf("got %+v, %s, %v", got, o.format, err)
	}
}

func TestWrongUsageExitsWithTwo(t *testing.T) {
	t.Setenv("TUMBLE_DATA_DIR", t.TempDir())
	for _, args := range [][]string{
		{"--nonsense"}, {"nonsense"}, {"--format", "xml"}, {"--memory", "512"}, {"--memory", "lots"}, {"-b", "nowhere"}, {"-e"}, {"-f", "no/such.sql"},
	} {
		if status := runMain(args); status != exitUsage {
			t.Errorf("%q gave status %d", args, status)
		}
	}
}
