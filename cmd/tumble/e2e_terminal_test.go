package main

import (
	"bufio"
	"errors"
	"fmt"
	"regexp"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"
)

// atATerminal watches a count move as another process produces, ends the query with Ctrl-C, and goes on.
func (u *user) atATerminal() {
	repl := u.command()
	repl.Env = append(repl.Env, "TERM=xterm")
	device, err := pty.StartWithSize(repl, &pty.Winsize{Cols: 120, Rows: 60})
	if errors.Is(err, pty.ErrUnsupported) {
		u.t.Skip(err)
	}
	u.must(err)
	defer func() { u.must(device.Close()) }()
	screen, output := vt10x.New(vt10x.WithSize(120, 60)), bufio.NewReader(device)
	// A read fails once the test's time is up, because that kills the process.
	press := func(keys, until string) {
		u.t.Helper()
		fmt.Fprint(device, u.expand(keys))
		for want := regexp.MustCompile(until); output.Buffered() > 0 || !want.MatchString(screen.String()); {
			r, _, err := output.ReadRune()
			if err != nil {
				u.t.Fatalf("%v, with no %s on the screen:\n%s", err, until, screen)
			}
			fmt.Fprint(screen, string(r))
		}
	}
	const prompt = `(?s:.*)tumble>\s*$`
	press("", prompt)
	press("CREATE STREAM taps (gate STRING)\r", `->\s*$`)
	press("WITH (KAFKA_TOPIC='~taps', PARTITIONS=2, VALUE_FORMAT='JSON');\r", "Created stream TAPS"+prompt)
	press("CREATE TABLE gates WITH (KAFKA_TOPIC='~gates') AS SELECT gate, COUNT(*) AS kept FROM taps GROUP BY gate;\r", "Created table GATES"+prompt)
	press("SET 'auto.offset.reset' = 'earliest';\r", "Set 'auto"+prompt)
	press("SELECT gate, COUNT(*) AS live FROM taps GROUP BY gate EMIT CHANGES;\r", "")
	for _, want := range []string{`east\W+2\s`, `east\W+4\s`} {
		u.run(0, `{"gate":"east"}`+"\n"+`{"gate":"east"}`+"\n", "produce", "~taps")
		press("", want)
	}
	if n := len(regexp.MustCompile("east").FindAllString(screen.String(), -1)); n != 1 {
		u.t.Errorf("the row is on the screen %d times:\n%s", n, screen)
	}
	press("\x03", `east\W+4\s`+prompt)
	press("SELECT kept * 111 FROM gates;\r", `\s444\s`+prompt)
	press("\x04", "tumble serve")
	u.must(repl.Wait())
}
