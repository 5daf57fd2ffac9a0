package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/spf13/cobra"
)

func TestWhoseBrokersCount(t *testing.T) {
	file := filepath.Join(t.TempDir(), "client.properties")
	if err := os.WriteFile(file, []byte("bootstrap.servers=127.0.0.1:1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TUMBLE_CONFIG", file)
	for _, c := range []struct{ args, want []string }{
		{[]string{"count", "orders"}, []string{"127.0.0.1:1"}},
		{[]string{"count", "orders", "-b", "127.0.0.1:2"}, []string{"127.0.0.1:2"}},
	} {
		o := &options{}
		root := rootCommand(o)
		for _, command := range root.Commands() {
			command.RunE = func(*cobra.Command, []string) error { return o.readConfigFile() }
		}
		root.SetArgs(c.args)
		if err := root.Execute(); err != nil || !slices.Equal(o.brokers, c.want) || o.client == nil {
			t.Errorf("%q gave %q, %v", c.args, o.brokers, err)
		}
	}
}
