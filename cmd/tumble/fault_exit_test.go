package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// begin starts a command, and returns the first line of its output that has a prefix.
func (u *user) begin(c *exec.Cmd, pipe func() (io.ReadCloser, error), prefix string) (out io.Closer, rest string) {
	output, err := pipe()
	u.must(err)
	u.must(c.Start())
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if rest, found := strings.CutPrefix(lines.Text(), prefix); found {
			return output, rest
		}
	}
	u.t.Fatalf("%q never said %q", c.Args, prefix)
	return nil, ""
}

func (u *user) endsCleanly(c *exec.Cmd, how string, end func() error) {
	began := time.Now()
	u.must(end())
	if err := c.Wait(); err != nil {
		u.t.Errorf("after %s, %q ended with %v", how, c.Args[1:], err)
	}
	u.t.Logf("%s ended it in %v", how, time.Since(began))
}

// interruptions ends tumble in the middle of its work, and serves clients that ask too much or too slowly.
func (u *user) interruptions() {
	u.sql(`CREATE STREAM ticks (n INT) WITH (KAFKA_TOPIC='~ticks', PARTITIONS=1, VALUE_FORMAT='JSON');
		CREATE TABLE total WITH (KAFKA_TOPIC='~total') AS SELECT 1 AS one, SUM(n) AS n FROM ticks GROUP BY 1;
		INSERT INTO ticks VALUES (1), (2);`)
	for _, emit := range []string{"", "EMIT CHANGES"} {
		c := u.command("--format", "csv", "-e", fromTheStart+"SELECT EXPLODE(GENERATE_SERIES(1, 200000)) AS i FROM ticks "+emit+";")
		rows, _ := u.begin(c, c.StdoutPipe, "1")
		u.endsCleanly(c, "a closed pipe", rows.Close)
	}

	server := u.command("serve", "--listen", "127.0.0.1:0")
	_, address := u.begin(server, server.StderrPipe, "Listening on http://")
	slow, err := net.Dial("tcp", address)
	u.must(err)
	defer func() { _ = slow.Close() }()
	fmt.Fprint(slow, "POST /ksql HTTP/1.1\r\n")
	post := func(path, body string) *http.Response {
		reply, err := http.Post("http://"+address+path, "application/json", strings.NewReader(body))
		u.must(err)
		return reply
	}
	large := post("/ksql", strings.Repeat(" ", 16<<20+1))
	refusal, _ := io.ReadAll(large.Body)
	u.must(large.Body.Close())
	u.contains(string(refusal), "the limit of 16 MiB")
	if os.Getenv("TUMBLE_TEST_FAULTS") == "all" {
		began := time.Now()
		u.must(slow.SetReadDeadline(began.Add(time.Minute)))
		_, err = io.ReadAll(slow)
		u.must(err)
		u.t.Logf("a client that never ended its headers was dropped after %v", time.Since(began))
	}
	u.must(slow.Close())
	push := post("/query-stream", `{"sql":"SELECT * FROM ticks EMIT CHANGES;"}`)
	defer func() { _ = push.Body.Close() }()
	u.must(post("/ksql", `{"ksql":"INSERT INTO ticks VALUES (4);"}`).Body.Close())
	u.endsCleanly(server, "SIGTERM", func() error { return server.Process.Signal(syscall.SIGTERM) })
	u.equal(u.sql("SELECT n FROM total;"), "N\n7\n")
}
