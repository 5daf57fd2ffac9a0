package rest

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEntities(t *testing.T) {
	f := startWithTaps(t)
	for _, test := range [][]string{
		{"LIST STREAMS;", `[{"@type":"streams","statementText":"LIST STREAMS;","streams":[{"isWindowed":false,"keyFormat":"KAFKA","name":"TAPS","topic":"taps","type":"STREAM","valueFormat":"JSON"}],"warnings":[]}]`},
		{"SHOW TABLES", `"tables":[{`, `"type":"TABLE"`},
		{"SHOW TOPICS;", `"kafka_topics"`, `{"name":"taps","replicaInfo":[1]}`},
		{"SHOW TOPICS EXTENDED;", `"kafka_topics_extended"`, `"consumerGroupCount":`},
		{"SHOW QUERIES;", `"queryType":"PERSISTENT"`, `"sinkKafkaTopics":["GATES"],"sinks":["GATES"],"state":"RUNNING","statusCount":{"RUNNING":1}`},
		{"SHOW QUERIES EXTENDED;", `"query_descriptions"`, `"sources":["TAPS"]`},
		{"SHOW PROPERTIES;", `"name":"tumble.pull.wait","scope":"KSQL","value":"false"`, `"overwrittenProperties":["auto.offset.reset"`},
		{"DEFINE s = 'taps'; DESCRIBE ${s}; SHOW VARIABLES;", `"name":"TAPS"`, `[{"name":"g","value":"b"},{"name":"s","value":"taps"}]`},
		{"SHOW FUNCTIONS;", `"function_names"`, `"name":"ABS","type":"SCALAR"`},
		{"DESCRIBE taps; ", `"partitions":1`, `"sourceConstraints":["GATES"]`, `"writeQueries":[]`, `"extended":false`,
			`{"name":"GATE","schema":{"fields":null,"memberSchema":null,"type":"STRING"},"type":"KEY"}`, `"parameters":{"precision":4,"scale":2}`},
		{"DESCRIBE TABLES;", `"sourceDescriptions":[{`, `"name":"GATES"`, `"readQueries":[]`, "3 records read"},
		{"EXPLAIN SELECT ARRAY[gate] AS g FROM taps;", `"fields":[{"name":"G","schema":{"fields":null,"memberSchema":{"fields":null,"memberSchema":null,"type":"STRING"},"type":"ARRAY"}}]`},
		{"EXPLAIN gates;", `"queryDescription"`, `"executionPlan":"`},
		{"CREATE TYPE p AS STRUCT<x INT>; SHOW TYPES;", `"commandId":"type/P/create"`, `"P":{"fields":[{"name":"X","schema":{"fields":null,"memberSchema":null,"type":"INTEGER"}}]`},
		{"CREATE TYPE IF NOT EXISTS p AS INT;", `"warning_entity"`, "already exists"},
		{"COUNT TOPIC taps;", `"tumble_result"`, `"columnNames":["RECORDS"],"columnTypes":["BIGINT"],"rows":[[3]]`},
		{"CREATE TOPIC spare; ASSERT TOPIC spare;", "Created topic spare", `"assert_topic"`},
		{"CREATE TABLE `a-b` AS SELECT gate, COUNT(*) FROM taps WINDOW TUMBLING (SIZE 1 HOUR) GROUP BY gate; DESCRIBE `a-b`;",
			`"commandId":"table/a-b/create"`, `"queryId":"`, `"windowType":"TUMBLING"`},
		{"DROP TABLE `a-b` DELETE TOPIC;", `"commandId":"table/a-b/drop"`, `"status":"SUCCESS"`},
	} {
		f.expect(f.ask("/ksql", test[0]), http.StatusOK, test[1:]...)
	}
	f.equal(f.ksql("SET 'tumble.timezone' = 'UTC'; DEFINE a = 'b'; INSERT INTO taps VALUES ('c', 1);"), "[]")
	f.expect(f.open("/ksql", strings.NewReader(`{"ksql":"SHOW VARIABLES;","streamsProperties":{"num.stream.threads":4}}`)), http.StatusOK,
		`"variables":[]`, `"warnings":[{"message":"'num.stream.threads'`)
	f.expect(f.open("/status", nil), http.StatusOK, `"stream/TAPS/create":"SUCCESS"`)
	f.expect(f.open("/status/stream/TAPS/create", nil), http.StatusOK, `"queryId":null,"status":"SUCCESS"`)
	f.expect(f.open("/status/stream/NONE/create", nil), http.StatusNotFound, "40400")
	f.expect(f.open("/metrics", nil), http.StatusOK, "tumble_query_records_total{query=", "tumble_query_state_bytes{", `state="RUNNING"} 1`, "tumble_push_queries 0")
}

