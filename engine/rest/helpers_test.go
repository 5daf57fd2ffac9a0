package rest

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"tumble/engine"
)

// A fixture is a server on an embedded broker, and a client of it.
type fixture struct {
	*testing.T
	server *Server
	url    string
	client *http.Client
}

func start(t *testing.T, options Options) fixture {
	t.Helper()
	t.Parallel()
	e, err := engine.Open(t.Context(), engine.Config{DataDir: t.TempDir()})
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	f := fixture{t, NewServer(e, options), "http://" + listener.Addr().String(), &http.Client{Transport: new(http.Transport)}}
	served := make(chan error)
	go func() { served <- f.server.Serve(listener) }()
	t.Cleanup(func() {
		must(t, f.server.Shutdown(t.Context())) // which has ended, so nothing is waited for
		must(t, <-served)
		must(t, e.Close())
	})
	return f
}

// startWithTaps has a stream of three rows, and a table of them.
func startWithTaps(t *testing.T) fixture {
	t.Helper()
	f := start(t, Options{})
	f.ksql(`CREATE STREAM taps (gate STRING KEY, fare DECIMAL(4, 2)) WITH (kafka_topic='taps', value_format='JSON', partitions=1);
		SET 'auto.offset.reset' = 'earliest';
		CREATE TABLE gates AS SELECT gate, COUNT(*) AS n FROM taps GROUP BY gate;
		INSERT INTO taps (rowtime, gate, fare) VALUES (1000, 'a', 1.5), (2000, 'b', 2), (3000, 'a', NULL); FLUSH;`)
	return f
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f fixture) http2() fixture {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	f.client = &http.Client{Transport: transport}
	return f
}

// A call is an answer that is still being read.
type call struct {
	*http.Response
	lines *bufio.Reader
}

// open sends a GET if body is nil. The headers are names and values in turn.
func (f fixture) open(path string, body io.Reader, headers ...string) call {
	f.Helper()
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(f.Context(), method, f.url+path, body)
	must(f.T, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := f.client.Do(request)
	must(f.T, err)
	f.Cleanup(func() { _ = response.Body.Close() })
	return call{response, bufio.NewReader(response.Body)}
}

var queryIDs = regexp.MustCompile(`\bQUERY_\d+`)

func (c call) line() string {
	line, _ := c.lines.ReadString('\n')
	return line
}

// rest gives what is left of the answer, with Q for a query's id.
func (c call) rest() string {
	text, _ := io.ReadAll(c.lines)
	return queryIDs.ReplaceAllString(string(text), "Q")
}

// ask sends a statement in the fields of every route.
func (f fixture) ask(path, sql string, headers ...string) call {
	f.Helper()
	earliest := object{"ksql.streams.auto.offset.reset": "earliest", "cache.max.bytes.buffering": 0}
	body := appendJSON(nil, object{"ksql": sql, "sql": sql, "properties": earliest, "streamsProperties": earliest, "sessionVariables": object{"g": "b"}})
	return f.open(path, strings.NewReader(string(body)), headers...)
}

func (f fixture) ksql(sql string) string {
	f.Helper()
	return f.expect(f.ask("/ksql", sql), http.StatusOK)
}

// expect checks a status, and that the body has some parts.
func (f fixture) expect(c call, status int, parts ...string) string {
	f.Helper()
	body := c.rest()
	if c.StatusCode != status {
		f.Fatalf("status %d, want %d: %s", c.StatusCode, status, body)
	}
	for _, part := range parts {
		if !strings.Contains(body, part) {
			f.Errorf("no %s in\n%s", part, body)
		}
	}
	return body
}

func (f fixture) equal(got, want string) {
	f.Helper()
	if got != want {
		f.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func (f fixture) await(what string, holds func() bool) {
	f.Helper()
	ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
	defer cancel()
	for tick := time.Tick(5 * time.Millisecond); !holds(); <-tick {
		if ctx.Err() != nil {
			f.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (f fixture) awaitNoPushQuery() {
	f.Helper()
	f.await("no push query is left", func() bool { return !strings.Contains(f.ksql("SHOW QUERIES;"), "PUSH") })
}

func idIn(header string) string {
	return cell[closeRequest](json.RawMessage(header)).QueryID
}