func TestRefusals(t *testing.T) {
	f := start(t, Options{})
	file := filepath.Join(t.TempDir(), "spool")
	for _, test := range [][]string{
		{"SELECT 1;", "40002"},
		{"CREATE TYPE early AS INT; PRINT t;", "40002", `"entities":[]`},
		{"CREATE TYPE early AS INT; SHOW STREEMS;", "40001", `"statementText":"SHOW STREEMS;"`},
		{"CREATE TYPE early AS INT; DROP STREAM none;", `"statement_error"`, `"entities":[{"@type":"currentStatus"`},
		{"COUNT TOPIC none;", "40001"},
		{"CREATE TOPIC twice; CREATE TOPIC twice;", "40001"},
		{"CREATE STREAM s (n INT) WITH (kafka_topic='none', value_format='JSON');", "40001"},
		{"SPOOL '" + file + "';", "40001"},
		{"RUN SCRIPT '" + file + "';", "40001", "the client's files"},
		{"-- nothing", "40000"},
	} {
		f.expect(f.ask("/ksql", test[0]), http.StatusBadRequest, test[1:]...)
	}
	if _, err := os.Stat(file); err == nil {
		t.Error("SPOOL wrote a file")
	}
	for body, part := range map[string]string{
		"SHOW STREAMS;": "not JSON", "[]": "JSON object", `{"ksql":1}`: "cannot be a JSON number",
		`{"ksql":"FLUSH;","streamsProperties":{"auto.ofset.reset":"latest"}}`: "did you mean",
	} {
		f.expect(f.open("/ksql", strings.NewReader(body)), http.StatusBadRequest, part)
	}
	f.expect(f.ask("/ksql", "ASSERT TOPIC none TIMEOUT 1 MILLISECOND;"), http.StatusExpectationFailed, "41700")
	f.expect(f.http2().open("/ksql", strings.NewReader(strings.Repeat(" ", maxRequestBytes+1))), http.StatusRequestEntityTooLarge, "16 MiB")
	f.equal(f.expect(f.open("/clusterStatus", nil), http.StatusNotFound), "Not Found")
}

func TestGuards(t *testing.T) {
	f := start(t, Options{Version: "1.2", User: "ann", Password: "pw", Hosts: []string{"sql.test"}})
	const right, wrong = "Basic YW5uOnB3", "Basic YW5uOnB4"
	for _, path := range []string{"/info", "/metrics", "/none"} {
		f.expect(f.open(path, nil), http.StatusUnauthorized, "40100")
	}
	f.expect(f.ask("/ksql", "FLUSH;", "Authorization", wrong), http.StatusUnauthorized)
	f.expect(f.open("/", nil, "Authorization", right), http.StatusOK, `"serverStatus":"RUNNING","version":"1.2"`)
	f.expect(f.open("/healthcheck", nil, "Authorization", right), http.StatusOK, `"kafka":{"isHealthy":true}`, `},"isHealthy":true`)
	for _, test := range []struct {
		header, value string
		status        int
	}{
		{"Origin", "https://page.test", http.StatusForbidden},
		{"Origin", "null", http.StatusForbidden},
		{"Origin", "http://127.0.0.1:1", http.StatusForbidden},
		{"Origin", f.url, http.StatusOK},
		{"Host", "page.test:8088", http.StatusForbidden},
		{"Host", "localhost.page.test", http.StatusForbidden},
		{"Host", "SQL.test:8088", http.StatusOK},
		{"Host", "localhost", http.StatusOK},
		{"Host", "[::1]:8088", http.StatusOK},
	} {
		f.expect(f.ask("/ksql", "FLUSH;", "Authorization", right, test.header, test.value), test.status)
	}
}
